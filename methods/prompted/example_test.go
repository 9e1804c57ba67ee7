package prompted_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"textsql/ingest/sample"
	"textsql/methods/prompted"
	"textsql/model/llm"
	"textsql/predict"
)

// countingModel is a predict.LanguageModel that knows one answer.
type countingModel struct{}

func (countingModel) Complete(context.Context, llm.Request) (llm.Reply, error) {
	return llm.Reply{Text: "stmt = select(func.count()).select_from(book)"}, nil
}

func Example_ownModel() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder)
	paths, err := sample.Write(ctx, folder)
	if err != nil {
		log.Panic(err)
	}

	method := prompted.DefaultOptions()
	method.Model = countingModel{}
	options := predict.Options{Method: "dialect"}
	options.Dataset.Limit = 1
	options.Out = filepath.Join(folder, "answers.jsonl")
	result, err := predict.Dataset(ctx, paths.Questions, method, options)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Answers[0].SQL)
	// Output: SELECT COUNT(*) FROM book
}
