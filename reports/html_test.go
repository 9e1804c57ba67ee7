package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/evaluate"
	"textsql/internal/atomicfile"
)

func TestPageInABrowser(t *testing.T) {
	const hostile = `</script><!--<img src=x onerror="alert(1)">`
	run := withLinkScores(newRun("dev", "<img src=x>:"+strings.Repeat("11100", 50), "b:"+strings.Repeat("10010", 50)))
	run.Examples[0].Question = hostile
	run.Systems[0].Records[0].Prediction = "SELECT '" + hostile + "'"
	run.Systems[0].Records[0].Result = &evaluate.Preview{Columns: []string{hostile}, Rows: [][]string{{hostile}}, RowCount: 1}
	report := must(Standard(Entries(run), nil, TableSpec{Caption: hostile}))(t)
	report.Title = hostile

	wantSeen(t, report, "browse", map[string]string{
		"leader":         "<img src=x>|60.0",
		"everything":     "250 of 250 examples",
		"listed":         "40",
		"wrong":          "100 of 250 examples",
		"wrong and hard": "50 of 250 examples",
		"opened":         "Which item has code9?",
		"marked":         "name|price",
		"rows":           "'pen'|1 row|2.5|The first 1 of 7 rows",
		"facts":          "Reason: the rows differ|Links missed: item.code",
		"previous":       "Which item has code3?",
		"address":        "#view=examples&system=%3Cimg+src%3Dx%3E&example=3&verdict=wrong&hardness=hard",
		"found":          "1 of 250 examples",
		"hostile":        hostile + "|SELECT '" + hostile + "'|" + hostile,
		"nothing":        "No example passes these filters.",
		"agreement":      "150|100|50|50|50",
		"compared":       "Which item has code3?|<img src=x>mismatch|bmatch",
		"images":         "0",
		"fetched":        "0",
	})
}

// wantSeen plays a scenario of testdata/drive.html on the report's page in Chromium.
func wantSeen(t *testing.T, report *Report, scenario string, want map[string]string) {
	t.Helper()
	folder := t.TempDir()
	if err := errors.Join(atomicfile.Write(filepath.Join(folder, PageFile), report.WriteHTML), os.CopyFS(folder, os.DirFS("testdata"))); err != nil {
		t.Fatal(err)
	}
	// The sandbox cannot start as root, which is how CI runs.
	page := program(t, folder, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--disable-component-update",
		"--no-first-run", "--user-data-dir=profile", "--allow-file-access-from-files", "--virtual-time-budget=20000",
		"--dump-dom", "file://"+filepath.Join(folder, "drive.html")+"?"+scenario)
	_, page, _ = strings.Cut(page, `<pre id="seen">`)
	page, _, _ = strings.Cut(page, "</pre>")
	var seen map[string]string
	if err := json.Unmarshal([]byte(html.UnescapeString(page)), &seen); err != nil || seen["error"] != "" {
		t.Fatalf("%v: %s", err, page)
	}
	for name := range want {
		if seen[name] != want[name] {
			t.Errorf("%s: got %q, want %q", name, seen[name], want[name])
		}
	}
}

func cell(text string) *evaluate.Preview {
	return &evaluate.Preview{Columns: []string{"x"}, Rows: [][]string{{text}}, RowCount: 1}
}

func TestThePageExplainsEveryVerdictThatItCounts(t *testing.T) {
	run, other := newRun("dev", "a:111111100", "b:100000000"), newRun("dev", "c:111111111")
	run.StrictVersion, run.Witnesses = 2, 4
	other.Rule, other.Examples[0].GoldResult = evaluate.Strict, cell("own")
	other.Systems[0].Records[0].Result = cell("own")
	records := run.Systems[0].Records
	for _, i := range []int{1, 2} {
		records[i].EXWitness, records[i].WitnessReason, records[i].Counterexample = new(false), "4 is not 5", "CREATE TABLE t"
		records[i].WitnessRows = &evaluate.ComparedRows{GoldResult: cell("4"), Result: cell("5")}
	}
	records[3].StrictReason, records[3].TiesUnknown = "6 is not 7", true
	records[3].StrictRows = &evaluate.ComparedRows{GoldResult: cell("6"), Result: cell("7")}
	records[3].Result = cell("8")
	records[3].Result.Ran = "SELECT changed"
	records[4].StrictGoldError, records[5].NewerSQLite, records[5].Vacuous = true, true, true
	run.Examples[6].Alternatives = []string{"SELECT second"}
	other.Examples[6].Alternatives = run.Examples[6].Alternatives
	records[6].Rows = &evaluate.ComparedRows{Gold: 1, GoldResult: cell("9"), Result: cell("9.0")}
	records[7].Prediction = "SELECT name FROM item -- it's not from here"
	long := strings.Repeat("long", 20)
	records[8].Rows = &evaluate.ComparedRows{GoldResult: cell(long + "a"), Result: cell(long + "b")}
	records[8].Rows.Result.Positions, records[8].Rows.Result.RowCount = []int{40}, 90

	wantSeen(t, must(Standard(Entries(run, other), nil, TableSpec{}))(t), "explain", map[string]string{
		"counts":      "match 9 9|match 7 7|mismatch 2 2|vacuous 1 1|overturned 2 2|strict_gold_error 1 1|ties_unknown 1 1|newer_sqlite 1 1|match 1 1|mismatch 8 8",
		"explained":   "EX|Strict EX|Witness EX|LFA|Vacuous|Overturned|Strict gold error|Ties unknown|Newer SQLite|Match|Mismatch",
		"witness":     "On a witness database|Reason: 4 is not 5|Gold|4|Prediction|5",
		"badges":      "match|overturned",
		"strict":      "Under the strict rule|Reason: 6 is not 7|Gold|6|Prediction|7",
		"ran":         "SELECT name\nFROM item\nWHERE code = 3|SELECT changed|8",
		"second gold": "Gold 2 of 2|SELECT second|9|9.0",
		"comment":     "SELECT name\nFROM item -- it's not from here|-- it's not from here",
		"differing":   long + "a|41|" + long + "b",
		"cut cells":   "0",
		"own golds":   "Gold for a|'pen'|Gold for c|own",
	})
}

func TestThePageByKeyboardByAddressAndOnAPhone(t *testing.T) {
	run := withLinkScores(newRun("dev", "a:"+strings.Repeat("10", 50), "b:"+strings.Repeat("11", 50)))
	wantSeen(t, must(Standard(Entries(run), nil, TableSpec{}))(t), "move", map[string]string{
		"by name":     "amismatch",
		"stops":       "1",
		"focused":     "Which item has code5?",
		"last":        "Which item has code99?",
		"back":        "50 of 100 examples",
		"chip":        "Which item has code7?|bmatch",
		"gone":        "This report has no system “gone”. ",
		"filtered":    "This example does not pass the filters.|Which item has code2?",
		"small texts": "0",
		"overflow":    "false false",
	})
}

func TestThePageOfLinkScoresAloneHasNoVerdicts(t *testing.T) {
	run := withLinkScores(newRun("dev", "lexical:1100"))
	for i := range run.Systems[0].Records {
		record := &run.Systems[0].Records[i]
		record.Prediction, record.Verdict, record.EX, record.EXStrict, record.LFA = "", evaluate.NoAnswer, new(false), new(false), false
	}
	wantSeen(t, must(Standard(Entries(run, newRun("dev", "a:1100")), nil, TableSpec{Where: Filter{"system": {"lexical"}}}))(t), "links", map[string]string{
		"headings": "System|Link precision|Link recall|Link F1|ROC-AUC|PR-AUC",
		"note":     "dev: 4 examples, scored on links alone, links from a score of 0.5.",
		"missed":   "2 of 4 examples|links only|Links missed: item.code",
	})
}

func BenchmarkPageOf200000Records(b *testing.B) {
	systems := make([]string, 20)
	for i := range systems {
		systems[i] = fmt.Sprintf("system%d:%s", i, strings.Repeat("11010", 2000))
	}
	run := newRun("dev", systems...)
	for b.Loop() {
		report, err := Standard(Entries(run), nil, TableSpec{})
		if err != nil {
			b.Fatal(err)
		}
		if err := report.WriteHTML(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
