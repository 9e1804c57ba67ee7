package evaluate

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"textsql/ingest"
	"textsql/internal/testenv"
)

func TestDialoguesEqualTheOfficialScorer(t *testing.T) {
	type turn struct {
		Interaction, Turn, Exact int
		Hardness                 string
		InteractionExact         int `json:"interaction_exact"`
	}
	for name, want := range map[string]string{"sparc": "567 of 1203, 124 of 422", "cosql": "402 of 1007, 36 of 293"} {
		official := map[[2]int]turn{}
		for _, line := range expectedLines[turn](t, name+"-dev", "EditSQL.jsonl") {
			official[[2]int{line.Interaction, line.Turn + 1}] = line
		}
		run := scoreFiles(t, testenv.Data(t, name, "dev.json"), ingest.Options{}, Options{}, testenv.Data(t, "predictions", name+"-dev", "EditSQL.txt"))
		dialogue := -1
		for _, record := range run.Systems[0].Records {
			dialogue += int(fraction(record.Example.Turn == 1))
			line, scored := official[[2]int{dialogue, record.Example.Turn}]
			if !scored && (name != "cosql" || dialogue != 148 || record.Verdict != NoAnswer) ||
				scored && (*record.EM != (line.Exact == 1) || record.Example.Hardness != line.Hardness || *record.InteractionEM != (line.InteractionExact == 1)) {
				t.Errorf("%s, dialogue %d: got %+v, want %+v", name, dialogue, record, line)
			}
		}
		scores := run.Summarize(run.Systems[0].Records).Scores
		if got := hits(scores[EM]) + ", " + hits(scores[InteractionEM]); got != want || string(run.Dataset.Benchmark) != name {
			t.Errorf("%s: got %s, want %s", run.Dataset.Benchmark, got, want)
		}
	}
}

func hits(score Score) string {
	return fmt.Sprintf("%.0f of %d", score.Value*float64(score.Count), score.Count)
}

func TestOnlyWholeDialoguesAreJudged(t *testing.T) {
	f := newFixture(t)
	const turn = `{"utterance": "And?", "query": "SELECT a FROM t"}`
	dialogue := func(turns int) string {
		return `{"database_id": "db", "interaction": [` + strings.Repeat(turn+",", turns-1) + turn + "]}"
	}
	const right = "SELECT a FROM t\n"
	writeFiles(t, f.folder, "dev.json", "["+dialogue(2)+","+dialogue(1)+","+dialogue(3)+","+dialogue(2)+"]",
		"short.txt", right+right+"\n"+right+"\n"+right+right+"\n"+right+right,
		"shifted.txt", right+"\n"+right+right+"\n"+right+right+right+"\n"+right+right)
	questions, short := filepath.Join(f.folder, "dev.json"), filepath.Join(f.folder, "short.txt")
	expect := func(what string, run *Run, records []Record, want string) {
		t.Helper()
		if scores := run.Summarize(records).Scores; hits(scores[InteractionEM]) != want || hits(scores[InteractionEX]) != want {
			t.Errorf("%s: got %s and %s, want %s", what, hits(scores[InteractionEM]), hits(scores[InteractionEX]), want)
		}
	}
	whole := scoreFiles(t, questions, ingest.Options{}, Options{}, short)
	expect("all", whole, whole.Systems[0].Records, "3 of 4")
	expect("first turns", whole, SliceBy(ByTurn, whole.Systems[0].Records)[0].Records, "0 of 0")
	if last := whole.Systems[0].Records[5]; last.Verdict != NoAnswer || len(whole.Warnings) != 1 || len(last.Example.Earlier) != 2 {
		t.Errorf("got %+v, with the warnings %q", last, whole.Warnings)
	}
	limited := scoreFiles(t, questions, ingest.Options{Limit: 5}, Options{}, short)
	expect("with a limit", limited, limited.Systems[0].Records, "2 of 2")
	batched := scoreFiles(t, questions, ingest.Options{}, Options{Retention: KeepScores, batchRecords: 5}, short)
	expect("in batches", batched, batched.Systems[0].Records, "3 of 4")

	var folders []string
	for index := range 2 {
		folders = append(folders, filepath.Join(t.TempDir(), "run"))
		shard := scoreFiles(t, questions, ingest.Options{Shard: ingest.Shard{Index: index, Count: 2}}, Options{Out: folders[index]}, short)
		expect("a shard", shard, shard.Systems[0].Records, "0 of 0")
	}
	joined := must(ReadRuns(folders...))[0]
	expect("joined shards", joined, joined.Systems[0].Records, "3 of 4")

	stored := filepath.Join(t.TempDir(), "stored")
	must(must(ingest.Open(t.Context(), questions, ingest.Options{})).WriteFolder(t.Context(), stored))
	again := scoreFiles(t, stored, ingest.Options{}, Options{}, short)
	expect("stored", again, again.Systems[0].Records, "3 of 4")
	if earlier := again.Examples[5].Earlier; len(earlier) != 2 {
		t.Errorf("a stored third turn follows %q", earlier)
	}

	if _, err := tryFiles(t, questions, ingest.Options{}, Options{}, filepath.Join(f.folder, "shifted.txt")); err == nil || !strings.Contains(err.Error(), "dialogue 2 has 1") {
		t.Errorf("answers in the wrong dialogue: %v", err)
	}
}
