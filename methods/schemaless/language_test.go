package schemaless

import (
	"testing"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/model"
)

// checkTargets follows each target token by token. Every ending on the way must give a query.
func checkTargets(t *testing.T, c *corpus) {
	t.Helper()
	language, pieces := newLanguage(c.codec), c.alphabet.tokenizer.Pieces()
	endings := map[string]model.Ending{}
	for i := range c.examples {
		text := ""
		for _, token := range c.Tokens(c.Pair(i).Target) {
			text += pieces[token]
			if _, seen := endings[text]; seen {
				continue
			}
			ending, allowed := language.Finish(text, false)
			if _, err := c.read(text + ending.Text); !allowed || err != nil {
				t.Fatalf("%q of %q: allowed %v, ending %q, %v", text, c.Pair(i).Target, allowed, ending.Text, err)
			}
			endings[text] = ending
		}
		if endings[text].Text != "" {
			t.Errorf("%q may not stop", text)
		}
	}
}

func TestTheGuideKnowsTheNotation(t *testing.T) {
	for _, compact := range []bool{false, true} {
		corpus, _ := prepareShop(t, compact,
			"Which?", `SELECT title FROM book WHERE UnitPrice <= 3 AND title = 'less than one'`,
			"Which?", `SELECT author.city FROM author WHERE author.name <> 'x'`,
			"Which?", `SELECT T1.name, count(*) FROM author AS T1 JOIN book AS T2 ON T1.id = T2.author_id GROUP BY T1.name`,
			"Which?", `SELECT name FROM author WHERE id NOT IN (SELECT author_id FROM book WHERE "order" BETWEEN 1.5 AND 2) ORDER BY name DESC`)
		checkTargets(t, corpus)
		for _, text := range []string{"select colour", "select title from author where ", "select title from book where count ( *"} {
			if ending, allowed := newLanguage(corpus.codec).Finish(text, false); allowed {
				t.Errorf("%q was allowed, with the ending %q", text, ending.Text)
			}
		}
	}
}

func TestTheGuideBlocksNoTarget(t *testing.T) {
	words := loadTokenizer(t, testenv.Model(t, "google/flan-t5-small"))
	for _, path := range []string{"mimicsql/mimicsql_template/dev.json", "text2sql-data/data/geography.json"} {
		source, err := ingest.Open(t.Context(), testenv.Data(t, path), ingest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer source.Close()
		selection, err := source.Load()
		if err != nil {
			t.Fatal(err)
		}
		examples := selection.Examples
		schema, err := source.Schema(t.Context(), examples[0].DatabaseID)
		if err != nil {
			t.Fatal(err)
		}
		for _, compact := range []bool{false, true} {
			corpus, err := prepareCorpus(examples[:300], notation{Dialect: dataset.SQLite, Schema: schema, Compact: compact}, words)
			if err != nil {
				t.Fatal(err)
			}
			checkTargets(t, corpus)
		}
	}
}
