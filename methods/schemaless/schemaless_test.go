package schemaless

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/model/hub"
	"textsql/model/tokenizer"
)

const shopScript = `
CREATE TABLE book (id INTEGER PRIMARY KEY, title TEXT, UnitPrice REAL, "2019 {sales}" INTEGER, "order" TEXT, author_id INTEGER);
CREATE TABLE author (id INTEGER PRIMARY KEY, name TEXT, city TEXT, code TEXT);
INSERT INTO author VALUES (1, 'Ursula K. Le Guin', 'Bern', 'A10'), (2, 'Flann O''Brien', 'São Paulo', 'A11'), (3, 'Mary McCarthy', 'Seattle', 'B7');`

func loadTokenizer(t *testing.T, name string) *tokenizer.Tokenizer {
	t.Helper()
	repository, err := hub.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	words, err := tokenizer.Load(t.Context(), repository)
	if err != nil {
		t.Fatal(err)
	}
	return words
}

// prepareShop takes questions and queries in turn. Its tokenizer spells words out and, like T5's, lacks < and braces.
func prepareShop(t *testing.T, compact bool, texts ...string) (*corpus, engine.Database) {
	t.Helper()
	return prepareShopIn(t, notation{Compact: compact}, texts...)
}

func prepareShopIn(t *testing.T, choices notation, texts ...string) (*corpus, engine.Database) {
	t.Helper()
	database, err := engine.BuildSQLite(t.Context(), shopScript)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { database.Close() })
	schema, err := database.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var examples []dataset.Example
	for pair := range slices.Chunk(texts, 2) {
		examples = append(examples, dataset.Example{Index: len(examples), Question: pair[0], SQL: pair[1]})
	}
	choices.Dialect, choices.Schema = dataset.SQLite, schema
	corpus, err := prepareCorpus(examples, choices, loadTokenizer(t, "testdata/tokenizer"))
	if err != nil {
		t.Fatal(err)
	}
	corpus.departs = choices.Hints
	return corpus, database
}

func TestTargetsComeBackAsTheyWere(t *testing.T) {
	cases := []struct{ sql, paper, compact string }{
		{`SELECT title FROM book WHERE UnitPrice <= 3 AND title = 'less than one'`,
			`select title from book where unitprice less than or equal to 3 and title = " less than one "`,
			`select title from book where unit price less than or equal to 3 and title = " less than one "`},
		{`SELECT title FROM book WHERE title = 'x  {y}'`, `select title from book where title = " x /y/ "`, `select title from book where title = " x /y/ "`},
		{`SELECT author.city FROM author WHERE author.name <> 'O''Brien "Jr"'`,
			`select author.city from author where author.name not equal to " o'brien 'jr' "`, `select city where author name not equal to " o'brien 'jr' "`},
		{sql: `SELECT "2019 {sales}", "order" FROM book WHERE title IN ('', '北京', 'a<b') ORDER BY "order" DESC LIMIT 2`},
		{sql: `SELECT T1.name, count(*) FROM author AS T1 JOIN book AS T2 ON T1.id = T2.author_id WHERE T2.title LIKE '%Sea%' GROUP BY T1.name`},
		{sql: `SELECT name || '</s>' FROM author WHERE id NOT IN (SELECT author_id FROM book WHERE UnitPrice BETWEEN 1.5 AND 2e3)`},
	}
	var texts []string
	for _, test := range cases {
		texts = append(texts, "Which?", test.sql)
	}
	for _, compact := range []bool{false, true} {
		corpus, _ := prepareShop(t, compact, texts...)
		if corpus.Problems != nil {
			t.Errorf("problems: %v", corpus.Problems)
		}
		for i, test := range cases {
			target := corpus.Pair(i).Target
			if want := map[bool]string{false: test.paper, true: test.compact}[compact]; want != "" && target != want {
				t.Errorf("target\n got %s\nwant %s", target, want)
			}
			restored, err := corpus.Restore(t.Context(), nil, "Which?", []candidate{{Text: target}})
			if err != nil || restored.SQL != test.sql {
				t.Errorf("restored\n got %+v, %v\nwant %s", restored, err, test.sql)
			}
		}
	}
}

func TestPreparationReportsWhatIsLost(t *testing.T) {
	corpus, _ := prepareShop(t, true,
		"in bern?", "SELECT name FROM author WHERE city = 'BERN'",
		"In  Bern?", "SELECT name FROM author WHERE city = 'BERN'",
		"in bern, again?", "SELECT name FROM author WHERE city = 'Bern'",
		"wrong", "SELECT age FROM author",
		"long "+strings.Repeat("word ", maxTokens), "SELECT name FROM author")
	var lost, leftOut []int
	for _, problem := range corpus.Problems {
		if problem.LeftOut {
			leftOut = append(leftOut, problem.Index)
		} else {
			lost = append(lost, problem.Index)
		}
	}
	if corpus.Size() != 2 || corpus.Duplicates != 1 || !slices.Equal(lost, []int{2}) || !slices.Equal(leftOut, []int{3, 4}) {
		t.Errorf("%d pairs, %d duplicates, problems %v", corpus.Size(), corpus.Duplicates, corpus.Problems)
	}
	var output strings.Builder
	if err := corpus.WriteCSV(&output); err != nil || !strings.HasPrefix(output.String(), "text,sql\ntransform: in bern?,\"select name from author where city = \"\" bern \"\"\"\n") {
		t.Errorf("CSV %q: %v", output.String(), err)
	}
}

func TestValueRecovery(t *testing.T) {
	for _, test := range []struct {
		name, question, condition, want, wantWithout string
		useDatabase                                  bool
	}{
		{"case from training", "who lives in seattle", `city = " seattle "`, `city = 'Seattle'`, `city = 'Seattle'`, false},
		{"case from the question", "books of Ian McEwan", `name = " ian mcewan "`, `name = 'Ian McEwan'`, `name = 'Ian McEwan'`, false},
		{"the column's usual case", "who lives in oslo", `city = " oslo "`, `city = 'Oslo'`, `city = 'Oslo'`, false},
		{"a slip in copying", "who lives in Reykjavik?", `city = " reykjvik "`, `city = 'Reykjavik'`, `city = 'Reykjvik'`, false},
		{"the question's full stop", "who lives in Oslo.", `city = " oslo. "`, `city = 'Oslo'`, `city = 'Oslo.'`, false},
		{"a typing error", "who lives in seatle", `city = " seatle "`, `city = 'Seattle'`, `city = 'Seatle'`, false},
		{"case from the database", "books of mary mccarthy", `name = " mary mccarthy "`, `name = 'Mary McCarthy'`, "", true},
		{"part of a stored value", "books of le guin", `name = " le guin "`, `name = 'Ursula K. Le Guin'`, "", true},
		{"an absent value is not a near one", "who lives in Berlin", `city = " berlin "`, `city = 'Berlin'`, "", true},
		{"nor is another code", "who has the code A111", `code = " a111 "`, `code = 'A111'`, "", true},
		{"a threshold stays", "who comes after seatle", `city greater than " seatle "`, `city > 'Seatle'`, "", true},
	} {
		corpus, database := prepareShop(t, true, "Seattle?", "SELECT id FROM author WHERE city = 'Seattle' AND name > 'a'")
		if !test.useDatabase {
			database = nil
		}
		const start = "SELECT id FROM author WHERE "
		got, err := corpus.Restore(t.Context(), database, test.question, []candidate{{Text: "select id from author where " + test.condition}})
		if err != nil || got.SQL != start+test.want || test.wantWithout != "" && got.WithoutRecovery != start+test.wantWithout {
			t.Errorf("%s: got %+v, %v", test.name, got, err)
		}
	}
}

func TestAValueThatIsSpelledOutIsNotSwapped(t *testing.T) {
	for _, test := range []struct{ known, asked, want string }{
		{"Bern", "Berlin", "Berlin"},
		{"Australia", "Austria", "Austria"},
		{"Iraq", "Iran", "Iran"},
		{"Virginia", "West Virginia", "West Virginia"},
		{"University Of Bern", "University Of Berlin", "University Of Berlin"},
		{"Seattle", "Seatlte", "Seattle"},
	} {
		// So many uses make the column seem to have no other value.
		var pairs []string
		for i := range 10 {
			pairs = append(pairs, strings.Repeat("who ", i+1), "SELECT id FROM author WHERE city = '"+test.known+"' AND id > 1"+strings.Repeat("0", i))
		}
		corpus, _ := prepareShop(t, true, pairs...)
		text := `select id from author where city = " ` + strings.ToLower(test.asked) + ` "`
		got, err := corpus.Restore(t.Context(), nil, "Who lives in "+test.asked+"?", []candidate{{Text: text}})
		if err != nil || !strings.HasSuffix(got.SQL, "'"+test.want+"'") {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}
}

func TestSpellingsThatDifferOnlyInCase(t *testing.T) {
	corpus, database := prepareShop(t, true, "One?", "SELECT id FROM author WHERE code = 'T' AND city = 'bern'",
		"Two?", "SELECT name FROM author WHERE code = 'T'", "Three?", "SELECT id FROM author WHERE code = 't'")
	got, err := corpus.Restore(t.Context(), database, "the top authors of bern", []candidate{{Text: corpus.Pair(0).Target}})
	if want := "SELECT id FROM author WHERE code = 'T' AND city = 'Bern'"; err != nil || got.SQL != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestKnownValuesChooseTheColumn(t *testing.T) {
	var texts []string
	for _, name := range []string{"Ann", "Bo", "Cy", "Di"} {
		texts = append(texts, name+" of Seattle?", "SELECT id FROM author WHERE name = '"+name+"' AND city = 'Seattle'")
	}
	corpus, _ := prepareShop(t, true, texts...)
	const want = "SELECT id FROM author WHERE city = 'Seattle'"
	asName, asCity := candidate{`select id from author where name = " seattle "`, -0.5}, candidate{`select id from author where city = " seattle "`, -1.5}
	for _, candidates := range [][]candidate{{asName, asCity}, {asName}} {
		got, err := corpus.Restore(t.Context(), nil, "Who is from Seattle?", candidates)
		if err != nil || got.SQL != want || got.WithoutRecovery != "SELECT id FROM author WHERE name = 'Seattle'" {
			t.Errorf("from %v: got %+v, %v", candidates, got, err)
		}
	}
}

func TestACandidateLosesByWhatItLeavesOutOrRepeats(t *testing.T) {
	corpus, database := prepareShopIn(t, notation{Compact: true, Hints: true}, "Which?", "SELECT name, id FROM author WHERE city = 'Bern' AND id > 1")
	if err := corpus.UseDatabase(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	for question, texts := range map[string][2]string{
		"Who in Seattle?":    {"select name from author", `select name from author where city = " seattle "`},
		"Who comes after 2?": {"select name from author", "select name from author where id greater than 2"},
		"Names and cities?":  {"select name from author", "select name, city from author"},
		"Names and ids?":     {"select name, name from author", "select name, id from author"},
	} {
		got, err := corpus.Restore(t.Context(), database, question, []candidate{{texts[0], -0.5}, {texts[1], -1.5}})
		if want, _ := corpus.Restore(t.Context(), database, question, []candidate{{Text: texts[1]}}); err != nil || got.SQL != want.SQL {
			t.Errorf("%s got %+v, %v", question, got, err)
		}
	}
}

func TestOnlyAQueryOverTheSchemaIsReturned(t *testing.T) {
	corpus, _ := prepareShop(t, true, "Names?", `SELECT name FROM author WHERE city = "Bern"`)
	invalid := []candidate{{Text: "drop table author"}, {Text: "select title from author"}, {Text: `select name from author where city = " be`}}
	if got, err := corpus.Restore(t.Context(), nil, "?", invalid); err != nil || got.SQL != "" || got.Problem == nil {
		t.Errorf("got %+v, %v", got, err)
	}
	// In double quotes, as the training query has them, this value would be a column.
	got, err := corpus.Restore(t.Context(), nil, "Who lives in Code?", append(invalid, candidate{`select name from author where city = " code "`, -3}))
	if err != nil || got.SQL != "SELECT name FROM author WHERE city = 'Code'" || got.Problem != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMIMICSQLSurvivesAndVariesTruly(t *testing.T) {
	source, err := ingest.Open(t.Context(), testenv.Data(t, "mimicsql", "mimicsql_template", "dev.json"), ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	selection, err := source.Load()
	if err != nil {
		t.Fatal(err)
	}
	schema, err := source.Schema(t.Context(), selection.Examples[0].DatabaseID)
	if err != nil {
		t.Fatal(err)
	}
	corpus, err := prepareCorpus(selection.Examples, notation{Dialect: source.Dialect, Schema: schema, Compact: true, Hints: true}, loadTokenizer(t, testenv.Model(t, "google/flan-t5-small")))
	// One lab label has two spellings that differ only in case.
	if err != nil || len(corpus.Problems) != 1 {
		t.Fatalf("problems %v: %v", corpus.Problems, err)
	}
	first, err := corpus.Restore(t.Context(), nil, "", []candidate{{Text: corpus.Pair(0).Target}})
	if err != nil || first.SQL != selection.Examples[0].SQL || !strings.HasPrefix(corpus.Pair(0).Target, "select count where diagnoses short title = ") {
		t.Errorf("%q gives %+v, %v", corpus.Pair(0).Target, first, err)
	}

	// A template question states each value, so a varied one must too.
	corpus.departs = true
	random, changed := rand.New(rand.NewPCG(1, 2)), 0
	for _, index := range corpus.Balanced() {
		pair := corpus.Varied(index, random)
		if pair != corpus.Pair(index) {
			changed++
		}
		s, err := corpus.read(pair.Target)
		if err != nil {
			t.Fatalf("%q: %v", pair.Target, err)
		}
		for _, condition := range s.conditions {
			if value := s.literal(condition).text; !strings.Contains(pair.Input, value) {
				t.Errorf("%q lacks the value %q", pair.Input, value)
			}
		}
	}
	if changed < corpus.Size()/2 {
		t.Errorf("only %d pairs were varied", changed)
	}
}
