package short_test

import (
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/testcases"
	"textsql/sqlparse"
	"textsql/sqlparse/short"
)

func table(name, columns string, keys ...dataset.ForeignKey) dataset.Table {
	made := dataset.Table{Name: name, ForeignKeys: keys}
	for column := range strings.FieldsSeq(columns) {
		made.Columns = append(made.Columns, dataset.Column{Name: column})
	}
	made.PrimaryKey = []string{made.Columns[0].Name}
	return made
}

func refers(column, parent string) dataset.ForeignKey {
	return dataset.ForeignKey{Columns: []string{column}, Parent: parent, ParentColumns: []string{"id"}}
}

var shop = &dataset.Schema{Tables: []dataset.Table{
	table("Author", "id Name born"),
	table("book", "id title price author_id", refers("author_id", "Author")),
	table("shop", "id city"),
	table("sale", "id book_id shop_id", refers("book_id", "book")),
	table("delivery", "id source target weight", refers("source", "shop"), refers("target", "shop")),
	table("note", "id text about"),
}}

func TestCases(t *testing.T) {
	form := short.New(shop, dataset.SQLite)
	for path, change := range map[string]func(string) string{"testdata/abridge.txt": form.Abridge, "testdata/expand.txt": form.Expand} {
		for _, c := range testcases.Read(t, path) {
			if got := change(c.Input); got != c.Want {
				t.Errorf("%s: got %s", c.Place, got)
			}
		}
	}
}

func TestKeysAreLearnedFromQueries(t *testing.T) {
	const usual, rare = "SELECT text, title FROM note JOIN book ON note.about = book.id", "SELECT text, title FROM note JOIN book ON note.id = book.id"
	var queries []*sqlparse.Query
	for _, sql := range []string{rare, usual, usual} {
		query, err := sqlparse.ParseResolved(sql, shop, dataset.SQLite)
		if err != nil {
			t.Fatal(err)
		}
		queries = append(queries, query)
	}
	form := short.New(short.WithJoins(shop, dataset.SQLite, queries), dataset.SQLite)
	if got := form.Abridge(usual); got != "SELECT note.text, book.title" {
		t.Errorf("the usual join became %s", got)
	}
	if got := form.Abridge(rare); !strings.Contains(got, "ON note.id = book.id") {
		t.Errorf("the rare join became %s", got)
	}
	if shop.Table("note").ForeignKeys != nil {
		t.Error("the given schema was changed")
	}
}
