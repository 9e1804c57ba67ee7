package experiment_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"textsql/experiment"
	"textsql/ingest/sample"
)

// installed runs the steps with the textsql on the path, which checks their flags as they start.
type installed struct{}

func (installed) Check(experiment.Command) (experiment.Marks, error) {
	return experiment.Marks{Inputs: []string{"model", "pool"}}, nil
}

func (installed) Run(ctx context.Context, folder string, command experiment.Command, stdout, stderr io.Writer) error {
	process := exec.CommandContext(ctx, "textsql", command.Line()...)
	process.Dir = folder
	process.Stdout = stdout
	process.Stderr = stderr
	return process.Run()
}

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
	plan, err := experiment.NewPlan(ctx, folder+"/linking.yaml", installed{}, experiment.Options{Out: folder + "/out"})
	if err != nil {
		log.Fatal(err)
	}
	// plan.Run would now carry it out.
	var shown strings.Builder
	if err := plan.Write(&shown, false); err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile(`Cells.* done`).FindString(shown.String()))
	// Output: Cells: 1. Steps: 2 to run, 0 done
}
