package orm_test

import (
	"fmt"

	"textsql/dataset"
	"textsql/orm"
	"textsql/sqlparse"
)

func Example() {
	model := orm.NewModel(&dataset.Schema{Tables: []dataset.Table{
		{Name: "book", Columns: []dataset.Column{{Name: "title", Type: "TEXT"}, {Name: "pages", Type: "INTEGER"}}},
	}})

	code, _ := model.FromSQL("SELECT title FROM book ORDER BY pages DESC LIMIT 3", dataset.SQLite)
	fmt.Println(code)

	compiled, _ := model.Compile("stmt = select(func.sum(book.pages) / func.count())")
	fmt.Println(sqlparse.Print(compiled.Query, dataset.SQLite))

	_, err := model.Compile("stmt = select(book.Title)")
	fmt.Println(err)
	// Output:
	// stmt = select(book.title).order_by(book.pages.desc()).limit(3)
	// SELECT CAST(SUM(book.pages) AS REAL) / COUNT(*) FROM book
	// line 1, column 20: class book has no column 'Title'; did you mean title?
}
