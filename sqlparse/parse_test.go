package sqlparse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/testcases"
)

var smallSchema = &dataset.Schema{Tables: []dataset.Table{
	{Name: "t", Columns: []dataset.Column{{Name: "a"}, {Name: "b"}}},
	{Name: "u", Columns: []dataset.Column{{Name: "a"}, {Name: "c"}}},
}}

func TestPrint(t *testing.T) {
	for _, c := range testcases.Read(t, "testdata/print.txt") {
		query, err := Parse(c.Input, c.From)
		if err != nil {
			t.Errorf("%s: %v", c.Place, err)
			continue
		}
		if got := Print(query, c.To); got != c.Want {
			t.Errorf("%s:\n got %s\nwant %s", c.Place, got, c.Want)
		}
		checkRoundTrip(t, query, c.To)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range testcases.Read(t, "testdata/errors.txt") {
		if _, err := ParseResolved(c.Input, smallSchema, c.From); fmt.Sprint(err) != c.Want {
			t.Errorf("%s:\n got %v\nwant %s", c.Place, err, c.Want)
		}
	}
	_, err := Parse("SELECT a\r\n  FROM t WHERE", dataset.SQLite)
	if fault := new(Error); !errors.As(err, &fault) || fault.Line != 2 || fault.Column != 15 || fault.Offset != 24 {
		t.Errorf("on a second line: %#v", err)
	}
}

func TestNamesResolveAlikeOnceIndexed(t *testing.T) {
	before := "SELECT " + strings.Repeat("a, ", manySearches)
	const from = " FROM (SELECT 1 AS a, 2 AS A, 3 AS ı, 4 AS i, 5 AS É)"
	for name, want := range map[string]int{"A": 0, "ı": 2, "I": 3, "é": 4} {
		query, err := ParseResolved(before+name+from, smallSchema, dataset.SQLite)
		if err != nil {
			t.Fatal(err)
		}
		if got := Outputs(query)[manySearches].Expression.(*Column).Target.Position; got != want {
			t.Errorf("%s is column %d, want %d", name, got, want)
		}
	}
	if _, err := ParseResolved(before+"b"+from, smallSchema, dataset.SQLite); err == nil {
		t.Error("a missing column resolves")
	}
}

func TestSpansCoverTheirText(t *testing.T) {
	const text = "SELECT (t.a + 1) * f(b) AS n FROM t JOIN u ON 'é' = c ORDER BY n DESC ;"
	query, err := Parse(text, dataset.SQLite)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	Walk(query.Body, func(node Node) bool {
		got = append(got, text[node.Position().Start:node.Position().End])
		return true
	})
	want := []string{
		"SELECT (t.a + 1) * f(b) AS n FROM t JOIN u ON 'é' = c", "(t.a + 1) * f(b) AS n", "(t.a + 1) * f(b)", "t.a + 1", "t.a", "1",
		"f(b)", "b", "t JOIN u ON 'é' = c", "t", "u", "'é' = c", "'é'", "c",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLimits(t *testing.T) {
	nest := func(opening, core, closing string, depth int) string {
		return "SELECT " + strings.Repeat(opening, depth) + core + strings.Repeat(closing, depth)
	}
	doubling := "WITH w0 AS (SELECT * FROM t)"
	for i := range 40 {
		doubling += fmt.Sprintf(", w%d AS (SELECT *, * FROM w%d)", i+1, i)
	}
	for name, text := range map[string]string{
		"parentheses": nest("(", "1", ")", 100_000),
		"subqueries":  nest("(SELECT ", "1", ")", 100_000),
		"tables":      nest("1 FROM (SELECT ", "1", ")", 100_000),
		"prefixes":    nest("NOT ", "1", "", 100_000),
		"operators":   nest("1+", "1", "", MaxOperators+1),
		"joins":       nest("", "1 FROM t", ",t", MaxOperators+1),
		"unions":      nest("", "1", " UNION SELECT 1", MaxOperators+1),
		"length":      nest(" ", "1", "", MaxLength),
		"stars":       doubling + " SELECT * FROM w40",
	} {
		if _, err := ParseResolved(text, smallSchema, dataset.SQLite); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, text := range []string{nest("(SELECT ", "1", ")", 150), nest("1 OR ", "1", "", 50_000)} {
		if _, err := ParseResolved(text, smallSchema, dataset.SQLite); err != nil {
			t.Errorf("within the limits: %v", err)
		}
	}
}

func TestSplit(t *testing.T) {
	got := Split("-- first\nSELECT ';' ; ;/* ; */ DROP [a;b];", dataset.SQLite)
	if want := []string{"SELECT ';'", "DROP [a;b]"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOneLine(t *testing.T) {
	const text = "-- total\nSELECT\t'a\nb',  'c  d' -- e\r\nFROM t\n"
	for dialect, want := range map[dataset.Dialect]string{
		dataset.SQLite: "SELECT ('a' || CHAR(10) || 'b'),  'c  d' FROM t",
		dataset.MySQL:  `SELECT 'a\nb',  'c  d' FROM t`,
	} {
		if got, err := OneLine(text, dialect); got != want || err != nil {
			t.Errorf("%s: got %q, %v", dialect, got, err)
		}
	}
	if _, err := OneLine("SELECT [a\nb]", dataset.SQLite); err == nil {
		t.Error("a name with a line break was rewritten")
	}
}

func ExampleParseResolved() {
	query, err := ParseResolved(`select b from t where a = "x" limit 3`, smallSchema, dataset.SQLite)
	if err != nil {
		panic(err)
	}
	fmt.Println(Print(query, dataset.SQLServer))
	// Output: SELECT TOP (3) b FROM t WHERE a = 'x'
}
