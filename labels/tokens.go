package labels

import (
	"context"
	"fmt"
	"slices"

	"textsql/model/hub"
	"textsql/model/tokenizer"
)

// A Tokenizer is a model's tokenizer.json.
type Tokenizer = tokenizer.Tokenizer

// LoadTokenizer reads the tokenizer of a Hugging Face id or a local folder.
func LoadTokenizer(ctx context.Context, model string) (*Tokenizer, error) {
	repository, err := hub.Open(ctx, model)
	if err != nil {
		return nil, err
	}
	return tokenizer.Load(ctx, repository)
}

// Tokens are a tokenized prompt. A token belongs to the element in which it starts.
type Tokens struct {
	IDs []int32
	// Schema covers the block, any tags around it, and the rest of the user's text. So
	// where a template puts the question after the schema, the markers can still see it.
	Schema Span
	// Elements are parallel to the block's, and Markers to its Items.
	Elements []Span
	Markers  []int32
}

// Tokens gives the ids that tokenizing the whole prompt gives, with the
// tokenizer's own additions, such as [CLS], unless a chat frame supplies them.
func (b *Builder) Tokens(prompt Prompt) (Tokens, error) {
	block := prompt.Block
	ids, starts := b.encode(prompt)
	tokens := Tokens{IDs: ids, Elements: make([]Span, len(block.spans)), Markers: make([]int32, 0, len(block.markers))}
	added := 0
	if b.options.Frame == (tokenizer.Frame{}) {
		tokens.IDs = b.options.Tokenizer.Wrap(ids)
		added = slices.Index(b.options.Tokenizer.Wrap([]int32{-1}), -1)
	}
	next := 0
	// tokenAt is the first token that starts at or after a byte of the block; calls only move forward.
	tokenAt := func(offset int) int32 {
		for next < len(starts) && int(starts[next]) < prompt.blockStart+offset {
			next++
		}
		return int32(next + added)
	}
	tokens.Schema.Start = tokenAt(int(prompt.context.Start) - prompt.blockStart)
	for i, span := range block.spans {
		element := Span{tokenAt(int(span.Start)), tokenAt(int(span.End))}
		tokens.Elements[i] = element
		if block.marker == "" || block.Elements[i].Item < 0 {
			continue
		}
		// From the end, since a marker that is also the unknown token may occur earlier.
		marker := element.End - 1
		for marker >= element.Start && tokens.IDs[marker] != b.markerID {
			marker--
		}
		if marker < element.Start {
			return Tokens{}, fmt.Errorf("the tokenizer does not keep the marker %q after %s as one token: choose another with --marker", b.marker, block.Elements[i].Name)
		}
		tokens.Markers = append(tokens.Markers, marker)
	}
	tokens.Schema.End = tokenAt(int(prompt.context.End) - prompt.blockStart)
	return tokens, nil
}

// encode returns a prompt's ids and the byte at which each starts. A tokenizer
// cuts its text at special tokens before anything else, so what lies between
// the first and the last marker has the same tokens in every prompt.
func (b *Builder) encode(prompt Prompt) (ids, starts []int32) {
	block, vocabulary := prompt.Block, b.options.Tokenizer
	add := func(piece tokenizer.Encoding, from, to, base int) {
		ids = append(ids, piece.IDs[from:to]...)
		for _, offset := range piece.Offsets[from:to] {
			starts = append(starts, offset.Start+int32(base))
		}
	}
	if len(block.markers) < 2 {
		whole := vocabulary.Encode(prompt.Text)
		add(whole, 0, len(whole.IDs), 0)
		return ids, starts
	}
	first, last := block.markers[0], block.markers[len(block.markers)-1]
	block.tokenize.Do(func() { block.core = vocabulary.Encode(block.Text[first.Start:last.End]) })
	// Neighbouring pieces both hold the marker between them, as it may swallow white space.
	tailStart := prompt.blockStart + int(last.Start)
	head, tail := vocabulary.Encode(prompt.Text[:prompt.blockStart+int(first.End)]), vocabulary.Encode(prompt.Text[tailStart:])
	size := len(head.IDs) + len(block.core.IDs) + len(tail.IDs)
	ids, starts = make([]int32, 0, size), make([]int32, 0, size)
	add(head, 0, len(head.IDs), 0)
	add(block.core, 1, len(block.core.IDs), prompt.blockStart+int(first.Start))
	add(tail, 1, len(tail.IDs), tailStart)
	return ids, starts
}
