package schemaless

import (
	"math/rand/v2"
	"strings"
	"testing"

	"textsql/dataset"
)

func TestShortTargetsComeBackWithTheirJoins(t *testing.T) {
	cases := []struct{ sql, target, back string }{
		{"SELECT count(*) FROM book", "select count ( all book)", "SELECT COUNT(*) FROM book"},
		{"SELECT T2.title FROM author T1 JOIN book T2 ON T1.id = T2.author_id WHERE city = 'Bern'", `select title where city = " bern "`,
			"SELECT book.title FROM book JOIN author ON author.id = book.author_id WHERE author.city = 'Bern'"},
		{"SELECT name FROM author WHERE id NOT IN (SELECT author_id FROM book)", "select name where author id not in ( select book author id)",
			"SELECT name FROM author WHERE id NOT IN (SELECT author_id FROM book)"},
	}
	var texts []string
	for _, test := range cases {
		texts = append(texts, "Which?", test.sql)
	}
	corpus, _ := prepareShopIn(t, notation{Compact: true, Short: true}, texts...)
	for i, test := range cases {
		target := corpus.Pair(i).Target
		restored, err := corpus.Restore(t.Context(), nil, "Which?", []candidate{{Text: target}})
		if target != test.target || restored.SQL != test.back || err != nil || corpus.Problems != nil {
			t.Errorf("%q gives %+v, %v, with the problems %v", target, restored, err, corpus.Problems)
		}
	}
	checkTargets(t, corpus)
	if ending, allowed := newLanguage(corpus.codec).Finish("select count ( count )", false); allowed {
		t.Errorf("a made-up column was allowed, with the ending %q", ending.Text)
	}
}

func TestShortSQLIsNotChosenForQueriesOfAnotherStyle(t *testing.T) {
	corpus, _ := prepareShop(t, true, "Which?", "SELECT 1")
	for sql, want := range map[string]bool{
		"select count(*) from BOOK;": true,
		"SELECT author.name FROM book JOIN author ON book.author_id = author.id": true,
		"SELECT T1.name FROM author AS T1":                                       false,
		"SELECT author.name FROM author":                                         false,
	} {
		if suitsShortSQL([]dataset.Example{{SQL: sql}}, corpus.Schema, dataset.SQLite) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}

func TestKnownValuesAreHinted(t *testing.T) {
	corpus, database := prepareShopIn(t, notation{Compact: true, Hints: true}, "Which?", "SELECT name FROM author WHERE city = 'Oslo'")
	const question = `Is "Mary McCarthy" in Seattle, or in Oslo?`
	if got := corpus.Input(question); got != "transform: is 'mary mccarthy' in seattle, or in oslo?" {
		t.Errorf("without a database: %s", got)
	}
	if err := corpus.UseDatabase(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	if got := corpus.Input(question); got != "transform: is 'mary mccarthy' [name] in seattle [city], or in oslo?" {
		t.Errorf("with it: %s", got)
	}
}

func TestRewordingKeepsWhatTheQueryNeeds(t *testing.T) {
	corpus, database := prepareShopIn(t, notation{Compact: true, Short: true, Hints: true},
		"The unit prices of authors whose city is 'Bern' and whose name is not Mary McCarthy?",
		"SELECT UnitPrice FROM book JOIN author ON author.id = author_id WHERE city = 'Bern' AND name <> 'Mary McCarthy'")
	if err := corpus.UseDatabase(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	random, all := rand.New(rand.NewPCG(1, 2)), ""
	for range 200 {
		input := corpus.reworded(corpus.examples[0], random)
		if !strings.Contains(input, "bern") || !strings.Contains(input, "whose name is not mary mccarthy") {
			t.Fatalf("%q has lost a value, or its denial", input)
		}
		all += input + "\n"
	}
	for _, change := range []string{"the prices of", "authors from bern [city] and", "'bern' and", " listed "} {
		if !strings.Contains(all, change) {
			t.Errorf("no input has %q", change)
		}
	}
}

func TestRewordingSurvivesACellAmongTheWordsThatItDrops(t *testing.T) {
	corpus, database := prepareShopIn(t, notation{Compact: true, Hints: true}, "Authors whose very own seattle is Bern", "SELECT name FROM author WHERE city = 'Bern'")
	if err := corpus.UseDatabase(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		if input := corpus.reworded(corpus.examples[0], random); !strings.Contains(input, "bern") {
			t.Fatalf("%q has lost its value", input)
		}
	}
}
