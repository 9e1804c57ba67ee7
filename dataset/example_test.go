package dataset_test

import (
	"fmt"

	"textsql/dataset"
)

func ExampleParseDialect() {
	dialect, err := dataset.ParseDialect("postgresql")
	fmt.Println(dialect, dialect.Title(), err)
	// Output: postgres PostgreSQL <nil>
}
