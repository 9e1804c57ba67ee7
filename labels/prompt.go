// Package labels turns examples into JOLT-SQL training data: the schema items
// that a gold query uses, a prompt with a marker after each item, and the spans
// of the prompt's parts in bytes and tokens.
package labels

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/internal/lazy"
	"textsql/model/tokenizer"
)

// DefaultMarker is the paper's marker, the padding token of Qwen2.
const DefaultMarker = "<|endoftext|>"

const (
	openingTag = "<schema>\n"
	closingTag = "</schema>\n"
	// The cache of blocks is emptied at this much schema text, about 100 MB in all.
	cachedTextLimit = 12 << 20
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
	Dialect      dataset.Dialect
	NoEvidence   bool
	Descriptions bool
	// NoValues leaves out the columns' example cells.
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
func NewBuilder(options Options) (*Builder, error) {
	options.Dialect = cmp.Or(options.Dialect, dataset.SQLite)
	b := &Builder{options: options, reserved: []string{strings.TrimSpace(openingTag), strings.TrimSpace(closingTag)}}
	if !options.NoMarkers {
		if err := b.chooseMarker(); err != nil {
			return nil, err
		}
	}
	b.reserved = append(b.reserved, cmp.Or(b.marker, DefaultMarker))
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

// Block renders a schema, or recalls it: the schema must not change afterwards.
func (b *Builder) Block(schema *dataset.Schema) *Block {
	block, _ := b.blocks.Get(schema, func() (*Block, error) {
		block := b.render(schema)
		b.cachedText.Add(int64(len(block.Text)))
		return block, nil
	})
	// A block that is too large by itself stays until the next one comes.
	if total := b.cachedText.Load(); total > cachedTextLimit && total > int64(len(block.Text)) {
		b.cachedText.Store(0)
		b.blocks.Clear()
	}
	return block
}

// A Prompt is an instruction, a question and a schema.
type Prompt struct {
	Text       string
	Block      *Block
	blockStart int
}

// Prompt asks for the query that answers a question.
func (b *Builder) Prompt(block *Block, question, evidence string) Prompt {
	return b.prompt("Write one "+b.options.Dialect.Title()+" query that answers the question.", block, question, evidence)
}

// LinkPrompt asks for the items that a question needs, as generative schema linking does.
func (b *Builder) LinkPrompt(block *Block, question, evidence string) Prompt {
	return b.prompt("List the columns that the question needs, one on each line.", block, question, evidence)
}

func (b *Builder) prompt(instruction string, block *Block, question, evidence string) Prompt {
	head := b.options.Frame.BeforeUser + instruction + "\n### Question:\n" + b.escape(strings.TrimSpace(question))
	if evidence = strings.TrimSpace(evidence); evidence != "" && !b.options.NoEvidence {
		head += "\n\n### Evidence:\n" + b.escape(evidence)
	}
	head += "\n\n### Schema:\n" + openingTag
	return Prompt{Text: head + block.Text + closingTag + b.options.Frame.BeforeAnswer, Block: block, blockStart: len(head)}
}
