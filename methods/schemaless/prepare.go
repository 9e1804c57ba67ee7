package schemaless

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/model/tokenizer"
	"textsql/retriever/values"
	"textsql/sqlparse"
	"textsql/sqlparse/short"
)

// A textPair is one input of the model and its target.
type textPair struct{ Input, Target string }

// A exampleProblem concerns the example at Index.
type exampleProblem struct {
	Index int
	// LeftOut says that the example is not trained on.
	LeftOut bool
	Cause   string
}

// A corpus is the training data of one database.
type corpus struct {
	*codec
	Problems   []exampleProblem
	Duplicates int

	// departs lets augmentation reword questions and make up values.
	departs bool

	examples []*example
	// withTail lists the examples that can give their last condition to another.
	withTail []*example
	// nameStems has the words of each column's name, and spareWords the positions of those that a question can do without.
	nameStems  map[place][]string
	spareWords map[place][]int
	// strays are the strayWords that no question or name has.
	strays []string
}

// An example is a folded question with its query.
type example struct {
	question string
	*statement
	// mentions is parallel to conditions.
	mentions []values.Mention
}

// questionOf returns what the model is asked for an example: its question, then any evidence.
func questionOf(example dataset.Example) string {
	return strings.TrimSpace(strings.Join(slices.Concat(example.Earlier, []string{example.Question, example.Evidence}), " "))
}

// suitsShortSQL reports whether three quarters of the queries are written as short SQL comes back.
// The style of other queries would be lost, and LFA counts that as wrong.
func suitsShortSQL(examples []dataset.Example, schema *dataset.Schema, dialect dataset.Dialect) bool {
	form, ordinary := short.New(schema, dialect), 0
	for _, example := range examples {
		if form.IsOrdinary(example.SQL) {
			ordinary++
		}
	}
	return 4*ordinary >= 3*len(examples)
}

// prepareCorpus learns a notation from the examples, drops duplicates, and checks that each
// target gives its query back. The choices are its dialect, schema and compactness.
func prepareCorpus(examples []dataset.Example, choices notation, tokenizer *tokenizer.Tokenizer) (*corpus, error) {
	if choices.Short {
		var queries []*sqlparse.Query
		for _, source := range examples {
			if query, err := sqlparse.ParseResolved(source.SQL, choices.Schema, choices.Dialect); err == nil {
				queries = append(queries, query)
			}
		}
		choices.Schema = short.WithJoins(choices.Schema, choices.Dialect, queries)
	}
	corpus := &corpus{codec: newCodec(&choices, tokenizer)}
	var distinct []*statement
	var sources []dataset.Example
	statements, seen := map[string]*statement{}, map[textPair]bool{}
	for _, source := range examples {
		if tokens := max(len(corpus.Tokens(inputPrefix+corpus.alphabet.fold(questionOf(source)).text)), len(corpus.Tokens(source.SQL))); tokens > maxTokens {
			corpus.Problems = append(corpus.Problems, exampleProblem{source.Index, true, fmt.Sprintf("it has %d tokens, and the limit is %d", tokens, maxTokens)})
			continue
		}
		if statements[source.SQL] == nil {
			s, err := corpus.analyze(corpus.abridged(source.SQL))
			if err != nil {
				corpus.Problems = append(corpus.Problems, exampleProblem{source.Index, true, err.Error()})
				continue
			}
			statements[source.SQL] = s
			distinct = append(distinct, s)
		}
		question := corpus.alphabet.fold(questionOf(source)).text
		if seen[textPair{question, source.SQL}] {
			corpus.Duplicates++
			continue
		}
		seen[textPair{question, source.SQL}] = true
		corpus.examples = append(corpus.examples, &example{question: question, statement: statements[source.SQL]})
		sources = append(sources, source)
	}
	if len(corpus.examples) == 0 && len(corpus.Problems) > 0 {
		return nil, fmt.Errorf("no example can be trained on; example %d: %s", corpus.Problems[0].Index, corpus.Problems[0].Cause)
	} else if len(corpus.examples) == 0 {
		return nil, errors.New("there is no example to train on")
	}
	corpus.learnHabits(distinct)
	corpus.learnPhrases(distinct)
	corpus.learnWording()
	for i, e := range corpus.examples {
		for _, condition := range e.conditions {
			literal := e.literal(condition)
			e.mentions = append(e.mentions, values.Find(e.question, corpus.known(literal.column).written(literal.text)))
		}
		if _, _, ok := e.tail(); ok {
			corpus.withTail = append(corpus.withTail, e)
		}
		if err := corpus.checkRoundTrip(e, questionOf(sources[i])); err != nil {
			corpus.Problems = append(corpus.Problems, exampleProblem{sources[i].Index, false, err.Error()})
		}
	}
	return corpus, nil
}

// UseDatabase lets augmentation draw on the database's values as well.
func (c *corpus) UseDatabase(ctx context.Context, database engine.Database) error {
	if err := c.openForHints(ctx, database); err != nil {
		return err
	}
	for _, e := range c.examples {
		if err := c.readDatabase(ctx, database, e.terms); err != nil {
			return err
		}
	}
	return nil
}

func (c *corpus) checkRoundTrip(e *example, question string) error {
	tokenizer := c.alphabet.tokenizer
	target := tokenizer.Decode(tokenizer.EncodeText(c.target(e)).IDs, true)
	s, err := c.read(target)
	if err != nil {
		return fmt.Errorf("its target %q cannot be read back: %w", target, err)
	}
	sql := c.spelled(s, c.alphabet.fold(question))
	same := func(a, b term) bool {
		return a.text == b.text || a.kind != textTerm && strings.EqualFold(a.text, b.text)
	}
	if back, err := c.analyze(sql); err != nil || !slices.EqualFunc(back.terms, e.terms, same) {
		return fmt.Errorf("its query comes back from the model's text as %s", sql)
	}
	return nil
}

// Size returns the number of pairs.
func (c *corpus) Size() int { return len(c.examples) }

// Pair returns a pair as it was given.
func (c *corpus) Pair(index int) textPair { return c.pair(c.examples[index]) }

func (c *corpus) pair(e *example) textPair {
	return textPair{c.hinted(e.question, c.hints(e.question)), c.target(e)}
}

// target lists conditions as the question does, where their order is restored anyway:
// the model then has only to read from left to right.
func (c *corpus) target(e *example) string {
	terms := e.terms
	if c.ConditionOrder != nil && !slices.ContainsFunc(e.mentions, func(m values.Mention) bool { return m.Likeness < values.Mentioned }) {
		start := func(condition slot) int { return e.mentions[slices.Index(e.conditions, condition)].Start }
		terms = e.arranged(e.conditions, func(a, b slot) int { return start(a) - start(b) })
	}
	return c.write(c.abridge(e.statement, terms))
}

// WriteCSV writes the pairs with the paper's columns, text and sql. A cell starts
// with the prefix or a query's first token, so a spreadsheet takes none for a formula.
func (c *corpus) WriteCSV(output io.Writer) error {
	rows := [][]string{{"text", "sql"}}
	for _, e := range c.examples {
		pair := c.pair(e)
		rows = append(rows, []string{pair.Input, pair.Target})
	}
	return csv.NewWriter(output).WriteAll(rows)
}
