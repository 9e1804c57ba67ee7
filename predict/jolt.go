package predict

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/labels"
	"textsql/methods/jolt"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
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

// Hardware chooses a device, a precision and a number of threads. The zero value chooses well.
type Hardware = torch.Options

// JOLTOptions set up the JOLT method. Start from DefaultJOLTOptions.
type JOLTOptions struct {
	// Model is an output of train.JOLT or, with Untuned, any Llama or Qwen2 model.
	Model string
	// Untuned gives the whole schema, without markers, to the model that Model was trained from.
	Untuned bool
	Schema  SchemaInput
	// Threshold is the probability from which an item is linked.
	Threshold float64
	// LinkOnly writes no SQL.
	LinkOnly bool
	// LinkScores, by example index, replace the linking pass, as a sweep of Threshold wants.
	LinkScores map[int]map[string]float64
	// Resamples is how many sampled queries are tried when the greedy one does not run.
	Resamples int
	Seed      uint64

	MaxNewTokens int
	BatchSize    int
	Hardware     Hardware
}

// DefaultJOLTOptions are the paper's.
func DefaultJOLTOptions() JOLTOptions {
	return JOLTOptions{Schema: LinkedSchema, Threshold: jolt.PaperThreshold, MaxNewTokens: 360, BatchSize: 32}
}

// Check reports options that make no sense.
func (o JOLTOptions) Check() error {
	switch {
	case o.Model == "":
		return errors.New("--model is needed: a folder that `textsql train jolt` wrote")
	case o.Schema != LinkedSchema && o.Schema != FullSchema && o.Schema != GoldSchema:
		return fmt.Errorf("unknown schema input %q: use linked, full or gold", o.Schema)
	case !(o.Threshold >= 0 && o.Threshold <= 1):
		return fmt.Errorf("the threshold %v is not between 0 and 1", o.Threshold)
	case o.MaxNewTokens < 1 || o.BatchSize < 1 || o.Resamples < 0:
		return errors.New("--max-new-tokens and --batch-size must be at least 1, and --resamples at least 0")
	case o.LinkOnly && (o.Schema != LinkedSchema || o.LinkScores != nil):
		return errors.New("--link-only excludes --schema and --link-scores")
	}
	return o.Hardware.Check()
}

// JOLT links a schema, prunes it and writes SQL, with a model that train.JOLT tuned.
type JOLT struct {
	options JOLTOptions
	encoder *jolt.Encoder
	writer  *jolt.Model
	// linker is the writer itself, the first of two stages, or nil.
	linker *jolt.Model

	trainedWithDescriptions bool
}

// OpenJOLT loads the model, with its adapter merged in, to answer in a dialect.
func OpenJOLT(ctx context.Context, options JOLTOptions, dialect dataset.Dialect) (_ *JOLT, err error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	repository, err := hub.Open(ctx, options.Model)
	if err != nil {
		return nil, err
	}
	settings, err := jolt.ReadSettings(ctx, repository)
	if options.Untuned && (err == nil || errors.Is(err, jolt.ErrUntrained)) {
		// Any model will do, but the base of a trained one is shown the values only if that was.
		settings = jolt.Settings{Variant: jolt.Plain, NoValues: settings.NoValues}
		repository, err = model.Base(ctx, repository)
	}
	if err != nil {
		return nil, err
	}
	if options.LinkOnly && settings.Variant == jolt.Plain {
		return nil, fmt.Errorf("%s links no schema, so --link-only has nothing to write", options.Model)
	}
	j := &JOLT{options: options, trainedWithDescriptions: settings.Descriptions}
	// Requests hold evidence and descriptions only if they are to be shown.
	settings.NoEvidence, settings.Descriptions = false, true
	defer func() {
		if err != nil {
			_ = j.Close()
		}
	}()
	if j.writer, err = loadFrozen(ctx, repository, settings, options.Hardware); err != nil {
		return nil, err
	}
	// A schema is linked in parts only past the paper's limit, however short the training examples were.
	settings.MaxLength = min(max(settings.MaxLength, jolt.PaperMaxLength), j.writer.MaxPositions)
	vocabulary, err := tokenizer.Load(ctx, repository)
	if err != nil {
		return nil, err
	}
	if j.encoder, err = jolt.NewEncoder(ctx, vocabulary, settings, dialect); err != nil {
		return nil, err
	}
	switch {
	case options.Schema != LinkedSchema || options.LinkScores != nil:
	case settings.Variant == jolt.Joint:
		j.linker = j.writer
	case settings.Variant == jolt.TwoStage:
		if repository, err = jolt.OpenLinker(ctx, repository); err == nil {
			j.linker, err = loadFrozen(ctx, repository, settings, options.Hardware)
		}
	}
	return j, err
}

func loadFrozen(ctx context.Context, repository *hub.Repository, settings jolt.Settings, hardware Hardware) (*jolt.Model, error) {
	placement, err := hardware.Apply()
	if err != nil {
		return nil, err
	}
	loaded, err := jolt.Load(ctx, repository, settings, placement)
	if err != nil {
		return nil, err
	}
	return loaded, loaded.Freeze()
}

// TrainedWithDescriptions reports whether the model's training prompts held the columns' descriptions.
func (j *JOLT) TrainedWithDescriptions() bool { return j.trainedWithDescriptions }

// Pace implements Method.
func (j *JOLT) Pace() Pace { return Pace{Batch: j.options.BatchSize} }

// Close implements Method.
func (j *JOLT) Close() error {
	for _, loaded := range slices.Compact([]*jolt.Model{j.writer, j.linker}) {
		if loaded != nil {
			loaded.Close()
		}
	}
	return nil
}

// Answer implements Method. Only with GoldSchema does it read the gold.
func (j *JOLT) Answer(ctx context.Context, requests []Request) ([]Answer, error) {
	answers := make([]Answer, len(requests))
	start := time.Now()
	if err := j.link(ctx, requests, answers); err != nil {
		return nil, err
	}
	linked := time.Now()
	if !j.options.LinkOnly {
		if err := j.write(ctx, requests, answers); err != nil {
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

// link sets the answers' LinkScores, where the model links.
func (j *JOLT) link(ctx context.Context, requests []Request, answers []Answer) error {
	if j.linker == nil {
		for i, request := range requests {
			if answers[i].LinkScores = j.options.LinkScores[request.Index]; j.options.LinkScores != nil && answers[i].LinkScores == nil {
				return fmt.Errorf("the given link scores have none for index %d", request.Index)
			}
		}
		return nil
	}
	task, score := jolt.LinkAndWrite, j.linker.Link
	if j.linker != j.writer {
		task, score = jolt.ListLinks, j.listLinks
	}
	var parts []*jolt.Example
	var owners []*Answer
	for i, request := range requests {
		more, err := j.encoder.Parts(task, j.encoder.Block(request.Schema), request.Example)
		if errors.Is(err, jolt.ErrTooLong) {
			answers[i].Error = err.Error()
			continue
		} else if err != nil {
			return err
		}
		answers[i].LinkScores = map[string]float64{}
		parts, owners = append(parts, more...), append(owners, slices.Repeat([]*Answer{&answers[i]}, len(more))...)
	}
	probabilities, err := score(ctx, parts)
	if err != nil {
		return err
	}
	for i, part := range parts {
		owners[i].PromptTokens += part.Length()
		for item, name := range part.Block.Items {
			probability := float64(probabilities[i][item])
			if !(probability >= 0) {
				return fmt.Errorf("the model's score for %s is not a number: its weights are damaged", name)
			}
			owners[i].LinkScores[name] = max(owners[i].LinkScores[name], probability)
		}
	}
	return nil
}

// listLinks has the first of two stages name the items, which then score 1 and all others 0.
func (j *JOLT) listLinks(ctx context.Context, parts []*jolt.Example) ([][]float32, error) {
	prompts := make([][]int32, len(parts))
	for i, part := range parts {
		prompts[i] = part.IDs
	}
	replies, err := model.Generate(ctx, j.linker, prompts, j.generation())
	scores := make([][]float32, len(replies))
	for i, reply := range replies {
		var names []string
		for line := range strings.Lines(j.encoder.Tokenizer.Decode(reply.Tokens, true)) {
			names = append(names, strings.ToLower(strings.TrimSpace(line)))
		}
		scores[i] = make([]float32, len(parts[i].Block.Items))
		for item, named := range parts[i].Block.Select(names) {
			if named {
				scores[i][item] = 1
			}
		}
	}
	return scores, err
}

func (j *JOLT) generation() model.GenerateOptions {
	return model.GenerateOptions{
		MaxTokens: j.options.MaxNewTokens, BatchSize: j.options.BatchSize, Seed: j.options.Seed,
		Stop: append(j.writer.StopTokens(), j.encoder.EndOfTurn()),
	}
}

func (j *JOLT) write(ctx context.Context, requests []Request, answers []Answer) error {
	var prompts [][]int32
	var owners []int
	for i, request := range requests {
		if answers[i].Error != "" {
			continue
		}
		prompt, err := j.prompt(request, answers[i].LinkScores)
		if err != nil {
			answers[i].Error = err.Error()
			continue
		}
		prompts, owners = append(prompts, prompt), append(owners, i)
	}
	replies, err := model.Generate(ctx, j.writer, prompts, j.generation())
	for i, reply := range replies {
		answer := &answers[owners[i]]
		answer.PromptTokens += len(prompts[i])
		answer.SQL, answer.Error = j.read(reply, answer)
		if err := j.resample(ctx, requests[owners[i]], prompts[i], answer); err != nil {
			return err
		}
	}
	return err
}

// prompt returns the tokens that SQL is written from.
func (j *JOLT) prompt(request Request, scores map[string]float64) ([]int32, error) {
	block := j.encoder.Block(request.Schema)
	selected := slices.Repeat([]bool{true}, len(block.Items))
	switch {
	case j.options.Schema == GoldSchema:
		links, err := labels.Links(request.SQL, request.Schema, request.GoldDialect)
		if err != nil {
			return nil, fmt.Errorf("the gold has no links: %w", err)
		}
		selected = block.Select(links)
	case j.options.Schema == LinkedSchema && scores != nil:
		// No query comes of an empty schema, so the likeliest item always stays.
		var best float64
		for _, item := range block.Items {
			best = max(best, scores[item])
		}
		for i, item := range block.Items {
			selected[i] = scores[item] >= min(j.options.Threshold, best)
		}
	}
	joint := j.writer.Settings.Variant == jolt.Joint
	if !joint {
		block = block.Pruned(selected) // The baselines were trained on pruned text, not on pruned tokens.
	}
	question, err := j.encoder.Question(jolt.WriteFromLinks, block, request.Example)
	if err != nil {
		return nil, err
	}
	tokens := question.IDs
	if joint {
		tokens = question.Pruned(selected)
	}
	if len(tokens) >= j.writer.MaxPositions {
		return nil, fmt.Errorf("the prompt has %d tokens, and the model takes %d", len(tokens), j.writer.MaxPositions)
	}
	return tokens, nil
}

// read counts a reply into an answer's usage, and returns its SQL or why it has none.
func (j *JOLT) read(reply model.Answer, answer *Answer) (sql, failure string) {
	answer.Attempts++
	answer.CompletionTokens += len(reply.Tokens)
	text := j.encoder.Tokenizer.Decode(reply.Tokens, true)
	if sql = sqlIn(text, reply.Cut); sql == "" && reply.Cut {
		return "", fmt.Sprintf("the reply did not end within %d tokens", j.options.MaxNewTokens)
	} else if sql == "" {
		return "", "the reply holds no SQL"
	}
	return sql, ""
}

// resample replaces a query that does not run by the first sampled one that does, with the released code's settings.
func (j *JOLT) resample(ctx context.Context, request Request, prompt []int32, answer *Answer) error {
	if j.options.Resamples == 0 || request.Open == nil {
		return nil
	}
	database, err := request.Open(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	runs := func(sql string) (bool, error) {
		_, err := database.Query(ctx, sql, request.Limits)
		if errors.Is(err, engine.ErrUnavailable) {
			return false, err
		}
		return err == nil, ctx.Err()
	}
	if ran, err := runs(answer.SQL); ran || err != nil {
		return err
	}
	options := j.generation()
	options.Temperature, options.TopK, options.TopP = 0.8, 50, 0.97
	replies, err := model.Generate(ctx, j.writer, slices.Repeat([][]int32{prompt}, j.options.Resamples), options)
	for _, reply := range replies {
		sql, _ := j.read(reply, answer)
		if ran, err := runs(sql); err != nil {
			return err
		} else if ran {
			answer.SQL, answer.Error = sql, ""
			break
		}
	}
	return err
}
