package orm_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/testenv"
	"textsql/orm"
	"textsql/sqlparse"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func shop(t testing.TB) (engine.Database, *orm.Model) {
	t.Helper()
	database := must(engine.BuildSQLite(t.Context(), string(must(os.ReadFile("testdata/shop.sql")))))
	t.Cleanup(func() { database.Close() })
	return database, orm.NewModel(must(database.Schema(t.Context())))
}

// A testCase is a paragraph of a file in testdata, and what follows its "=>".
type testCase struct{ input, want string }

func readCases(name string) (cases []testCase) {
	for _, paragraph := range strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/"+name)))), "\n\n")[1:] {
		if lines, several := strings.CutPrefix(paragraph, "each:\n"); several {
			for line := range strings.Lines(lines) {
				cases = append(cases, testCase{input: "stmt = " + strings.TrimSpace(line)})
			}
			continue
		}
		input, want, _ := strings.Cut(paragraph, "\n=>")
		cases = append(cases, testCase{input, strings.TrimSpace(want)})
	}
	return cases
}

func compile(model *orm.Model, code string) (string, error) {
	compiled, err := model.Compile(code)
	if err != nil {
		return "", err
	}
	return sqlparse.Print(compiled.Query, dataset.SQLite), nil
}

// rows returns a query's rows as text, sorted unless the query orders them.
func rows(t testing.TB, database engine.Database, sql string, ordered bool) ([]string, error) {
	result, err := database.Query(t.Context(), sql, engine.Limits{})
	if err != nil {
		return nil, err
	}
	lines := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			lines[i] += fmt.Sprintf("%T %[1]v|", cell)
		}
	}
	if !ordered {
		slices.Sort(lines)
	}
	return lines, nil
}

func isOrdered(sql string) bool {
	query, err := sqlparse.Parse(sql, dataset.SQLite)
	return err == nil && query.OrderBy != nil
}

// sameRows explains how the rows of got differ from those of want, types and duplicates included.
func sameRows(t testing.TB, database engine.Database, got, want string) error {
	ordered := isOrdered(want)
	wanted, err := rows(t, database, want, ordered)
	if err != nil {
		return fmt.Errorf("the reference %s: %w", want, err)
	}
	found, err := rows(t, database, got, ordered)
	if err != nil {
		return fmt.Errorf("%s: %w", got, err)
	}
	if !slices.Equal(found, wanted) {
		return fmt.Errorf(" got %s\n     %.300s\nwant %s\n     %.300s", got, fmt.Sprint(found), want, fmt.Sprint(wanted))
	}
	return nil
}

type snippet struct {
	Database string `json:"db_id"`
	Code     string `json:"code"`
	// Dialect is empty for SQLite.
	Dialect dataset.Dialect `json:"dialect"`
}

type verdict struct{ SQL, Error string }

// sqlalchemy compiles snippets with the real thing, on the classes that the models define.
func sqlalchemy(t testing.TB, models map[string]*orm.Model, snippets []snippet) (verdicts []verdict) {
	t.Helper()
	modules := map[string]string{}
	for id, model := range models {
		modules[id] = model.Classes(orm.ClassOptions{Examples: 3, Descriptions: true})
	}
	command := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/oracle.py")
	command.Stdin = bytes.NewReader(must(json.Marshal(map[string]any{"modules": modules, "snippets": snippets})))
	command.Stderr = os.Stderr
	if err := json.Unmarshal(must(command.Output()), &verdicts); err != nil || len(verdicts) != len(snippets) {
		t.Fatalf("%d verdicts for %d snippets: %v", len(verdicts), len(snippets), err)
	}
	return verdicts
}
