package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/engine"
)

const synthesizedShop = `CREATE TABLE book (title TEXT, genre TEXT, price REAL);
	INSERT INTO book VALUES ('Dune', 'Science Fiction', 12), ('Emma', 'Romance', 7), ('Solaris', 'Science Fiction', 9);`

// The walk-through of docs/synthesize.md, with a tiny model that learns a few pairs by heart.
func TestTheWalkThroughFromABareDatabaseRuns(t *testing.T) {
	lines := regexp.MustCompile(`(?m)^textsql (.*)`).FindAllStringSubmatch(contentOf(t, "../../../../docs/synthesize.md"), 3)
	t.Chdir(t.TempDir())
	writeTinyT5(t, "tiny")
	if err := engine.CreateSQLite(t.Context(), "shop.sqlite", synthesizedShop); err != nil {
		t.Fatal(err)
	}
	mustRun(t, shellWords(lines[0][1]+" --count 4")...)
	mustRun(t, shellWords(lines[1][1]+" --model tiny --threads 1 --dtype fp32 --validation 0 --augment=false --epochs 150 --learning-rate 5e-3")...)
	pair := gjson.Parse(contentOf(t, "pairs.jsonl"))
	asking := shellWords(lines[2][1] + " --threads 1")
	asking[2] = pair.Get("question").Str
	if answer := mustRun(t, asking...); !strings.HasPrefix(strings.ReplaceAll(answer, " ", ""), strings.ReplaceAll(pair.Get("sql").Str, " ", "")+"\n") {
		t.Errorf("for %s, ask printed %s", pair.Raw, answer)
	}
}

func TestSynthesizedPairsAreADataSet(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := engine.CreateSQLite(t.Context(), "shop.sqlite", synthesizedShop); err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{
		{"synthesize shop.sqlite --count 50 --out pairs.jsonl", "Wrote 50 pairs"},
		{"synthesize shop.sqlite --count 1 --out -", `{"db_id":"shop","question":`},
		{"audit pairs.jsonl", "0 of 50"},
		{"labels pairs.jsonl --out labels.jsonl", "gold errors  0"},
		{"bootstrap pairs.jsonl --pool pool.db --no-llm", "covers 50 of 50"},
	} {
		if stdout := mustRun(t, strings.Fields(step[0])...); !strings.Contains(stdout, step[1]) {
			t.Errorf("%s printed %s", step[0], stdout)
		}
	}
	for _, flags := range []string{"--out a.jsonl --count 0", "--out a.csv", "--count 5", "--out a.jsonl --base-url http://localhost:1"} {
		if _, stderr, status := run(t, strings.Fields("synthesize shop.sqlite "+flags)...); status != 2 {
			t.Errorf("%s: status %d, %s", flags, status, stderr)
		}
	}
}
