package jolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/labels"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/predict"
	"textsql/predict/guide"
)

// A SchemaInput is the part of the schema that SQL is written from.
type SchemaInput string

// The inputs of the JOLT-SQL paper's Table 5.
const (
	LinkedSchema SchemaInput = "linked"
	FullSchema   SchemaInput = "full"
	// GoldSchema reads the gold query's links, so it gives an upper bound and no score of the model.
	GoldSchema SchemaInput = "gold"
)

// PredictOptions say how a trained model answers. Start from DefaultPredictOptions.
type PredictOptions struct {
	Model     string      `option:"model,input" help:"the trained model's <folder>"`
	Untuned   bool        `option:"untuned" help:"the baseline: give the whole schema to --model's base, or to any Llama or Qwen model"`
	Schema    SchemaInput `option:"schema" help:"write SQL from the linked, full or gold schema"`
	Threshold float64     `option:"threshold" help:"the probability from which an item is linked"`
	LinkOnly  bool        `option:"link-only" help:"write link scores and no SQL"`
	// LinkScores, by example index, replace the linking pass, as a sweep of Threshold wants.
	// The method Open reads them from LinkScoresFile, if that is given.
	LinkScores     map[int]map[string]float64
	LinkScoresFile string `option:"link-scores,input" help:"take the link scores from this prediction <file> and skip the linking pass"`
	Resamples      int    `option:"resamples" help:"sample this many more queries when the first does not run"`
	Seed           uint64 `option:"seed" help:"the seed of --resamples"`
	Guide          guide.Options
	NoRecovery     bool `option:"no-recovery" help:"leave compared values as the model wrote them"`

	// Layout replaces those prompt options of the model's training that it sets.
	labels.Layout

	MaxNewTokens int `option:"max-new-tokens" help:"the most tokens of an answer"`
	BatchSize    int `option:"batch-size,operational" help:"the most questions to answer together"`
	Hardware     torch.Options
}

// DefaultPredictOptions are the paper's.
func DefaultPredictOptions() PredictOptions {
	return PredictOptions{Schema: LinkedSchema, Threshold: paperThreshold, MaxNewTokens: 360, BatchSize: 32, Hardware: torch.Options{DType: "auto"}}
}

// Check reports options that make no sense.
func (o PredictOptions) Check() error {
	switch {
	case o.Model == "":
		return options.Mistakef("--model is needed: a folder that `textsql train jolt` wrote")
	case o.Schema != LinkedSchema && o.Schema != FullSchema && o.Schema != GoldSchema:
		return options.Mistakef("unknown schema input %q: use linked, full or gold", o.Schema)
	case !(o.Threshold >= 0 && o.Threshold <= 1):
		return options.Mistakef("the threshold %v is not between 0 and 1", o.Threshold)
	case o.MaxNewTokens < 1 || o.BatchSize < 1:
		return options.Mistakef("--max-new-tokens and --batch-size must be at least 1")
	case o.LinkOnly && (o.Schema != LinkedSchema || o.LinkScores != nil):
		return options.Mistakef("--link-only excludes --schema and --link-scores")
	}
	return cmp.Or(options.Check(&o), o.Layout.Check(), o.Hardware.Check())
}

// Open implements predict.MethodOptions. It refuses a job that the model or the options do not fit.
func (o PredictOptions) Open(ctx context.Context, job *predict.Job) (predict.Method, error) {
	if job.Selection == nil && (o.Schema == GoldSchema || o.LinkScoresFile != "") {
		return nil, options.Mistakef("--schema gold and --link-scores need a data set")
	}
	var dialect dataset.Dialect
	for _, request := range job.Requests {
		dialect = request.GoldDialect
		if request.Dialect != dialect {
			return nil, options.Mistakef("--method jolt answers in the dialect of the data set, so it takes no --engine of another")
		}
	}
	if o.LinkScoresFile != "" {
		system, err := ingest.ReadPredictions(o.LinkScoresFile, job.Selection)
		if err != nil {
			return nil, err
		}
		o.LinkScores = map[int]map[string]float64{}
		for _, prediction := range system.Predictions {
			o.LinkScores[prediction.Index] = prediction.LinkScores
		}
	}
	method, err := Open(ctx, o, dialect)
	if err != nil {
		return nil, err
	}
	if method.TrainedWithDescriptions() && !job.Descriptions {
		method.described = job.Catalog
	}
	return method, nil
}

// A Method links a schema, prunes it and writes SQL, with a model that Train tuned.
type Method struct {
	options PredictOptions
	encoder *promptEncoder
	writer  *network
	// linker is the writer itself, the first of two stages, or nil.
	linker *network
	// spelling is made for the first guided answer.
	spelling *model.Spelling

	trainedWithDescriptions bool
	// described, if set, gives the descriptions that the model needs and the requests lack.
	described *ingest.Catalog
}

// Open loads the model, with its adapter merged in, to answer in a dialect.
func Open(ctx context.Context, options PredictOptions, dialect dataset.Dialect) (_ *Method, err error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	repository, err := hub.Open(ctx, options.Model)
	if err != nil {
		return nil, err
	}
	settings, err := readSettings(ctx, repository)
	if options.Untuned && (err == nil || errors.Is(err, errUntrained)) {
		// Any model will do, but the base of a trained one gets the same prompt as that.
		settings.Variant, settings.Marker, settings.MaxLength, settings.ShortSQL = Plain, "", 0, false
		repository, err = model.Base(ctx, repository)
	}
	if err != nil {
		return nil, err
	}
	if options.LinkOnly && settings.Variant == Plain {
		return nil, fmt.Errorf("%s links no schema, so --link-only has nothing to write", options.Model)
	}
	m := &Method{options: options, trainedWithDescriptions: settings.Descriptions}
	if settings, err = settings.withLayout(options.Layout); err != nil {
		return nil, err
	}
	settings.Descriptions = true // Requests hold them only if they are to be shown.
	defer func() {
		if err != nil {
			_ = m.Close()
		}
	}()
	if m.writer, err = loadFrozen(ctx, repository, settings, options.Hardware); err != nil {
		return nil, err
	}
	// A schema is linked in parts only past the paper's limit, however short the training examples were.
	settings.MaxLength = min(max(settings.MaxLength, paperMaxLength), m.writer.MaxPositions)
	vocabulary, err := tokenizer.Load(ctx, repository)
	if err != nil {
		return nil, err
	}
	if m.encoder, err = newEncoder(ctx, vocabulary, settings, dialect); err != nil {
		return nil, err
	}
	switch {
	case options.Schema != LinkedSchema || options.LinkScores != nil:
	case settings.Variant == Joint:
		m.linker = m.writer
	case settings.Variant == TwoStage:
		if repository, err = openLinker(ctx, repository); err == nil {
			m.linker, err = loadFrozen(ctx, repository, settings, options.Hardware)
		}
	}
	return m, err
}

func loadFrozen(ctx context.Context, repository *hub.Repository, settings modelSettings, hardware torch.Options) (*network, error) {
	placement, err := hardware.Apply()
	if err != nil {
		return nil, err
	}
	loaded, err := loadNetwork(ctx, repository, settings, placement)
	if err != nil {
		return nil, err
	}
	return loaded, loaded.Freeze()
}

// TrainedWithDescriptions reports whether the model's training prompts held the columns' descriptions.
func (m *Method) TrainedWithDescriptions() bool { return m.trainedWithDescriptions }

// Inputs implements predict.FileReader. It is not the whole folder, which may hold the predictions too.
func (m *Method) Inputs() (paths []string) {
	for _, pattern := range []string{"*.safetensors", linkerFolder + "/*.safetensors"} {
		names, _ := fs.Glob(os.DirFS(m.options.Model), pattern)
		for _, name := range names {
			paths = append(paths, filepath.Join(m.options.Model, name))
		}
	}
	if m.options.LinkScoresFile != "" {
		paths = append(paths, m.options.LinkScoresFile)
	}
	return append(paths, m.options.Inputs()...)
}

// Pace implements predict.Method.
func (m *Method) Pace() predict.Pace { return predict.Pace{Batch: m.options.BatchSize} }

// Close implements predict.Method.
func (m *Method) Close() error {
	for _, loaded := range slices.Compact([]*network{m.writer, m.linker}) {
		if loaded != nil {
			loaded.Close()
		}
	}
	return nil
}

func (m *Method) withDescriptions(ctx context.Context, requests []predict.Request) (_ []predict.Request, err error) {
	if m.described == nil {
		return requests, nil
	}
	requests = slices.Clone(requests)
	for i := range requests {
		if requests[i].Schema, err = m.described.SampledSchema(ctx, requests[i].DatabaseID); err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// block renders a request's schema as the model was trained to see it.
func (m *Method) block(ctx context.Context, request predict.Request) (*labels.Block, error) {
	return m.encoder.BlockFor(ctx, request.Schema, request.Example, request.Values)
}

// Answer implements predict.Method. Only with GoldSchema does it read the gold.
func (m *Method) Answer(ctx context.Context, requests []predict.Request) ([]predict.Answer, error) {
	answers := make([]predict.Answer, len(requests))
	start := time.Now()
	requests, err := m.withDescriptions(ctx, requests)
	if err != nil {
		return nil, err
	}
	if err := m.link(ctx, requests, answers); err != nil {
		return nil, err
	}
	linked := time.Now()
	if !m.options.LinkOnly {
		if err := m.write(ctx, requests, answers); err != nil {
			return nil, err
		}
	}
	count := float64(len(requests))
	for i := range answers {
		answers[i].Details = map[string]any{
			"link_seconds": linked.Sub(start).Seconds() / count, "generation_seconds": time.Since(linked).Seconds() / count,
		}
	}
	return answers, nil
}
