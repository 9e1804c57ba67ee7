package schemaless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/options"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/train"
)

// TrainOptions say how a T5 is tuned to write one database's SQL from the question alone. Start from Preset.
type TrainOptions struct {
	train.Options
	// Preset names what the other fields started from.
	Preset string `option:"preset" help:"the settings that other flags change: default or paper"`
	// Compact writes short targets: see docs/schemaless.md. Without it only case and operators change.
	Compact bool `option:"compact"`
	// ShortSQL is on, off or, like "", auto. It applies to the compact notation.
	ShortSQL string `option:"short-sql" help:"leave out the joins that follow from the keys: on, off or auto (default auto)"`
	// Revision is 0 for the paper's preset and for a run that began before short SQL, hints and rewording. It then has none of them by default.
	Revision int `option:"revision"`
	// Augment also repeats the examples with rare columns.
	Augment bool `option:"augment" help:"swap values and conditions between examples"`
	// FullVocabulary trains the embedding and output layer, and scores every token at every step.
	FullVocabulary bool    `option:"full-vocabulary"`
	Dropout        float64 `option:"dropout" help:"the <share> of activations that is dropped"`
	// Validation counts distinct queries, each with all its wordings.
	Validation float64 `option:"validation" help:"the <share> of the queries that is held out and scored"`
	NoEvidence bool    `option:"no-evidence" help:"leave each example's evidence out of the input"`
}

// Preset returns the options named "default" or "paper".
func Preset(name string) (TrainOptions, error) {
	switch name {
	case "default":
		return TrainOptions{
			Options: train.Options{
				Model: "google/flan-t5-small", Epochs: 3, BatchSize: 8,
				LearningRate: 7e-4, Schedule: "linear", Warmup: 0.05, Beta2: 0.99, Clip: 1, LoRAAlpha: 32,
			},
			Preset: name, Revision: 1, Compact: true, Augment: true, Validation: 0.1,
		}, nil
	case "paper":
		// Table 4, and for the rest the defaults of transformers' trainer.
		return TrainOptions{
			Options: train.Options{
				Model: "google/flan-t5-base", Epochs: 5, BatchSize: 1,
				LearningRate: 5e-5, Schedule: "linear", Clip: 1, LoRAAlpha: 32, Hardware: torch.Options{DType: "fp32"},
			},
			Preset: name, FullVocabulary: true, Dropout: 0.1, Validation: 0.1,
		}, nil
	}
	return TrainOptions{}, options.Mistakef("unknown preset %q: use default or paper", name)
}

// Check reports an option that is out of range.
func (o TrainOptions) Check() error {
	if !(o.Dropout >= 0 && o.Dropout < 1 && o.Validation >= 0 && o.Validation < 1) {
		return options.Mistakef("the dropout and the validation share lie from 0 to below 1")
	}
	if !slices.Contains([]string{"", "auto", "on", "off"}, o.ShortSQL) {
		return options.Mistakef("--short-sql is auto, on or off, not %q", o.ShortSQL)
	}
	return o.Options.Check()
}

// Train tunes a T5 on the examples of one database.
func Train(ctx context.Context, source *ingest.Source, options TrainOptions) (train.Result, error) {
	if err := options.Check(); err != nil {
		return train.Result{}, err
	}
	placement, err := options.Prepare()
	if err != nil {
		return train.Result{}, err
	}
	if began := options.Began(); began != nil && began["revision"] != strconv.Itoa(options.Revision) {
		options.Revision = 0
	}
	task, repository, err := newTask(ctx, source, options)
	if err != nil {
		return train.Result{}, err
	}
	if location := source.Locate(task.corpus.Schema.ID); !location.Missing {
		if task.database, err = source.OpenDatabase(ctx, task.corpus.Schema.ID); err != nil {
			return train.Result{}, err
		}
		defer task.database.Close()
		if err := task.corpus.UseDatabase(ctx, task.database); err != nil {
			return train.Result{}, err
		}
	}
	network, err := model.Load(ctx, repository, placement, model.NewT5)
	if err != nil {
		return train.Result{}, err
	}
	defer network.Close()
	network.DropoutRate = options.Dropout
	if err := options.MakeTrainable(network.Weights); err != nil {
		return train.Result{}, err
	}
	if !options.FullVocabulary {
		if err := network.FixVocabulary(); err != nil {
			return train.Result{}, err
		}
	}
	task.model.Network = network
	return train.Fit(ctx, task, options.Options)
}

// WritePairs writes what Train would train on, before augmentation, as CSV. It needs no tensor runtime.
func WritePairs(ctx context.Context, output io.Writer, source *ingest.Source, options TrainOptions) error {
	task, _, err := newTask(ctx, source, options)
	if err != nil {
		return err
	}
	return task.corpus.WriteCSV(output)
}

// ExportPairs is WritePairs to a file, which must be none of the source's.
func ExportPairs(ctx context.Context, path string, source *ingest.Source, options TrainOptions) error {
	options.Out = path
	if err := cmp.Or(options.Check(), source.CheckOutput(path)); err != nil {
		return err
	}
	return atomicfile.Write(path, func(output io.Writer) error { return WritePairs(ctx, output, source, options) })
}

type trainingTask struct {
	options  TrainOptions
	source   *ingest.Source
	corpus   *corpus
	model    *tunedModel
	database engine.Database // nil where there is only a schema
	// pairs holds an index into the corpus for each example of an epoch.
	pairs   []int
	heldOut []dataset.Example

	// The batch of the update numbered step.
	step            int
	inputs, targets map[int][]int32
	targetTokens    int
	vocabulary      []int32 // Of the whole update, so that its loss does not depend on how it is split.
}

// leastEpoch is the fewest varied pairs in an epoch, so that the defaults suit a few dozen examples too.
const leastEpoch = 1000

func newTask(ctx context.Context, source *ingest.Source, options TrainOptions) (*trainingTask, *hub.Repository, error) {
	task := &trainingTask{options: options, source: source, step: -1}
	examples, schema, err := task.split(ctx)
	if err != nil {
		return nil, nil, err
	}
	repository, err := hub.Open(ctx, options.Model)
	if err != nil {
		return nil, nil, err
	}
	words, err := tokenizer.Load(ctx, repository)
	if err != nil {
		return nil, nil, err
	}
	choices := notation{Dialect: source.Dialect, Schema: schema, Compact: options.Compact, Hints: options.Revision > 0}
	choices.Short = options.ShortSQL == "on" || options.ShortSQL != "off" && options.Revision > 0 && suitsShortSQL(examples, schema, source.Dialect)
	task.corpus, err = prepareCorpus(examples, choices, words)
	if err != nil {
		return nil, nil, err
	}
	task.corpus.departs = options.Revision > 0
	task.report()
	// Validation gets a codec of its own, so that what it reads from the database never changes augmentation.
	task.model = &tunedModel{codec: newCodec(task.corpus.notation, words), answerBounds: task.corpus.Bounds(!options.FullVocabulary)}
	for index := range task.corpus.Size() {
		task.pairs = append(task.pairs, index)
	}
	if options.Augment {
		balanced := task.corpus.Balanced()
		task.pairs = slices.Repeat(balanced, (leastEpoch+len(balanced)-1)/len(balanced))
	}
	return task, repository, nil
}

// split sets the held-out examples aside and returns the others. It goes by the
// query, so that no other wording of a held-out question is trained on.
func (t *trainingTask) split(ctx context.Context) ([]dataset.Example, *dataset.Schema, error) {
	selection, err := t.source.Load()
	if err != nil {
		return nil, nil, err
	} else if len(selection.Examples) == 0 {
		return nil, nil, errors.New("there are no examples to train on")
	}
	id := selection.Examples[0].DatabaseID
	var examples []dataset.Example
	for _, example := range selection.Examples {
		if example.DatabaseID != id {
			return nil, nil, fmt.Errorf("a schema-less model learns one database, and the examples name %s and %s: choose one with --only-db", id, example.DatabaseID)
		}
		if t.options.NoEvidence {
			example.Evidence = ""
		}
		hash := fnv.New64a()
		hash.Write([]byte(example.SQL))
		if rand.New(rand.NewPCG(uint64(t.options.Seed), hash.Sum64())).Float64() < t.options.Validation {
			t.heldOut = append(t.heldOut, example)
		} else {
			examples = append(examples, example)
		}
	}
	schema, err := t.source.Schema(ctx, id)
	return examples, schema, err
}

func (t *trainingTask) report() {
	output := t.options.Progress
	if output == nil {
		return
	}
	for _, warning := range t.source.Warnings() {
		fmt.Fprintln(output, "warning:", warning)
	}
	leftOut := 0
	for _, problem := range t.corpus.Problems {
		fate := "cannot be reproduced"
		if problem.LeftOut {
			fate = "is left out"
			leftOut++
		}
		fmt.Fprintf(output, "warning: example %d %s: %s\n", problem.Index, fate, problem.Cause)
	}
	fmt.Fprintf(output, "%d pairs to train on; %d duplicates removed, %d left out, %d held out for validation\n",
		t.corpus.Size(), t.corpus.Duplicates, leftOut, len(t.heldOut))
}

func (t *trainingTask) Describe() train.Description {
	lengths := make([]int, len(t.pairs))
	for i, index := range t.pairs {
		pair := t.corpus.Pair(index)
		lengths[i] = len(t.corpus.Tokens(pair.Input)) + len(t.corpus.Tokens(pair.Target))
	}
	return train.Description{Method: "schemaless", Sources: []*ingest.Source{t.source}, Weights: t.model.Network.Weights, Lengths: lengths, Settings: &t.options}
}

// Loss is the mean over all target tokens of the update.
func (t *trainingTask) Loss(u *train.Update, examples []int) (*torch.Tensor, train.Metrics) {
	if t.step != u.Step {
		t.drawBatch(u)
	}
	var inputs, targets [][]int32
	for _, example := range examples {
		inputs = append(inputs, t.inputs[example])
		targets = append(targets, t.targets[example])
	}
	return t.model.Network.Loss(inputs, targets, t.vocabulary).Div(t.targetTokens), nil
}

// drawBatch varies and tokenizes all pairs of an update.
func (t *trainingTask) drawBatch(u *train.Update) {
	t.step = u.Step
	t.inputs, t.targets = map[int][]int32{}, map[int][]int32{}
	t.targetTokens = 0
	t.vocabulary = slices.Clone(t.model.Vocabulary)
	for _, example := range u.Examples {
		pair := t.corpus.Pair(t.pairs[example])
		if t.options.Augment {
			pair = t.corpus.Varied(t.pairs[example], u.Random(example))
		}
		t.inputs[example] = t.corpus.Tokens(pair.Input)
		t.targets[example] = t.corpus.Tokens(pair.Target)
		t.targetTokens += len(t.targets[example])
		if t.vocabulary != nil {
			t.vocabulary = append(t.vocabulary, t.inputs[example]...)
			t.vocabulary = append(t.vocabulary, t.targets[example]...)
		}
	}
}

func (t *trainingTask) Validate(ctx context.Context) (train.Metrics, error) {
	if len(t.heldOut) == 0 {
		return nil, nil
	}
	var questions []string
	for _, example := range t.heldOut {
		questions = append(questions, questionOf(example))
	}
	answers, err := t.model.Answer(ctx, t.database, questions, 1, 0)
	if err != nil {
		return nil, err
	}
	metrics := train.Metrics{"lfa": 0, "lfa_without_recovery": 0}
	for i, answer := range answers {
		gold := t.corpus.expanded(t.corpus.abridged(t.heldOut[i].SQL))
		for name, sql := range map[string]string{"lfa": answer.SQL, "lfa_without_recovery": answer.WithoutRecovery} {
			if evaluate.SameLogicalForm(gold, sql, t.corpus.Dialect) {
				metrics[name] += 1 / float64(len(answers))
			}
		}
	}
	return metrics, nil
}

func (t *trainingTask) Save(ctx context.Context, folder string) error {
	save := t.model.Network.Save
	if t.options.LoRARank > 0 {
		save = t.model.Network.SaveAdapter
	}
	return errors.Join(t.model.SaveSettings(ctx, folder), save(folder))
}
