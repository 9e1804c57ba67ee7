package ingest

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/testcases"
)

func TestStatements(t *testing.T) {
	lines := strings.NewReplacer(`\n`, "\n")
	for _, c := range testcases.Read(t, "testdata/statements.txt") {
		want := lines.Replace(c.Want)
		expect(t, c.Place, Statements(lines.Replace(c.Input)), want)
		expect(t, c.Place+", read again", Statements(want), want)
	}
}

func FuzzStatements(f *testing.F) {
	for _, c := range testcases.Read(f, "testdata/statements.txt") {
		f.Add(c.Input)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Statements(text); len(got) > 3*len(text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

// answers runs each selected example's gold on its database.
func answers(t *testing.T, source *Source) (got []string) {
	t.Helper()
	for example, err := range source.Examples() {
		check(t, err)
		database, err := source.OpenDatabase(t.Context(), example.DatabaseID)
		check(t, err)
		result, err := database.Query(t.Context(), example.SQL, engine.Limits{})
		database.Close()
		if errors.Is(err, engine.ErrStatements) && source.Fault(t.Context(), example.DatabaseID) != nil {
			got = append(got, "fault")
			continue
		}
		check(t, err)
		got = append(got, fmt.Sprint(result.Rows))
	}
	return got
}

func TestRowsCarryTheirDatabaseInEveryLayout(t *testing.T) {
	const script = "CREATE TABLE t (a); INSERT INTO t VALUES (7)"
	folder := t.TempDir()
	type message struct {
		Content string `parquet:"content"`
		Role    string `parquet:"role"`
	}
	type chat struct {
		Question string    `parquet:"question"`
		Prompt   []message `parquet:"prompt,list"`
		Reward   struct {
			Truth string `parquet:"truth"`
		} `parquet:"reward"`
	}
	row := chat{Question: "Which?", Prompt: []message{{"Be brief.", "system"}, {"Schema:\n" + script + "\n\nWhich?", "user"}}}
	row.Reward.Truth = "SELECT a FROM t"
	check(t, parquet.WriteFile(filepath.Join(folder, "chat.parquet"), []chat{row}))
	for name, c := range map[string]struct{ content, fields string }{
		"gretel.jsonl": {`{"id": 1, "sql_prompt": "Which?", "sql_context": "DDL", "sql": "SELECT a FROM t"}`, ""},
		"context.json": {`[{"answer": "SELECT a FROM t", "question": "Which?", "context": "DDL"}]`, ""},
		"context.csv":  {"question,context,answer\nWhich?,DDL,SELECT a FROM t", ""},
		"prose.csv":    {"question,context,prompt,sql,answer\nWhich?,A shop.,Given: DDL,SELECT a FROM t,seven", ""},
		"chat.jsonl":   {`{"db_id": "d", "question": "Which?", "sql": "SELECT a FROM t", "prompt": [{"role": "user", "content": "See:\nDDL\n\nWhich?"}]}`, ""},
		"list.jsonl":   {`{"question": "Which?", "sql": "SELECT a FROM t", "schema": ["CREATE TABLE t (a)", "INSERT INTO t VALUES (7)"]}`, ""},
		"mapped.tsv":   {"Frage\tTabellen\tAbfrage\tsql\nWhich?\tDDL\tSELECT a FROM t\tSELECT 0", "question=frage schema=Tabellen sql=Abfrage"},
		"nested.jsonl": {`{"query": "Which?", "meta": {"db": {"ddl": "DDL"}, "sql": "SELECT a FROM t"}}`, "question=query schema=meta.db.ddl sql=meta.sql"},
		"chat.parquet": {"", "sql=reward.truth"},
	} {
		path := filepath.Join(folder, name)
		if c.content != "" {
			write(t, folder, name, strings.ReplaceAll(c.content, "DDL", script))
		}
		source, selection := load(t, path, Options{Fields: strings.Fields(c.fields)})
		expect(t, name, append(answers(t, source), selection.Examples[0].Question), []string{"[[7]]", "Which?"})
	}
	path := filepath.Join(folder, "context.csv")
	expectError(t, loadError(t, path, Options{Fields: []string{"evidence=hint"}}), "nothing for --field evidence=hint", "question, context, answer")
	expectError(t, loadError(t, path, Options{Fields: []string{"gold=answer"}}), "ROLE=NAME", "db_id")
	expectError(t, loadError(t, write(t, folder, "squad.csv", "question,context,answer\nWho?,Ada wrote.,Ada"), Options{}), "no db_id")
}

func TestRowsOfOneNameAreKeptApart(t *testing.T) {
	folder := t.TempDir()
	writeDatabase(t, folder, "database/real/real.sqlite", "CREATE TABLE t (a, b); INSERT INTO t VALUES (9, 0)")
	var lines strings.Builder
	for _, row := range [][2]string{
		{"d", "not SQL"},
		{"d", "CREATE TABLE t (a); INSERT INTO t VALUES (1)"},
		{"d", "CREATE TABLE t (a); INSERT INTO t VALUES (2)"},
		{"d", "CREATE TABLE t (a); INSERT INTO t VALUES (1)"},
		{"", "CREATE TABLE t (a); CREATE TABLE t (a)"},
		{"real", "CREATE TABLE t (a)"},
		{"real", "CREATE TABLE t (a, other)"},
	} {
		check(t, json.NewEncoder(&lines).Encode(map[string]string{"db_id": row[0], "schema": row[1], "question": "Which?", "sql": "SELECT a FROM t"}))
	}
	path := write(t, folder, "rows.jsonl", lines.String())
	want := []string{"fault", "[[1]]", "[[2]]", "[[1]]", "fault", "[[9]]", "[]"}
	source, selection := load(t, path, Options{})
	expect(t, "answers", answers(t, source), want)
	ids := convert(selection.Examples, func(e dataset.Example) string { return e.DatabaseID })
	expect(t, "declared names", convert(ids, DeclaredID), []string{"d", "d", "d", "d", "db", "real", "real"})
	expect(t, "one database", ids[1], ids[3])

	stored := filepath.Join(t.TempDir(), "stored")
	_, err := source.WriteFolder(t.Context(), stored)
	check(t, err)
	again, _ := load(t, stored, Options{})
	expect(t, "answers of the stored set", answers(t, again), want)

	part, _ := load(t, path, Options{OnlyDatabases: []string{"d"}, Shard: Shard{0, 2}})
	expect(t, "answers of a shard", answers(t, part), []string{"fault", "[[2]]"})

	catalog, err := OpenCatalog(Options{Databases: []string{path}})
	check(t, err)
	defer catalog.Close()
	schema, err := catalog.SampledSchema(t.Context(), ids[2])
	check(t, err)
	expect(t, "values, with the set as --databases", schema.Tables[0].Columns[0].Examples, []dataset.Value{int64(2)})
}

func TestRowDatabasesOutgrowMemory(t *testing.T) {
	var rows rowDatabases
	defer rows.close()
	text := func(i int) string { return strings.Repeat(fmt.Sprint(i%10), tailBytes/4) }
	for i := range 12 {
		_, err := rows.add(fmt.Sprint(i), text(i), uint64(i))
		check(t, err)
	}
	for i := range 12 {
		got, err := rows.statements(fmt.Sprint(i))
		if err != nil || got != text(i) || len(rows.tail) > 2*tailBytes {
			t.Errorf("database %d: %v, with %d bytes in memory", i, err, len(rows.tail))
		}
	}
}

func TestAPromptThatIsNoSQLLeavesTheListedSchema(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "tables.json", `[{"db_id": "d", "table_names_original": ["t"], "column_names_original": [[-1, "*"], [0, "a"]], "column_types": ["text", "text"]}]`)
	source, _ := load(t, write(t, folder, "rows.jsonl", `{"db_id": "d", "question": "Which?", "sql": "SELECT a FROM t", "prompt": "CREATE TABLE t (a TEXT, Example: [1])"}`), Options{})
	schema, err := source.Schema(t.Context(), "d")
	check(t, errors.Join(err, source.Fault(t.Context(), "d")))
	expect(t, "tables", len(schema.Tables), 1)
}

func TestARowWithoutItsSchemaFieldEndsNoJob(t *testing.T) {
	const rows = `{"question": "Which?", "sql": "SELECT a FROM t", "schema": "CREATE TABLE t (a)"}
{"question": "Which?", "sql": "SELECT 1"}`
	source, _ := load(t, write(t, t.TempDir(), "rows.jsonl", rows), Options{})
	expect(t, "answers", answers(t, source), []string{"[]", "[[1]]"})
}
