package ingest_test

import (
	"context"
	"fmt"
	"log"

	"textsql/ingest"
)

func Example() {
	ctx := context.Background()
	source, err := ingest.Open(ctx, "testdata/library/questions.csv", ingest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()
	for example, err := range source.Examples() {
		if err != nil {
			log.Fatal(err)
		}
		schema, err := source.Schema(ctx, example.DatabaseID)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %q on the table %s\n", example.Question, example.Golds(), schema.Tables[0].Name)
	}
	// Output:
	// How many books are there? ["SELECT count(*) FROM book"] on the table book
	// Which books are there? ["SELECT title FROM book" "SELECT id FROM book"] on the table book
}

func ExampleExtractSQL() {
	fmt.Println(ingest.ExtractSQL("<think>Count them.</think>\nTry this:\n```sql\nSELECT count(*) FROM book\n```"))
	// Output: SELECT count(*) FROM book
}
