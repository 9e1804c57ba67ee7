package predict_test

import (
	"context"
	"fmt"
	"log"

	"textsql/dataset"
	"textsql/predict"
)

func ExampleAsk() {
	request := predict.Request{
		Example: dataset.Example{Question: "What are the names of the pets?"},
		Schema:  &dataset.Schema{Tables: []dataset.Table{{Name: "pet", Columns: []dataset.Column{{Name: "name"}, {Name: "age"}}}}},
	}
	answers, err := predict.Ask(context.Background(), predict.Lexical{}, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answers[0].LinkScores)
	// Output: map[pet:0.125 pet.age:0.04 pet.name:1]
}
