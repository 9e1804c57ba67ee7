package schemaless

import (
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/model"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// reciter is a model that scores highest the next token of its prompt.
type reciter struct {
	vocabulary int
	rest       [][]int32
}

func (r reciter) Start(prompts [][]int32) (model.Decoding, *torch.Tensor) {
	r.rest = slices.Clone(prompts)
	return &r, r.Step(nil)
}

func (r *reciter) Step([]int32) *torch.Tensor {
	scores := make([]float32, len(r.rest)*r.vocabulary)
	for row, rest := range r.rest {
		if len(rest) > 0 {
			scores[row*r.vocabulary+int(rest[0])], r.rest[row] = 1, rest[1:]
		}
	}
	return torch.FromFloats(scores, len(r.rest), r.vocabulary)
}

func (r *reciter) Select(rows []int) {
	before := r.rest
	r.rest = nil
	for _, row := range rows {
		r.rest = append(r.rest, before[row])
	}
}

func (r *reciter) Free() {}

// checkTargets has a model recite each target under the guide, with only the tokens and the budget that a trained one has.
func checkTargets(t *testing.T, c *corpus) {
	t.Helper()
	torchtest.Require(t)
	bounds, allPieces := c.Bounds(true), c.alphabet.tokenizer.Pieces()
	var pieces []string
	for _, token := range bounds.Vocabulary {
		pieces = append(pieces, allPieces[token])
	}
	targets := make([][]int32, len(c.examples))
	for i := range targets {
		for _, token := range c.Tokens(c.Pair(i).Target) {
			targets[i] = append(targets[i], int32(slices.Index(bounds.Vocabulary, token)))
		}
	}
	guide := &model.Guide{Spelling: model.NewSpelling(pieces), Languages: slices.Repeat([]model.Language{newLanguage(c.codec)}, len(targets))}
	options := model.GenerateOptions{MaxTokens: bounds.AnswerTokens, Stop: targets[0][len(targets[0])-1:], Guide: guide}
	// The last answer is one that stops at once, which shows that the guide is at work.
	guide.Languages = append(guide.Languages, guide.Languages[0])
	answers, err := model.Generate(t.Context(), reciter{vocabulary: len(pieces)}, append(targets, options.Stop), options)
	if err != nil || len(answers[len(targets)].Tokens) == 0 {
		t.Fatalf("an empty answer was allowed, or %v", err)
	}
	for i, target := range targets {
		if !slices.Equal(answers[i].Tokens, target[:len(target)-1]) {
			var text strings.Builder
			for _, position := range answers[i].Tokens {
				text.WriteString(pieces[position])
			}
			t.Fatalf("%q became %q", c.Pair(i).Target, text.String())
		}
	}
}

func TestTheGuideKnowsTheNotation(t *testing.T) {
	for _, compact := range []bool{false, true} {
		corpus, _ := prepareShop(t, compact,
			"Which?", `SELECT title FROM book WHERE UnitPrice <= 3 AND title = 'less than one'`,
			"Which?", `SELECT author.city FROM author WHERE author.name <> 'x'`,
			"Which?", `SELECT T1.name, count(*) FROM author AS T1 JOIN book AS T2 ON T1.id = T2.author_id GROUP BY T1.name`,
			"Which?", `SELECT name FROM author WHERE id NOT IN (SELECT author_id FROM book WHERE "order" BETWEEN 1.5 AND 2) ORDER BY name DESC`)
		checkTargets(t, corpus)
		for _, text := range []string{"select colour", "select title from author where ", "select title from book where count ( *"} {
			if ending, allowed := newLanguage(corpus.codec).Finish(text, false); allowed {
				t.Errorf("%q was allowed, with the ending %q", text, ending.Text)
			}
		}
	}
}

func TestTheGuideEndsAPhraseWithTheTokensThatTheModelHas(t *testing.T) {
	schema := &dataset.Schema{Tables: []dataset.Table{{Name: "staff", Columns: []dataset.Column{{Name: "ssn_code"}, {Name: "pay"}}}}}
	examples := []dataset.Example{{Question: "Which?", SQL: "SELECT ssn_code FROM staff"}, {Question: "How much?", SQL: "SELECT sum(pay) + 1 FROM staff"}}
	corpus, err := prepareCorpus(examples, notation{Dialect: dataset.SQLite, Schema: schema, Compact: true}, loadTokenizer(t, testenv.Model(t, "google/flan-t5-small")))
	if err != nil {
		t.Fatal(err)
	}
	checkTargets(t, corpus)
}

func TestTheGuideBlocksNoTarget(t *testing.T) {
	words := loadTokenizer(t, testenv.Model(t, "google/flan-t5-small"))
	for _, path := range []string{"mimicsql/mimicsql_template/dev.json", "text2sql-data/data/geography.json"} {
		source, err := ingest.Open(t.Context(), testenv.Data(t, path), ingest.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer source.Close()
		selection, err := source.Load()
		if err != nil {
			t.Fatal(err)
		}
		examples := selection.Examples
		schema, err := source.Schema(t.Context(), examples[0].DatabaseID)
		if err != nil {
			t.Fatal(err)
		}
		for _, compact := range []bool{false, true} {
			corpus, err := prepareCorpus(examples[:300], notation{Dialect: dataset.SQLite, Schema: schema, Compact: compact}, words)
			if err != nil {
				t.Fatal(err)
			}
			checkTargets(t, corpus)
		}
	}
}
