// Package labels writes the prompts of every job, and turns examples into training
// data: the schema items that a gold query uses, a prompt with a marker after each
// item, and the spans of the prompt's parts in bytes and tokens.
//
//	layout.go, template.go        the prompt's options, and the text around the schema
//	formats.go, schema_writer.go  the schema formats, and values.go their cells
//	block.go, prompt.go           a rendered schema, and a prompt with it
//	row.go, tokens.go             one example as training data
//	chat.go, output.go, file.go   the records for other trainers, and the files
package labels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/internal/lazy"
	"textsql/model/tokenizer"
	"textsql/retriever/values"
)

// DefaultMarker is the paper's marker, the padding token of Qwen2.
const DefaultMarker = "<|endoftext|>"

const (
	// The cache of blocks is emptied at this much schema text, about 100 MB in all.
	cachedTextLimit = 12 << 20
	// blockOverhead is what a block weighs beside its text, so that a million small ones count too.
	blockOverhead = 1 << 10
)

// A Span is a half-open range of bytes or of tokens.
type Span struct {
	Start int32 `json:"start" parquet:"start"`
	End   int32 `json:"end" parquet:"end"`
}

func newSpan(start, end int) Span { return Span{int32(start), int32(end)} }

func shifted(spans []Span, offset int) []Span {
	moved := make([]Span, len(spans))
	for i, span := range spans {
		moved[i] = Span{span.Start + int32(offset), span.End + int32(offset)}
	}
	return moved
}

// Options decide what a prompt holds. The zero value suits SQLite.
type Options struct {
	Layout
	Dialect      dataset.Dialect
	NoEvidence   bool
	Descriptions bool
	// NoValues is the same as Layout's.
	NoValues bool
	// NoMarkers gives prompts for ordinary fine-tuning.
	NoMarkers bool
	// Marker defaults to the padding token of Tokenizer, or else to DefaultMarker.
	Marker string
	// Tokenizer may be nil.
	Tokenizer *Tokenizer
	// Frame is a chat template to put around each prompt.
	Frame tokenizer.Frame
}

// A Builder writes prompts. It is safe for concurrent use.
type Builder struct {
	options  Options
	marker   string
	markerID int32
	// reserved are the strings that users' text must not spell, and openers their first characters.
	reserved []string
	openers  string

	blocks lazy.Map[*dataset.Schema, *Block]
	// cachedText counts the bytes of text in blocks.
	cachedText atomic.Int64
}

// NewBuilder checks that the options fit together.
func NewBuilder(options Options) (_ *Builder, err error) {
	options.Dialect = cmp.Or(options.Dialect, dataset.SQLite)
	options.Layout.NoValues = options.Layout.NoValues || options.NoValues
	if options.Layout, err = options.Resolve(Layout{}); err != nil {
		return nil, err
	}
	b := &Builder{options: options}
	if !options.NoMarkers {
		if err := b.chooseMarker(); err != nil {
			return nil, err
		}
	}
	if options.Template.tagged() {
		b.reserved = []string{strings.TrimSpace(openingTag), strings.TrimSpace(closingTag), cmp.Or(b.marker, DefaultMarker)}
	} else if b.marker != "" {
		b.reserved = []string{b.marker}
	}
	if (b.marker != "" || options.Tokenizer != nil) && strings.Count(string(options.Template), "{schema}") != 1 {
		return nil, errors.New("the template must have {schema} exactly once, as markers and spans point into it")
	}
	if options.Tokenizer != nil {
		for id := range int32(options.Tokenizer.Size()) {
			if options.Tokenizer.IsSpecial(id) && escapable(options.Tokenizer.Token(id)) {
				b.reserved = append(b.reserved, options.Tokenizer.Token(id))
			}
		}
	}
	for _, text := range b.reserved {
		if first, _ := utf8.DecodeRuneInString(text); !strings.ContainsRune(b.openers, first) {
			b.openers += string(first)
		}
	}
	return b, nil
}

func (b *Builder) chooseMarker() error {
	b.marker = cmp.Or(b.options.Marker, DefaultMarker)
	if vocabulary := b.options.Tokenizer; vocabulary != nil {
		candidates := []string{b.marker}
		if b.options.Marker == "" {
			// The padding token is the paper's choice. One that separates documents can be an attention
			// sink, as SmolLM2's <|endoftext|> is, and then has nearly the same state after every item.
			candidates = []string{vocabulary.Special("pad_token"), DefaultMarker, vocabulary.Special("unk_token"), vocabulary.Special("eos_token")}
		}
		// Only a special token never merges with its neighbours.
		choice := slices.IndexFunc(candidates, func(candidate string) bool {
			id, known := vocabulary.TokenID(candidate)
			return known && vocabulary.IsSpecial(id)
		})
		if choice < 0 {
			return fmt.Errorf("the marker %q is not a special token of this tokenizer: choose one with --marker", b.marker)
		}
		b.marker = candidates[choice]
		b.markerID, _ = vocabulary.TokenID(b.marker)
	}
	if !escapable(b.marker) || strings.Contains(openingTag+closingTag, b.marker) {
		return fmt.Errorf("the marker %q must have two characters or more and no backslash, and be no part of the schema's tags", b.marker)
	}
	if strings.Contains(string(b.options.Template), b.marker) {
		return fmt.Errorf("the template has the marker %q, which is only to follow the schema's items: choose another with --marker", b.marker)
	}
	return nil
}

func escapable(text string) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) > 1 && !strings.Contains(text, `\`)
}

// escape puts a backslash after the first character of any marker, tag or
// special token, so that users' text stays text whoever tokenizes the prompt.
func (b *Builder) escape(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsAny(text, b.openers) {
		return text
	}
	for _, reserved := range b.reserved {
		_, size := utf8.DecodeRuneInString(reserved)
		for strings.Contains(text, reserved) { // Occurrences may overlap.
			text = strings.ReplaceAll(text, reserved, reserved[:size]+`\`+reserved[size:])
		}
	}
	return text
}

// Marker returns the marker in use, or "" for none.
func (b *Builder) Marker() string { return b.marker }

// Layout returns the layout in use, resolved.
func (b *Builder) Layout() Layout { return b.options.Layout }

// Block renders a schema for any question, or recalls it: the schema must not change afterwards.
func (b *Builder) Block(schema *dataset.Schema) *Block {
	block, _ := b.blocks.Get(schema, func() (*Block, error) {
		block := b.render(schema, nil)
		b.cachedText.Add(int64(len(block.Text) + blockOverhead))
		return block, nil
	})
	// A block that is too large by itself stays until the next one comes.
	if total := b.cachedText.Load(); total > cachedTextLimit && total > int64(len(block.Text)+blockOverhead) {
		b.cachedText.Store(0)
		b.blocks.Clear()
	}
	return block
}

// An IndexOpener returns the index of a database's cells, or nil. It may itself be nil.
type IndexOpener = func(context.Context) (*values.Index, error)

// Matches returns the cells that an example speaks of, if the layout shows them. Only then does it open the index.
func (b *Builder) Matches(ctx context.Context, example dataset.Example, open IndexOpener) ([]values.Match, error) {
	if b.options.Values != QuestionValues || open == nil {
		return nil, nil
	}
	index, err := open(ctx)
	if err != nil {
		return nil, fmt.Errorf("database %s: %w", example.DatabaseID, err)
	}
	example = b.shown(example)
	return index.Search(strings.Join(slices.Concat(example.Earlier, []string{example.Question, example.Evidence}), "\n")), nil
}

// BlockFor renders a schema with the cells that the layout shows for an example.
func (b *Builder) BlockFor(ctx context.Context, schema *dataset.Schema, example dataset.Example, open IndexOpener) (*Block, error) {
	matches, err := b.Matches(ctx, example, open)
	if len(matches) == 0 {
		return b.Block(schema), err
	}
	return b.render(schema, matches), nil
}

// WithValues returns a copy of a schema whose Examples are the matches and then a column's
// first value, or none if the layout has none. It serves a schema format of the caller's own.
func (b *Builder) WithValues(schema *dataset.Schema, matches []values.Match) *dataset.Schema {
	copied := Clone(schema)
	w := schemaWriter{builder: b, spoken: byColumn(copied, matches)}
	for _, table := range copied.Tables {
		for i := range table.Columns {
			spoken, first := w.cells(&table.Columns[i], 1)
			var examples []dataset.Value
			for _, cell := range spoken {
				examples = append(examples, cell)
			}
			table.Columns[i].Examples = append(examples, first...)
		}
	}
	return copied
}

// Clone copies a schema so far that the fields of its tables and columns can be set.
func Clone(schema *dataset.Schema) *dataset.Schema {
	copied := *schema
	copied.Tables = slices.Clone(schema.Tables)
	for i := range copied.Tables {
		copied.Tables[i].Columns = slices.Clone(copied.Tables[i].Columns)
	}
	return &copied
}

func (b *Builder) shown(example dataset.Example) dataset.Example {
	if b.options.NoEvidence {
		example.Evidence = ""
	}
	return example
}

// A Prompt is an instruction, a question and a schema.
type Prompt struct {
	Text       string
	Block      *Block
	blockStart int
	// context runs from the schema, with any tags, to the end of the user's text.
	context Span
}

// Prompt asks for the query that answers a question.
func (b *Builder) Prompt(block *Block, question, evidence string) Prompt {
	return b.Ask(block, dataset.Example{Question: question, Evidence: evidence}, "")
}

// LinkPrompt asks for the items that a question needs, as generative schema linking does.
func (b *Builder) LinkPrompt(block *Block, question, evidence string) Prompt {
	return b.AskForLinks(block, dataset.Example{Question: question, Evidence: evidence})
}

// Ask is Prompt for a whole example, and with the text of any demonstrations. It does not read the gold.
func (b *Builder) Ask(block *Block, example dataset.Example, demonstrations string) Prompt {
	return b.prompt(b.options.Template, block, example, demonstrations)
}

// AskForLinks is LinkPrompt for a whole example.
func (b *Builder) AskForLinks(block *Block, example dataset.Example) Prompt {
	return b.prompt(linkTemplate, block, example, "")
}

func (b *Builder) prompt(template Template, block *Block, example dataset.Example, demonstrations string) Prompt {
	f := template.fieldsOf(b.shown(example))
	f = fields{b.options.Dialect.Title(), block.Text, b.escape(demonstrations), b.escape(f.question), b.escape(f.evidence), b.escape(f.earlier)}
	before, after, hasSchema := strings.Cut(string(template), "{schema}")
	head, tail := b.options.Frame.BeforeUser+f.fill(before), f.fill(after)
	if !hasSchema {
		block = &Block{Schema: block.Schema}
	}
	start := len(head)
	if template.tagged() {
		start -= len(openingTag)
		if block.Text != "" && !strings.HasSuffix(block.Text, "\n") {
			tail = "\n" + tail
		}
	}
	return Prompt{
		Text: head + block.Text + tail + b.options.Frame.BeforeAnswer, Block: block,
		blockStart: len(head), context: newSpan(start, len(head)+len(block.Text)+len(tail)),
	}
}
