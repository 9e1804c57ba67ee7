package engine_test

import (
	"context"
	"fmt"
	"log"

	"textsql/engine"
)

func Example() {
	ctx := context.Background()
	database, err := engine.BuildSQLite(ctx, "CREATE TABLE box(value); INSERT INTO box VALUES (4), (6)")
	if err != nil {
		log.Fatal(err)
	}
	defer database.Close()

	result, err := database.Query(ctx, "SELECT avg(value) AS mean FROM box", engine.Limits{})
	fmt.Println(result.Columns, result.Rows, err)
	_, err = database.Query(ctx, "DROP TABLE box", engine.Limits{})
	fmt.Println(err)
	// Output:
	// [mean] [[5]] <nil>
	// refused: not a read-only query
}
