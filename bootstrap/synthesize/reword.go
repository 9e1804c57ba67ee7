package synthesize

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/parallel"
	"textsql/internal/progress"
	"textsql/labels"
	"textsql/methods/prompted"
	"textsql/model/llm"
	"textsql/predict"
)

const rewordPrompt = `Reword this question about a database as a person would ask it, in plain and natural English.
It must ask for exactly the same, and keep every name, number and date as it is. Reply with the new question alone.

Its query: %s
Question: %s`

const answerPrompt = `Write one {dialect} query that answers the question. Reply with the query alone.

{schema}

Question: {question}`

// A reworder has a model reword questions, and then answer its own rewording.
type reworder struct {
	model    predict.LanguageModel
	database engine.Database
	judge    evaluate.Judge
	builder  *labels.Builder
	schema   *labels.Block
}

// reword replaces the questions whose rewording passes.
func (o *Options) reword(ctx context.Context, pairs []Pair, database engine.Database, schema *dataset.Schema) error {
	o.LLM.Seed = o.Seed
	model, release, err := prompted.ModelOptions{Model: o.Model, LLM: o.LLM, NoCache: o.NoCache}.OpenModel(ctx, o.Progress)
	if err != nil {
		return err
	}
	defer release()
	r := reworder{model: model, database: database, judge: evaluate.Judge{Rule: evaluate.Strict, Limits: o.Limits}}
	layout := labels.Layout{Template: answerPrompt, Values: labels.NoValues}
	if r.builder, err = labels.NewBuilder(labels.Options{Layout: layout, Dialect: database.Dialect(), NoMarkers: true}); err != nil {
		return err
	}
	r.schema = r.builder.Block(schema)
	workers := 1
	if concurrent, ok := model.(interface{ Concurrency() int }); ok {
		workers = concurrent.Concurrency()
	}
	asked := map[uint64]bool{}
	for _, pair := range pairs {
		asked[evaluate.QuestionKey(pair.Question)] = true
	}
	bar := progress.New(o.Progress, "rewording", len(pairs))
	defer bar.Close()
	var rewordings []string
	for rewording, err := range parallel.Map(ctx, workers, parallel.Values(pairs), r.reword) {
		if err != nil && !o.NoCache && o.Model == nil {
			return fmt.Errorf("%w\nthe replies so far are in the cache: run the same command to resume", err)
		} else if err != nil {
			return err
		}
		rewordings = append(rewordings, rewording)
		bar.Add(1)
	}
	for i, rewording := range rewordings {
		if key := evaluate.QuestionKey(rewording); rewording != "" && !asked[key] {
			asked[key] = true
			pairs[i].Question, pairs[i].Wording = rewording, FromModel
		}
	}
	return nil
}

// reword returns "" where the model's own answer to its rewording does not give the query's rows.
func (r reworder) reword(ctx context.Context, pair Pair) (string, error) {
	reply, err := r.model.Complete(ctx, llm.Request{Prompt: fmt.Sprintf(rewordPrompt, pair.SQL, pair.Question)})
	question := questionIn(reply.Text)
	if err != nil || reply.Cut || question == "" || len(question) > 2*len(pair.Question)+100 {
		return "", err
	}
	reply, err = r.model.Complete(ctx, llm.Request{Prompt: r.builder.Prompt(r.schema, question, "").Text})
	if errors.Is(err, llm.ErrTooLong) {
		return "", fmt.Errorf("the model cannot be shown the schema: %w", err)
	}
	if err != nil || reply.Cut {
		return "", err
	}
	gold, err := r.judge.Gold(ctx, r.database, pair.SQL)
	if err != nil {
		return "", err
	}
	outcome, err := gold.Check(ctx, r.database, ingest.ExtractSQL(reply.Text))
	if outcome.Verdict != evaluate.Match {
		return "", err
	}
	return question, err
}

// questionIn takes a reply's one line, without a preface or quotes. A reply that gives the query away has none.
func questionIn(reply string) string {
	lines := those(strings.Split(strings.ToValidUTF8(reply, ""), "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && !strings.HasSuffix(line, ":")
	})
	if len(lines) != 1 || strings.Contains(reply, "SELECT ") || strings.Contains(reply, "```") {
		return ""
	}
	question := strings.Join(strings.Fields(strings.TrimPrefix(lines[0], "Question:")), " ")
	if len(question) > 2 && question[0] == '"' && strings.Count(question, `"`) == 2 && strings.HasSuffix(question, `"`) {
		return question[1 : len(question)-1]
	}
	return question
}
