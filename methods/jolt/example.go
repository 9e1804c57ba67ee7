package jolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"

	"textsql/dataset"
	"textsql/labels"
	"textsql/model/tokenizer"
)

// An encodedExample is a tokenized prompt and, for training, its answer.
type encodedExample struct {
	labels.Tokens
	Block *labels.Block
	// Gold is parallel to the block's items.
	Gold []bool
	// Target is the answer, with its end-of-turn token.
	Target []int32
}

// Length counts the tokens of the prompt and the answer.
func (e *encodedExample) Length() int { return len(e.IDs) + len(e.Target) }

// An objective is what one model is trained to do.
type objective int

// The objectives. All but the first are the paper's baselines, which have no markers and no head.
const (
	// linkAndWrite is JOLT-SQL.
	linkAndWrite objective = iota
	// writeFromAll writes SQL from the whole schema.
	writeFromAll
	// listLinks and writeFromLinks are the two stages of generative linking.
	listLinks
	writeFromLinks
)

// A promptEncoder turns questions into a model's tokens.
type promptEncoder struct {
	*labels.Builder
	Tokenizer *tokenizer.Tokenizer
	settings  modelSettings
	endOfTurn []int32
}

// newEncoder puts prompts in the tokenizer's chat template or, without one, in a plain frame.
func newEncoder(ctx context.Context, vocabulary *tokenizer.Tokenizer, settings modelSettings, dialect dataset.Dialect) (*promptEncoder, error) {
	frame, err := vocabulary.ChatFrame(ctx, settings.System)
	if errors.Is(err, tokenizer.ErrNoChatTemplate) {
		wrapped := vocabulary.Wrap([]int32{-1})
		start := vocabulary.Decode(wrapped[:slices.Index(wrapped, -1)], false)
		if settings.System != "" {
			start += settings.System + "\n\n"
		}
		frame = tokenizer.Frame{BeforeUser: start, BeforeAnswer: "### Answer:\n", AfterAnswer: vocabulary.Special("eos_token")}
	} else if err != nil {
		return nil, err
	}
	if frame.AfterAnswer == "" {
		return nil, errors.New("the tokenizer names no token that ends an answer")
	}
	builder, err := labels.NewBuilder(labels.Options{
		Dialect: dialect, NoEvidence: settings.NoEvidence, Descriptions: settings.Descriptions, Layout: settings.layout(),
		NoMarkers: settings.Variant != Joint, Marker: settings.Marker, Tokenizer: vocabulary, Frame: frame,
	})
	return &promptEncoder{builder, vocabulary, settings, vocabulary.Encode(frame.AfterAnswer).IDs}, err
}

// EndOfTurn returns the token that ends every target.
func (e *promptEncoder) EndOfTurn() int32 { return e.endOfTurn[len(e.endOfTurn)-1] }

// Question encodes a prompt alone.
func (e *promptEncoder) Question(kind objective, block *labels.Block, example dataset.Example) (*encodedExample, error) {
	prompt := e.Ask(block, example, "")
	if kind == listLinks {
		prompt = e.AskForLinks(block, example)
	}
	tokens, err := e.Tokens(prompt)
	return &encodedExample{Tokens: tokens, Block: block}, err
}

// errTooLong marks an example that is over the length limit however it is pruned.
var errTooLong = errors.New("too long")

// Training encodes an example with its gold links. One over the length limit
// loses columns that its gold does not use, and pruned says so; its answer is never cut.
func (e *promptEncoder) Training(kind objective, block *labels.Block, example dataset.Example, links []string) (encoded *encodedExample, pruned bool, err error) {
	answer := strings.TrimSpace(example.SQL)
	switch kind {
	case listLinks:
		answer = strings.Join(links, "\n")
	case writeFromLinks:
		block = block.Pruned(block.Select(links))
	}
	target := slices.Concat(e.Tokenizer.EncodeText(answer).IDs, e.endOfTurn)
	encode := func(block *labels.Block) (fits bool) {
		if encoded, err = e.Question(kind, block, example); err == nil {
			encoded.Gold, encoded.Target = block.Select(links), target
		}
		return err == nil && encoded.Length() <= e.settings.MaxLength
	}
	if encode(block) || err != nil {
		return encoded, false, err
	}
	gold := encoded.Gold
	spare := spareColumns(block, gold, rand.New(rand.NewPCG(uint64(example.Index), 0)))
	with := func(count int) *labels.Block {
		selected := slices.Clone(gold)
		for _, item := range spare[:count] {
			selected[item] = true
		}
		return block.Pruned(selected)
	}
	fitting := sort.Search(len(spare), func(count int) bool { return !encode(with(count + 1)) })
	if !encode(with(fitting)) && err == nil {
		err = fmt.Errorf("%w: it has %d tokens with only the columns that its gold uses, and the limit is %d", errTooLong, encoded.Length(), e.settings.MaxLength)
	}
	return encoded, true, err
}

// spareColumns lists the columns that a gold does not use, most worth keeping
// first. They come in random order, but a few to a table, since each table that
// is shown costs its header and keys too. Some are always from unused tables:
// the linker would otherwise learn that every table that it sees is needed.
func spareColumns(block *labels.Block, gold []bool, random *rand.Rand) []int {
	var spare []int
	ranks := make([]float64, len(gold))
	var tableRank float64
	for i, kept := range block.Keep(gold) {
		switch element := block.Elements[i]; {
		case element.Kind == labels.Header && kept:
			tableRank = 0
		case element.Kind == labels.Header:
			tableRank = random.Float64() * float64(len(block.Schema.Tables)) / 2
		case element.Kind == labels.Column && !kept:
			spare = append(spare, element.Item)
			ranks[element.Item] = tableRank + random.Float64()
		}
	}
	slices.SortFunc(spare, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	return spare
}

// Parts encodes a question for linking. A schema over the length limit is cut
// into parts that fit, each with the question.
func (e *promptEncoder) Parts(kind objective, block *labels.Block, example dataset.Example) ([]*encodedExample, error) {
	whole, err := e.Question(kind, block, example)
	if err != nil || whole.Length() <= e.settings.MaxLength {
		return []*encodedExample{whole}, err
	}
	var columns []int
	for _, element := range block.Elements {
		if element.Kind == labels.Column {
			columns = append(columns, element.Item)
		}
	}
	if len(columns) < 2 {
		return nil, fmt.Errorf("%w: the question with one column has %d tokens, and the limit is %d", errTooLong, whole.Length(), e.settings.MaxLength)
	}
	var parts []*encodedExample
	for half := range slices.Chunk(columns, (len(columns)+1)/2) {
		selected := make([]bool, len(block.Items))
		for _, item := range half {
			selected[item] = true
		}
		more, err := e.Parts(kind, block.Pruned(selected), example)
		if err != nil {
			return nil, err
		}
		parts = append(parts, more...)
	}
	return parts, nil
}
