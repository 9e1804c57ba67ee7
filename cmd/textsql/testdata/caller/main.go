// A program in another module: it answers with a model of its own, and scores the answers.
package main

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"textsql/evaluate"
	"textsql/ingest"
	"textsql/ingest/sample"
	"textsql/methods/prompted"
	"textsql/model/llm"
	"textsql/predict"
)

// A fixedModel gives every question the same reply.
type fixedModel struct {
	reply string
	asked atomic.Int32
}

func (m *fixedModel) Complete(context.Context, llm.Request) (llm.Reply, error) {
	m.asked.Add(1)
	return llm.Reply{Text: m.reply}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	questions := must(sample.Write(ctx, "sample")).Questions
	selection := ingest.Options{Limit: 3}

	model := &fixedModel{reply: "stmt = select(func.count()).select_from(book)"}
	method := prompted.DefaultOptions()
	method.Model = model
	options := predict.Options{Method: "dialect", Dataset: selection}
	options.Out = "answers.jsonl"
	must(predict.Dataset(ctx, questions, method, options))
	fmt.Println("the model was asked", model.asked.Load(), "times")

	source := must(ingest.Open(ctx, questions, selection))
	defer source.Close()
	run := must(evaluate.EvaluateFiles(ctx, source, []string{options.Out}, evaluate.Options{}))
	for _, record := range run.Systems[0].Records {
		fmt.Print(record.Verdict, " ")
	}
}
