package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/xuri/excelize/v2"

	"textsql/dataset"
	"textsql/engine/enginetest"
	"textsql/model/llm/llmtest"
)

// writeSheets saves each table of a page as the workbook that the line above it names.
func writeSheets(t *testing.T, page string) {
	for _, table := range regexp.MustCompile("(?m)^`(\\w+\\.xlsx)`.*\n\n((?:\\|.*\n)+)").FindAllStringSubmatch(page, -1) {
		workbook := excelize.NewFile()
		for i, cells := range regexp.MustCompile(`(?m)^\| (.*) \| (.*) \|$`).FindAllStringSubmatch(table[2], -1) {
			if err := workbook.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), new(cells[1:])); err != nil {
				t.Fatal(err)
			}
		}
		if err := workbook.SaveAs(table[1]); err != nil {
			t.Fatal(err)
		}
	}
}

// shopModel is right but for its SQL about 2025, which loses the order of midnight.
func shopModel(request llmtest.Request) llmtest.Response {
	answers := map[string][2]string{
		"On which days were orders placed?": {"SELECT date_trunc('day', placed) FROM orders", "select(func.date_trunc('day', orders.placed))"},
		"What is the best score of a lead?": {"SELECT max(score) FROM crm.leads", "select(func.max(leads.score))"},
		"How many orders were placed since 2025 began?": {
			"SELECT count(*) FROM orders WHERE placed > '2025-01-01'", "select(func.count(orders.id)).where(orders.placed >= datetime(2025, 1, 1))",
		},
	}[request.Question()]
	if strings.HasPrefix(request.Prompt, "Complete") {
		return llmtest.Fenced("python", "stmt = "+answers[1])
	}
	return llmtest.Fenced("sql", answers[0])
}

func TestTheWalkThroughOnAServerRuns(t *testing.T) {
	page := contentOf(t, "../../../../docs/own-server.md")
	script := regexp.MustCompile("(?s)```sql\n(.*?);\n```").FindStringSubmatch(page)[1]
	shop := enginetest.Pooled(t, enginetest.Own(t, dataset.Postgres, strings.Split(script, ";\n")...))
	model := llmtest.Start(t, shopModel)
	t.Setenv("DATABASE_URL", shop.Reader)
	t.Setenv("MODEL_URL", model.URL)
	t.Chdir(t.TempDir())
	writeSheets(t, page)
	for _, line := range regexp.MustCompile(`(?m)^textsql (.*)`).FindAllStringSubmatch(page, -1) {
		// The replies stay out of the user's own cache.
		command := strings.Replace(os.ExpandEnv(line[1]), " --llm ", " --cache . --llm ", 1)
		mustRun(t, shellWords(command)...)
	}

	if entries := strings.Count(exported(t, "."), "\n"); entries != 4 {
		t.Errorf("the pool has %d of the 4 known questions", entries)
	}
	if prompt := model.Requests()[0].Prompt; !strings.Contains(prompt, "PostgreSQL") || !strings.Contains(prompt, "crm.leads") {
		t.Errorf("the first prompt is:\n%s", prompt)
	}
	stdout, _, status := run(t, "compare", "runs/branch", "runs/main", "--max-drop", "1", "--format", "json")
	if got := gjson.Get(stdout, "0.[engine,baseline_ex,broken_examples.#.index]|@ugly").Raw; status != 3 || got != `["postgres",100,[2]]` {
		t.Errorf("going back gives status %d and %s", status, stdout)
	}
}

func TestTheDialectIsTheServers(t *testing.T) {
	items := func(dataset.Dialect) []string {
		return []string{"CREATE TABLE items(n INT, day DATE)", "INSERT INTO items VALUES (1, '2025-01-02')"}
	}
	enginetest.OnEveryWay(t, items, func(t *testing.T, dialect dataset.Dialect, own enginetest.OwnDatabase) {
		t.Chdir(t.TempDir())
		// SQLite has no EXTRACT.
		const gold = "SELECT EXTRACT(YEAR FROM day) FROM items"
		writeTexts(t, map[string]string{"questions.csv": "question,sql\nWhich year?," + gold + "\n"})
		model := llmtest.Start(t, func(llmtest.Request) llmtest.Response { return llmtest.Fenced("sql", gold) })
		asking := " --method direct --cache . --llm m --base-url " + model.URL
		reading := " questions.csv --databases " + own.Reader
		for _, step := range [][2]string{
			{"labels questions.csv --out labels.jsonl --databases " + own.Owner, "gold errors  0"},
			{"predict --out mine.jsonl" + reading + asking, ""},
			{"ask " + own.Reader + " When?" + asking, "2025"},
			{"eval" + reading + " mine.jsonl --format json", `"ex": 100`},
			{"audit" + reading, "0 of 1"},
			{"bootstrap --pool pool.db --no-llm" + reading, "covers 1 of 1"},
		} {
			if stdout, stderr, status := run(t, strings.Fields(step[0])...); status != 0 || !strings.Contains(stdout+stderr, step[1]) {
				t.Errorf("%s: status %d, want %q in:\n%s%s", step[0], status, step[1], stdout, stderr)
			}
		}
		requests := model.Requests()
		for _, prompt := range []string{contentOf(t, "labels.jsonl"), requests[0].Prompt, requests[1].Prompt} {
			if !strings.Contains(prompt, dialect.Title()) || strings.Contains(prompt, "SQLite") {
				t.Errorf("a prompt is:\n%s", prompt)
			}
		}

		for _, line := range []string{
			"eval questions.csv mine.jsonl --databases " + own.Owner, "audit questions.csv --databases " + own.Owner,
			"predict questions.csv --out other.jsonl --databases " + own.Owner + asking, "ask " + own.Owner + " When?" + asking,
			"bootstrap questions.csv --pool other.db --no-llm --databases " + own.Owner,
		} {
			if _, stderr, status := run(t, strings.Fields(line)...); status != 1 || !strings.Contains(stderr, "can do more than read") {
				t.Errorf("%s: status %d: %s", line, status, stderr)
			}
		}
		if asked := len(model.Requests()); asked != len(requests) {
			t.Errorf("the model was asked %d more times under the owner's login", asked-len(requests))
		}
	})
}
