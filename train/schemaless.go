package train

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"slices"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/methods/schemaless"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
)

// SchemalessOptions say how a T5 is tuned to write one database's SQL from the question alone.
type SchemalessOptions struct {
	Options `json:"-"`
	// Compact writes short targets: see docs/schemaless.md. Without it only case and operators change.
	Compact bool `json:"compact"`
	// Augment swaps values and conditions between examples, and repeats those with rare columns.
	Augment bool `json:"augment"`
	// FullVocabulary trains the embedding and output layer, and scores every token at every step.
	FullVocabulary bool    `json:"full_vocabulary"`
	Dropout        float64 `json:"dropout"`
	// Validation is the share of the distinct queries that is held out, with all their wordings.
	Validation float64 `json:"validation"`
	NoEvidence bool    `json:"no_evidence"`
}

// SchemalessPreset returns the options named "default" or "paper".
func SchemalessPreset(name string) (SchemalessOptions, error) {
	switch name {
	case "default":
		return SchemalessOptions{
			Options: Options{
				Model: "google/flan-t5-small", Epochs: 3, BatchSize: 8,
				LearningRate: 7e-4, Schedule: "linear", Warmup: 0.05, Beta2: 0.99, Clip: 1, LoRAAlpha: 32,
			},
			Compact: true, Augment: true, Validation: 0.1,
		}, nil
	case "paper":
		// Table 4, and for the rest the defaults of transformers' trainer.
		return SchemalessOptions{
			Options: Options{
				Model: "google/flan-t5-base", Epochs: 5, BatchSize: 1,
				LearningRate: 5e-5, Schedule: "linear", Clip: 1, LoRAAlpha: 32, Hardware: torch.Options{DType: "fp32"},
			},
			FullVocabulary: true, Dropout: 0.1, Validation: 0.1,
		}, nil
	}
	return SchemalessOptions{}, fmt.Errorf("unknown preset %q: use default or paper", name)
}

// Check reports an option that is out of range.
func (o SchemalessOptions) Check() error {
	if !(o.Dropout >= 0 && o.Dropout < 1 && o.Validation >= 0 && o.Validation < 1) {
		return errors.New("the dropout and the validation share lie from 0 to below 1")
	}
	return o.Options.Check()
}

// Schemaless tunes a T5 on the examples of one database.
func Schemaless(ctx context.Context, source *ingest.Source, options SchemalessOptions) (Result, error) {
	if err := options.Check(); err != nil {
		return Result{}, err
	}
	placement, err := options.prepare()
	if err != nil {
		return Result{}, err
	}
	task, repository, err := newSchemalessTask(ctx, source, options)
	if err != nil {
		return Result{}, err
	}
	if location := source.Locate(task.corpus.Schema.ID); !location.Missing {
		if task.database, err = source.OpenDatabase(ctx, task.corpus.Schema.ID); err != nil {
			return Result{}, err
		}
		defer task.database.Close()
		if err := task.corpus.UseDatabase(ctx, task.database); err != nil {
			return Result{}, err
		}
	}
	network, err := model.Load(ctx, repository, placement, model.NewT5)
	if err != nil {
		return Result{}, err
	}
	defer network.Close()
	network.DropoutRate = options.Dropout
	if err := options.makeTrainable(network.Weights); err != nil {
		return Result{}, err
	}
	if !options.FullVocabulary {
		if err := network.FixVocabulary(); err != nil {
			return Result{}, err
		}
	}
	task.model.Network = network
	return fit(ctx, task, options.Options)
}

// WriteSchemalessPairs writes what Schemaless would train on, before augmentation, as CSV. It needs no tensor runtime.
func WriteSchemalessPairs(ctx context.Context, output io.Writer, source *ingest.Source, options SchemalessOptions) error {
	task, _, err := newSchemalessTask(ctx, source, options)
	if err != nil {
		return err
	}
	return task.corpus.WriteCSV(output)
}

type schemalessTask struct {
	options  SchemalessOptions
	corpus   *schemaless.Corpus
	model    *schemaless.Model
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

func newSchemalessTask(ctx context.Context, source *ingest.Source, options SchemalessOptions) (*schemalessTask, *hub.Repository, error) {
	task := &schemalessTask{options: options, step: -1}
	examples, schema, err := task.split(ctx, source)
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
	task.corpus, err = schemaless.Prepare(examples, schemaless.Notation{Dialect: source.Dialect, Schema: schema, Compact: options.Compact}, words)
	if err != nil {
		return nil, nil, err
	}
	task.report()
	// Validation gets a codec of its own, so that what it reads from the database never changes augmentation.
	task.model = &schemaless.Model{Codec: schemaless.NewCodec(task.corpus.Notation, words), Bounds: task.corpus.Bounds(!options.FullVocabulary)}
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
func (t *schemalessTask) split(ctx context.Context, source *ingest.Source) ([]dataset.Example, *dataset.Schema, error) {
	selection, err := source.Load()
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
	schema, err := source.Schema(ctx, id)
	return examples, schema, err
}

func (t *schemalessTask) report() {
	output := t.options.Progress
	if output == nil {
		return
	}
	leftOut := 0
	for _, problem := range t.corpus.Problems {
		fate := "cannot be reproduced"
		if problem.LeftOut {
			fate, leftOut = "is left out", leftOut+1
		}
		fmt.Fprintf(output, "warning: example %d %s: %s\n", problem.Index, fate, problem.Cause)
	}
	fmt.Fprintf(output, "%d pairs to train on; %d duplicates removed, %d left out, %d held out for validation\n",
		t.corpus.Size(), t.corpus.Duplicates, leftOut, len(t.heldOut))
}

func (t *schemalessTask) describe() taskDescription {
	lengths := make([]int, len(t.pairs))
	for i, index := range t.pairs {
		pair := t.corpus.Pair(index)
		lengths[i] = len(t.corpus.Tokens(pair.Input)) + len(t.corpus.Tokens(pair.Target))
	}
	return taskDescription{weights: t.model.Network.Weights, lengths: lengths, settings: t.options}
}

// loss is the mean over all target tokens of the update.
func (t *schemalessTask) loss(u *update, examples []int) (*torch.Tensor, Metrics) {
	if t.step != u.step {
		t.step, t.inputs, t.targets, t.targetTokens = u.step, map[int][]int32{}, map[int][]int32{}, 0
		t.vocabulary = slices.Clone(t.model.Vocabulary)
		for _, example := range u.examples {
			pair := t.corpus.Pair(t.pairs[example])
			if t.options.Augment {
				pair = t.corpus.Varied(t.pairs[example], u.random(example))
			}
			t.inputs[example], t.targets[example] = t.corpus.Tokens(pair.Input), t.corpus.Tokens(pair.Target)
			t.targetTokens += len(t.targets[example])
			if t.vocabulary != nil {
				t.vocabulary = append(append(t.vocabulary, t.inputs[example]...), t.targets[example]...)
			}
		}
	}
	var inputs, targets [][]int32
	for _, example := range examples {
		inputs, targets = append(inputs, t.inputs[example]), append(targets, t.targets[example])
	}
	return t.model.Network.Loss(inputs, targets, t.vocabulary).Div(t.targetTokens), nil
}

func (t *schemalessTask) validate(ctx context.Context) (Metrics, error) {
	if len(t.heldOut) == 0 {
		return nil, nil
	}
	var questions []string
	for _, example := range t.heldOut {
		questions = append(questions, schemaless.Question(example))
	}
	answers, err := t.model.Answer(ctx, t.database, questions, 1, 0)
	if err != nil {
		return nil, err
	}
	metrics := Metrics{"lfa": 0, "lfa_without_recovery": 0}
	for i, answer := range answers {
		for name, sql := range map[string]string{"lfa": answer.SQL, "lfa_without_recovery": answer.WithoutRecovery} {
			if evaluate.SameLogicalForm(t.heldOut[i].SQL, sql, t.corpus.Dialect) {
				metrics[name] += 1 / float64(len(answers))
			}
		}
	}
	return metrics, nil
}

func (t *schemalessTask) save(ctx context.Context, folder string) error {
	save := t.model.Network.Save
	if t.options.LoRARank > 0 {
		save = t.model.Network.SaveAdapter
	}
	return errors.Join(t.model.SaveSettings(ctx, folder), save(folder))
}
