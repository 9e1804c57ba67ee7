package cli

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/provenance"
	"textsql/predict"
)

func init() { commands = append(commands, predictCommand) }

// answerFlags are the flags that predict and ask share.
type answerFlags struct {
	method methodFlags
	prompt promptFlags
	limits engine.Limits
}

// register comes after a command's own flags, which take precedence over any method's.
func (f *answerFlags) register(command *cobra.Command) {
	f.prompt.register(command)
	registerTimeout(command.Flags(), &f.limits.Timeout)
	f.method.register(command)
}

func (f *answerFlags) requestOptions() predict.RequestOptions {
	return predict.RequestOptions{NoEvidence: f.prompt.noEvidence, Descriptions: f.prompt.descriptions, Limits: f.limits}
}

type predictFlags struct {
	answerFlags
	dataset datasetFlags
	out     string
	engine  string
	restart bool
}

func predictCommand() *cobra.Command {
	var f predictFlags
	command := &cobra.Command{
		Use:   "predict DATASET --method M --out FILE",
		Short: "Answer a data set's questions",
		Long: `Answer a data set's questions, and write the predictions as JSON Lines.
A run that was stopped resumes when the same command is run again.`,
		Example: `  textsql predict spider/dev.json --method lexical --out lexical.jsonl
  textsql predict spider/dev.json --method jolt --model runs/jolt --out jolt.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.dataset.options.QuestionsNeeded, f.dataset.options.GoldsOptional = true, true
	f.dataset.register(command)
	f.dataset.registerShard(command)
	command.Flags().StringVar(&f.out, "out", "", "the JSON Lines `file` to write")
	command.Flags().StringVar(&f.engine, "engine", "", "answer for the server at this `URL`, which holds the migrated databases")
	command.Flags().BoolVar(&f.restart, "restart", false, "discard an unfinished run instead of resuming it")
	f.register(command)
	return command
}

func (f *predictFlags) run(command *cobra.Command, arguments []string) error {
	ctx := command.Context()
	open, methodOptions, err := f.method.choose()
	if err != nil {
		return err
	} else if isStandardOutput(f.out) {
		return usageErrorf("--out is needed: a file, beside which a stopped run keeps its answers")
	}
	source, err := f.dataset.open(ctx, arguments[0])
	if err != nil {
		return err
	}
	defer source.Close()
	selection, err := source.Load()
	if err != nil {
		return err
	}
	options := f.requestOptions()
	if options.Server, err = connectEngine(ctx, f.engine); err != nil {
		return err
	} else if options.Server != nil {
		defer options.Server.Close()
	}
	requests, err := predict.Requests(ctx, source.Catalog, source.Dialect, selection.Examples, options)
	if err != nil {
		return fmt.Errorf("%s: %w", source.Path, err)
	}
	printWarnings(command, source.Warnings())
	job := f.job(command, source.Catalog, requests)
	job.source, job.selection = source, selection
	method, err := open(ctx, job)
	if err != nil {
		return err
	}
	defer method.Close()
	if job.done {
		return nil
	}
	record, err := predictProvenance(command, methodOptions, job)
	if err != nil {
		return err
	}
	var inputs []string
	for _, input := range record.Inputs {
		inputs = append(inputs, input.Path)
	}
	if err := source.CheckOutput(f.out, inputs...); err != nil {
		return err
	}
	result, err := predict.Run(ctx, method, requests, predict.RunOptions{Out: f.out, Provenance: record, Restart: f.restart, Progress: command.ErrOrStderr()})
	if err != nil {
		return err
	}
	printPredictSummary(command, f.out, result)
	return nil
}

func predictProvenance(command *cobra.Command, methodOptions map[string]string, job *methodJob) (record dataset.Provenance, err error) {
	options := newProvenance(command, 0).Options
	delete(options, "restart")
	maps.Copy(options, methodOptions)
	seed, _ := strconv.ParseInt(options["seed"], 10, 64) // 0 for a method that draws nothing
	record = provenance.New(command.Name(), options, seed)
	if record.Engines, err = predict.Engines(command.Context(), job.requests); err != nil {
		return record, err
	}
	record.Inputs, err = provenance.Hash(command.Context(), job.inputs...)
	return record, err
}

func printPredictSummary(command *cobra.Command, path string, result *predict.Result) {
	var failed, attempts, prompt, completion int
	var seconds float64
	for _, answer := range result.Answers {
		attempts, seconds = attempts+answer.Attempts, seconds+answer.Seconds
		prompt, completion = prompt+answer.PromptTokens, completion+answer.CompletionTokens
		if answer.Error != "" {
			failed++
		}
	}
	out := command.OutOrStdout()
	fmt.Fprintf(out, "Wrote %s\n  answers   %d\n  failed    %d\n", path, len(result.Answers), failed)
	if result.Resumed > 0 {
		fmt.Fprintf(out, "  resumed   %d\n", result.Resumed)
	}
	if prompt+completion > 0 {
		fmt.Fprintf(out, "  attempts  %d\n  tokens    %d prompt, %d completion\n  latency   %.2f s on average\n",
			attempts, prompt, completion, seconds/float64(len(result.Answers)))
	}
	if !strings.HasSuffix(path, ".jsonl") {
		printWarnings(command, []string{path + " holds JSON Lines; `textsql export` writes the other formats"})
	}
}
