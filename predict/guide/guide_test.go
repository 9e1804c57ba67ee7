package guide

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/testcases"
	"textsql/model"
)

// pets returns a small database and its schema.
func pets(t testing.TB) (engine.Database, *dataset.Schema) {
	t.Helper()
	database, err := engine.BuildSQLite(t.Context(), `
		CREATE TABLE pet (id INTEGER PRIMARY KEY, name TEXT, age INT, owner_id INT);
		CREATE TABLE owner (id INTEGER PRIMARY KEY, name TEXT, city TEXT, "post code" TEXT);
		CREATE TABLE visit (pet_id INT, day TEXT, größe REAL, "order" INT)`)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { database.Close() })
	schema, err := database.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return database, schema
}

// firstRefusal returns the shortest beginning of text that a language refuses, or "" if it allows all and may then stop.
func firstRefusal(language model.Language, text string) string {
	for end := 1; end <= len(text); end++ {
		if ending, allowed := language.Finish(text[:end], false); !allowed || end == len(text) && ending.Text != "" {
			return text[:end]
		}
	}
	return ""
}

func TestValidQueriesPassByteByByte(t *testing.T) {
	_, schema := pets(t)
	for _, c := range testcases.Read(t, "testdata/valid.sql") {
		if refused := firstRefusal(Answer{NewQuery(schema, c.From)}, c.Input); refused != "" {
			t.Errorf("%s: refused %q", c.Place, refused)
		}
	}
}

func TestEndings(t *testing.T) {
	_, schema := pets(t)
	for _, c := range testcases.Read(t, "testdata/endings.sql") {
		ending, allowed := NewQuery(schema, c.From).Finish(c.Input, false)
		got := c.Input + ending.Text
		if !allowed {
			got = "refused"
		} else if ending.FarFetched {
			got = "far-fetched"
		}
		if got != c.Want {
			t.Errorf("%s: got %s (%q), want %s", c.Place, got, ending.Text, c.Want)
		}
	}
}

func TestAReplyMayBeCutOffOnlyBeforeItsQuery(t *testing.T) {
	_, schema := pets(t)
	for text, want := range map[string]bool{"Let me think": true, "<think>SELECT 1;": true, "SELECT name FROM pet;": false, "```sql\nSELECT 1\n```\nIt": false} {
		if ending, _ := (Reply{NewQuery(schema, dataset.SQLite)}).Finish(text, false); ending.Free != want {
			t.Errorf("%q: Free is %v", text, ending.Free)
		}
	}
}

func TestSlipsAreMended(t *testing.T) {
	_, schema := pets(t)
	for _, c := range testcases.Read(t, "testdata/mended.sql") {
		for _, opening := range []string{"", "Here:\n```sql\n"} {
			text, whole := strings.CutSuffix(opening+c.Input, "$")
			for _, edit := range (Reply{NewQuery(schema, c.From)}).Mend(text, whole) {
				text = edit.Apply(text)
			}
			if want := opening + strings.TrimSuffix(c.Want, "$"); text != want {
				t.Errorf("%s: got %s", c.Place, text)
			}
		}
	}
}

func TestCorrectionsStayWithinTheTextAndLetItGoOn(t *testing.T) {
	_, schema := pets(t)
	random := rand.New(rand.NewPCG(1, 2))
	name := regexp.MustCompile(`\b(?:id|name|age|city|day|pet|owner|visit|T1|T2)\b`)
	others := strings.Fields(`id name age city day größe "order" pet_age homeCity pet owner visit T1 T2`)
	slip := func(word string) string {
		if random.IntN(3) > 0 {
			return word
		}
		return others[random.IntN(len(others))]
	}
	mended := 0
	for _, c := range slices.Concat(testcases.Read(t, "testdata/valid.sql"), testcases.Read(t, "testdata/mended.sql")) {
		for _, language := range []Answer{{NewQuery(schema, c.From)}, {NewShortQuery(schema, c.From)}} {
			for range 12 {
				slipped := name.ReplaceAllStringFunc(strings.TrimSuffix(c.Input, "$"), slip)
				text := slipped[:min(len(slipped), 7+random.IntN(2*len(slipped)))]
				edits := language.Mend(text, random.IntN(2) == 0)
				for _, edit := range edits {
					if edit.Start > edit.End || edit.End > len(text) {
						t.Fatalf("%q: the edit %v lies outside it", text, edit)
					}
					text = edit.Apply(text)
					mended++
				}
				if _, allowed := language.Finish(text, false); edits != nil && !allowed {
					t.Errorf("%q was mended to %q, which is refused", slipped, text)
				}
			}
		}
	}
	if mended < 100 {
		t.Errorf("only %d edits were tried", mended)
	}
}

func TestInShortSQLAColumnGoesToATableThatHasIt(t *testing.T) {
	_, schema := pets(t)
	for text, want := range map[string]string{
		"SELECT pet.cit":                      "SELECT owner.cit",
		"SELECT owner.city WHERE visit.name ": "SELECT owner.city WHERE owner.name ",
		"SELECT pet.colour":                   "SELECT pet.colour",
	} {
		for _, edit := range (Answer{NewShortQuery(schema, dataset.SQLite)}).Mend(text, false) {
			text = edit.Apply(text)
		}
		if text != want {
			t.Errorf("got %q, want %q", text, want)
		}
	}
}

func TestTablesOfOtherSchemas(t *testing.T) {
	schema := &dataset.Schema{Server: dataset.Postgres, SearchPath: []string{"public"}, Tables: []dataset.Table{
		{Name: "Customer", Columns: []dataset.Column{{Name: "Name"}}},
		{Schema: "sales", Name: "orders", Columns: []dataset.Column{{Name: "total"}}},
	}}
	query := NewQuery(schema, dataset.Postgres)
	if refused := firstRefusal(query, `SELECT sales.orders.total, c."Name" FROM sales.orders, public."Customer" c`); refused != "" {
		t.Errorf("refused %q", refused)
	}
	for beginning, want := range map[string]string{"SELECT tot": "al FROM sales.orders", `SELECT "Na`: `me" FROM "Customer"`} {
		if ending, _ := query.Finish(beginning, true); ending.Text != want {
			t.Errorf("%s ends with %q, want %q", beginning, ending.Text, want)
		}
	}
}

func FuzzFinish(f *testing.F) {
	_, schema := pets(f)
	queries := map[string]*Query{}
	for _, c := range testcases.Read(f, "testdata/valid.sql") {
		f.Add(c.Input[:len(c.Input)*2/3], string(c.From))
		queries[string(c.From)] = NewQuery(schema, c.From)
	}
	f.Fuzz(func(t *testing.T, text, dialect string) {
		query := cmp.Or(queries[dialect], queries[string(dataset.SQLite)])
		if ending, allowed := query.Finish(text, false); allowed && !query.Accepts(text+ending.Text) {
			t.Errorf("%q is no query with its ending %q", text, ending.Text)
		}
	})
}

func TestOnlyTheQueriesOfAReplyAreGoverned(t *testing.T) {
	_, schema := pets(t)
	query := NewQuery(schema, dataset.SQLite)
	// A bar follows the first byte that is refused.
	for language, texts := range map[model.Language][]string{
		Reply{query}: {
			"I cannot tell.",
			"Select the colour. With that, SELECT colour will do.",
			"<think>\nSELECT colour FROM pets;\n```sql\nSELECT nothing;\n```</think>\n```sql\nSELECT name FROM pet\n```\nThat's all.",
			"<think>Hm.</think>SELECT name FROM pets|",
			"Here:\n```sql\n-- names\nselect name from pets|",
			"Here:\nSELECT name FROM pets|",
			"```sql\nSELECT colour FROM pet;|",
			"```sql\nSELECT colour FROM pet\n```|",
			"```sql\nSELECT ';```' FROM pet;\n```",
			"```\nSELECT name FROM pet\n```\nSELECT picks the columns; FROM the table.\n```sql\nSELECT name FROM pets|",
			"SELECT name\n\nFROM pet\n\nThis lists the pets' names.",
			"<answer>SELECT name FROM pet</answer>",
			"```python\nquery = select(Pet.colour)\nSELECT nothing;\n```",
		},
		Answer{query}: {"```sql\nSELECT name FROM pet;\n```", " SELECT name FROM pet", "H|", "SELECT name FROM pet; S|"},
	} {
		for _, marked := range texts {
			text, _, isRefused := strings.Cut(marked, "|")
			if refused := firstRefusal(language, text); isRefused && refused != text || !isRefused && refused != "" {
				t.Errorf("%q: refused %q", marked, refused)
			}
		}
	}
}
