package orm_test

import (
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/orm"
)

func TestClasses(t *testing.T) {
	_, model := shop(t)
	classes := model.Classes(orm.ClassOptions{})
	for _, want := range []string{
		"class select_(Base):\n    __tablename__ = 'select'\n    __mapper_args__ = {'primary_key': ['a_b_2']}",
		"a_b: Mapped[Optional[int]] = mapped_column('a_b')\n",
		"a_b_2: Mapped[Optional[int]] = mapped_column('a b')\n",
		"a_b_3: Mapped[Optional[int]] = mapped_column('a-b')\n",
		"class_: Mapped[Optional[str]] = mapped_column('class')\n",
		"name: Mapped[str] = mapped_column('name')\n",
		"book_id: Mapped[int] = mapped_column('book_id', ForeignKey('book.id'), primary_key=True)\n    shop: Mapped[str] = mapped_column('shop', primary_key=True)\n",
		"author_id: Mapped[Optional[int]] = mapped_column('author_id', ForeignKey('author.id'))\n",
		"__table_args__ = (ForeignKeyConstraint(['book_id', 'shop'], ['sale.book_id', 'sale.shop']),)\n",
	} {
		if !strings.Contains(classes, want) {
			t.Errorf("the classes lack %q:\n%s", want, classes)
		}
	}
}

func TestAwkwardSchemaLoadsInSQLAlchemy(t *testing.T) {
	names := []string{"_", "__", "None", "int", "Mapped", "Base", "func", "registry", "ﬁ", "fi", "名前", "年齢", "a.b", `q"'\`, "line\nbreak", "%", "_sa_x", "__init__"}
	schema := &dataset.Schema{}
	for _, name := range names {
		table := dataset.Table{Name: name, ForeignKeys: []dataset.ForeignKey{
			{Columns: []string{"fi"}, Parent: "absent", ParentColumns: []string{"x"}},
			{Columns: []string{"fi"}, Parent: "a.b", ParentColumns: []string{"fi"}},
			{Columns: []string{"FI"}, Parent: "BASE", ParentColumns: []string{"INT"}},
		}}
		for _, column := range names {
			table.Columns = append(table.Columns, dataset.Column{
				Name: column, Description: "one\rraise SystemExit\n\x00two", Examples: []dataset.Value{"it's\n\xff", []byte{1}, 1.0, int64(2)},
			})
		}
		schema.Tables = append(schema.Tables, table)
	}
	model := orm.NewModel(schema)
	const comment = `  # one raise SystemExit two; e.g. "it's\n\xff", 1.0` + "\n"
	if classes := model.Classes(orm.ClassOptions{Examples: 2, Descriptions: true}); !strings.Contains(classes, comment) {
		t.Errorf("the classes lack %q:\n%.1000s", comment, classes)
	}
	var snippets []snippet
	for _, name := range names {
		sql := fmt.Sprintf(`SELECT * FROM "%s"`, strings.ReplaceAll(name, `"`, `""`))
		snippets = append(snippets, snippet{Database: "awkward", Code: must(model.FromSQL(sql, dataset.SQLite))})
	}
	for i, verdict := range sqlalchemy(t, map[string]*orm.Model{"awkward": model}, snippets) {
		if verdict.Error != "" {
			t.Errorf("%s\n%s", snippets[i].Code, verdict.Error)
		}
	}
}
