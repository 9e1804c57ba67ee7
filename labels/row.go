package labels

import (
	"context"
	"fmt"
	"io"
	"iter"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/parallel"
	"textsql/retriever/values"
)

// FormatVersion changes whenever a column's meaning or the prompt's layout does.
const FormatVersion = 1

// A Row is one example as training data. Rows of one database share slices,
// which callers must not change.
type Row struct {
	TextColumns
	TokenColumns

	// These go into the records of other trainers.
	alternatives          []string
	statements, reasoning string
}

// TextColumns are the part of a row that needs no tokenizer.
type TextColumns struct {
	Index      int    `json:"index" parquet:"index"`
	DatabaseID string `json:"db_id" parquet:"db_id"`
	Question   string `json:"question" parquet:"question"`
	Evidence   string `json:"evidence" parquet:"evidence"`
	SQL        string `json:"sql" parquet:"sql"`
	Prompt     string `json:"prompt" parquet:"prompt"`
	// Links are the items that SQL uses.
	Links []string `json:"links" parquet:"links,list"`
	// Items, Labels and MarkerSpans have one entry for each marker.
	Items  []string `json:"items" parquet:"items,list"`
	Labels []int32  `json:"labels" parquet:"labels,list"`
	// Error says why SQL has no links; its labels are then all 0 and mean nothing.
	Error string `json:"error" parquet:"error"`
	// Spans and MarkerSpans count the bytes of Prompt.
	Spans       []ElementSpan `json:"spans" parquet:"spans,list"`
	MarkerSpans []Span        `json:"marker_spans" parquet:"marker_spans,list"`
	Version     int32         `json:"format_version" parquet:"format_version"`
}

// TokenColumns are the part of a row that is empty without a tokenizer.
type TokenColumns struct {
	InputIDs []int32 `json:"input_ids,omitzero" parquet:"input_ids,list"`
	// TokenSpans and MarkerPositions count InputIDs.
	TokenSpans      []ElementSpan `json:"token_spans,omitzero" parquet:"token_spans,list"`
	MarkerPositions []int32       `json:"marker_positions,omitzero" parquet:"marker_positions,list"`
}

// An ElementSpan says where an element lies in a prompt.
type ElementSpan struct {
	Kind Kind   `json:"kind" parquet:"kind"`
	Name string `json:"name" parquet:"name"`
	Span
}

// Row labels one example. A gold that cannot be linked is no error: it sets the row's Error.
func (b *Builder) Row(example dataset.Example, schema *dataset.Schema) (Row, error) {
	return b.RowOf(example, b.Block(schema))
}

// RowOf is Row for a block that BlockFor has rendered.
func (b *Builder) RowOf(example dataset.Example, block *Block) (Row, error) {
	prompt := b.Ask(block, example, "")
	block = prompt.Block
	row := Row{alternatives: example.Alternatives, TextColumns: TextColumns{
		Index: example.Index, DatabaseID: example.DatabaseID, Question: example.Question,
		Evidence: example.Evidence, SQL: example.SQL, Prompt: prompt.Text, Version: FormatVersion,
		Links: []string{}, Items: block.Items, Labels: make([]int32, len(block.Items)),
		Spans:       block.named(shifted(block.spans, prompt.blockStart)),
		MarkerSpans: shifted(block.markers, prompt.blockStart),
	}}
	if links, err := Links(example.SQL, block.Schema, b.options.Dialect); err != nil {
		row.Error = err.Error()
	} else {
		row.Links = append(row.Links, links...)
	}
	for i, linked := range block.Select(row.Links) {
		if linked {
			row.Labels[i] = 1
		}
	}
	if b.options.Tokenizer != nil {
		tokens, err := b.Tokens(prompt)
		if err != nil {
			return Row{}, fmt.Errorf("example %d: %w", example.Index, err)
		}
		row.TokenColumns = TokenColumns{tokens.IDs, block.named(tokens.Elements), tokens.Markers}
	}
	return row, nil
}

func (b *Block) named(spans []Span) []ElementSpan {
	named := make([]ElementSpan, len(spans))
	for i, span := range spans {
		named[i] = ElementSpan{b.Elements[i].Kind, b.Elements[i].Name, span}
	}
	return named
}

// Write labels the source's examples on all cores and streams them to out.
// Progress is told the number of rows in each batch that has been written.
func (b *Builder) Write(ctx context.Context, out io.Writer, format Format, source *ingest.Source, progress func(rows int)) (Summary, error) {
	return b.write(ctx, out, format, shape{}, source, progress)
}

func (b *Builder) write(ctx context.Context, out io.Writer, format Format, columns shape, source *ingest.Source, progress func(rows int)) (Summary, error) {
	columns.system, columns.tokens = b.options.System, b.options.Tokenizer != nil
	shelf := &values.Shelf{Databases: source.Catalog}
	label := func(ctx context.Context, in input) (Row, error) {
		open := func(ctx context.Context) (*values.Index, error) { return shelf.Index(ctx, in.DatabaseID, in.schema) }
		block, err := b.BlockFor(ctx, in.schema, in.Example, open)
		if err != nil {
			return Row{}, err
		}
		row, err := b.RowOf(in.Example, block)
		row.statements, row.reasoning = in.Statements, in.Reasoning
		if in.fault != nil {
			row.Error = in.fault.Error()
		}
		return row, err
	}
	var summary Summary
	err := pipeline[input]{
		inputs: withSchemas(ctx, source),
		row:    label,
		items: func(in input) (count int) {
			for _, table := range in.schema.Tables {
				count += 1 + len(table.Columns)
			}
			return count
		},
		written: func(batch Summary) {
			summary.add(batch)
			progress(batch.Examples)
		},
	}.write(ctx, out, format, columns)
	return summary, err
}

type input struct {
	ingest.Row
	schema *dataset.Schema
	// fault says why the statements that the row carries build no database.
	fault error
}

// withSchemas reads ahead, so that several databases are sampled at once.
func withSchemas(ctx context.Context, source *ingest.Source) iter.Seq2[input, error] {
	const batchSize = 256
	find := func(ctx context.Context, examples []ingest.Row) ([]input, error) {
		inputs := make([]input, len(examples))
		for i, example := range examples {
			schema, err := source.SampledSchema(ctx, example.DatabaseID)
			if err != nil {
				return nil, fmt.Errorf("%s, example %d: %w", source.Path, example.Index, err)
			}
			inputs[i] = input{example, schema, source.Fault(ctx, example.DatabaseID)}
		}
		return inputs, nil
	}
	return parallel.Flatten(parallel.Map(ctx, 0, parallel.Batches(source.Rows(), batchSize), find))
}

// A Summary counts the rows of a file.
type Summary struct {
	Examples int
	// Databases holds the id of each database that has an example.
	Databases map[string]bool
	// Failed counts the golds that could not be linked, and Failures holds the first few.
	Failed   int
	Failures []Failure
	// Items and Links are totals over the examples whose gold was linked.
	Items, Links int
	// Tokens is the total over all prompts, and LongestPrompt the most in one.
	Tokens, LongestPrompt int
	// Reasoned counts the examples that have a reasoning.
	Reasoned int
}

// A Failure is a gold that could not be linked.
type Failure struct {
	Index int
	Error string
}

const keptFailures = 5

func (s *Summary) count(row Row) {
	one := Summary{Examples: 1, Tokens: len(row.InputIDs), LongestPrompt: len(row.InputIDs)}
	if row.Error == "" {
		one.Items, one.Links = len(row.Items), len(row.Links)
	} else {
		one.Failed, one.Failures = 1, []Failure{{row.Index, row.Error}}
	}
	if row.reasoning != "" {
		one.Reasoned = 1
	}
	s.add(one)
	s.Databases[row.DatabaseID] = true
}

func (s *Summary) add(other Summary) {
	if s.Databases == nil {
		s.Databases = map[string]bool{}
	}
	for id := range other.Databases {
		s.Databases[id] = true
	}
	s.Examples += other.Examples
	s.Reasoned += other.Reasoned
	s.Failed += other.Failed
	s.Failures = append(s.Failures, other.Failures[:min(len(other.Failures), keptFailures-len(s.Failures))]...)
	s.Items += other.Items
	s.Links += other.Links
	s.Tokens += other.Tokens
	s.LongestPrompt = max(s.LongestPrompt, other.LongestPrompt)
}
