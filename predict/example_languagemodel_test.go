package predict_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"textsql/dataset"
	"textsql/predict"
)

func ExampleOpenLanguageModel() {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(out, `{"choices": [{"message": {"content": "SELECT name FROM pet"}, "finish_reason": "stop"}]}`)
	}))
	defer server.Close()

	ctx, options := context.Background(), predict.LanguageModelOptions{Model: "mine"}
	options.Server.URL = server.URL
	model, err := predict.OpenLanguageModel(ctx, options)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	method, err := predict.NewPrompted(model, nil, nil, predict.DefaultPromptOptions(predict.DirectStyle))
	if err != nil {
		log.Fatal(err)
	}
	defer method.Close()
	answers, err := predict.Ask(ctx, method, predict.Request{
		Example: dataset.Example{Question: "What are the names of the pets?"},
		Schema:  &dataset.Schema{Tables: []dataset.Table{{Name: "pet", Columns: []dataset.Column{{Name: "name"}}}}},
		Dialect: dataset.SQLite, GoldDialect: dataset.SQLite,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answers[0].SQL)
	// Output: SELECT name FROM pet
}
