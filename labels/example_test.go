package labels_test

import (
	"fmt"
	"log"

	"textsql/dataset"
	"textsql/labels"
)

func ExampleBuilder_Row() {
	schema := &dataset.Schema{Tables: []dataset.Table{{Name: "pet", Columns: []dataset.Column{{Name: "name", Type: "text"}, {Name: "age", Type: "int"}}}}}
	builder, err := labels.NewBuilder(labels.Options{})
	if err != nil {
		log.Fatal(err)
	}
	row, err := builder.Row(dataset.Example{Question: "How old is the oldest pet?", SQL: "SELECT max(age) FROM pet"}, schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(row.Items, row.Labels)
	// Output: [pet.name pet.age pet] [0 1 0]
}
