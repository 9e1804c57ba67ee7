package experiment_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"textsql/cmd/textsql/internal/cli"
	"textsql/experiment"
	"textsql/ingest/sample"
)

func ExampleNewPlan() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "experiment")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if _, err := sample.Write(ctx, folder); err != nil {
		log.Fatal(err)
	}
	const file = `
datasets: {sample: questions.jsonl}
systems: [{name: name matching, predict: {method: lexical}}]
tables: [{metrics: [roc_auc, pr_auc]}]
`
	if err := os.WriteFile(folder+"/linking.yaml", []byte(file), 0o666); err != nil {
		log.Fatal(err)
	}
	for range 2 {
		plan, err := experiment.NewPlan(ctx, folder+"/linking.yaml", cli.Tool{}, experiment.Options{Out: folder + "/out"})
		if err != nil {
			log.Fatal(err)
		}
		result, err := plan.Run(ctx, io.Discard)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Ran, "steps,", len(result.Problems), "problems")
	}
	// Output:
	// 3 steps, 0 problems
	// 0 steps, 0 problems
}
