package reports

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"textsql/evaluate"
)

func textOf(t *testing.T, spec TableSpec, runs ...*evaluate.Run) string {
	t.Helper()
	return strings.Join(strings.Fields(written(t, Text, must(spec.Build(Entries(runs...)))(t))), " ")
}

func TestWhatIsUnknownIsNotZero(t *testing.T) {
	plain, witnessed := newRun("dev", "a:111"), newRun("dev", "b:111")
	witnessed.Witnesses = 4
	plain.Systems[0].Records[0].PromptTokens = 1000
	plain.Systems[0].Records[2].PromptTokens = 5000
	wantAll(t, textOf(t, TableSpec{Metrics: List{"overturned", "prompt_tokens"}}, plain, witnessed), "a - 3000 b 0 -")
}

func TestATableNeverRoundsToAllOrNone(t *testing.T) {
	run := newRun("dev", "a:00"+strings.Repeat("1", 6899), "b:1"+strings.Repeat("0", 6900))
	wantAll(t, textOf(t, TableSpec{Metrics: List{"ex"}}, run), "a 99.9 b 0.1")
}

func TestAnAverageRepeatsNoNote(t *testing.T) {
	if text := textOf(t, TableSpec{Average: true}, newRun("dev", "a:10"), newRun("test", "a:11")); strings.Count(text, "dev: 2 examples") != 1 {
		t.Error(text)
	}
}

func TestASliceNarrowsTheWholeReport(t *testing.T) {
	report := must(Standard(Entries(newRun("dev", "a:11100")), nil, TableSpec{Where: Filter{"hardness": {"hard"}}}))(t)
	var page strings.Builder
	if err := report.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	wantAll(t, page.String(), "dev: 2 examples", "code3?", `"verdicts":"01"`)
	if strings.Contains(page.String(), "5 examples") || strings.Contains(page.String(), "code2?") {
		t.Error("the page speaks of examples outside the slice")
	}
}

func TestRunsOfDifferentVersionsAreToldApart(t *testing.T) {
	for name, change := range map[string]func(*evaluate.Run){
		"spider rule":    func(run *evaluate.Run) { run.RuleVersion = 2 },
		"strict rule":    func(run *evaluate.Run) { run.StrictVersion = 2 },
		"witnesses":      func(run *evaluate.Run) { run.WitnessVersion = 2 },
		"SQL extraction": func(run *evaluate.Run) { run.Extraction.Version = 2 },
	} {
		for _, dataset := range []string{"dev", "test"} {
			before, after := newRun("dev", "a:10"), newRun(dataset, "b:11")
			before.Witnesses, after.Witnesses = 4, 4
			after.StrictVersion, after.WitnessVersion, after.Extraction.Version = 1, 1, 1
			if text := textOf(t, TableSpec{}, before, after); strings.Contains(text, "differ") {
				t.Errorf("an absent version is not taken for 1: %s", text)
			}
			change(after)
			wantAll(t, textOf(t, TableSpec{}, before, after), "differ in the version of the "+name+" (1 and 2).")
		}
	}
}

func TestThePageSaysWhatTheRowsOfAnOlderRunLack(t *testing.T) {
	run := newRun("dev", "a:1")
	record := &run.Systems[0].Records[0]
	record.Prediction, record.StrictReason = "SELECT DISTINCT name FROM item", "returns 1 row, the gold 2"
	wantAll(t, strings.Join(answersOf(Entries(run)[0], run.Examples)[0].Caveats, " "), "without DISTINCT", "Score it again")
}

func TestAFigureSpellsOutWhatItsFontLacks(t *testing.T) {
	figure := must(FigureSpec{Kind: Bars}.Build(Entries(newRun("dev", "éλ模:10")), nil))(t)
	for format, want := range map[Format]string{SVG: "éλ模", PNG: "éλ(U+6A21)", PDF: "é(U+03BB)(U+6A21)"} {
		if got := figure.spelledFor(format).panels[0].categories[0]; got != want {
			t.Errorf("%s: got %s, want %s", format, got, want)
		}
	}
}

func TestThePageGrowsInStepWithTheDatabases(t *testing.T) {
	allocated := func(databases int) uint64 {
		run := newRun("dev", "a:"+strings.Repeat("1", databases))
		for i, example := range run.Examples {
			example.DatabaseID = fmt.Sprint("shop", i)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if err := must(Standard(Entries(run), nil, TableSpec{}))(t).WriteHTML(io.Discard); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	if few, many := allocated(300), allocated(3000); many > 12*few {
		t.Errorf("%d allocations grew to %d", few, many)
	}
}
