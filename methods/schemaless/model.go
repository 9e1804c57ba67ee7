package schemaless

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"textsql/engine"
	"textsql/internal/atomicfile"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
)

const (
	settingsFile = "schemaless.json"
	// formatVersion 2 adds short SQL and hints. Other models keep 1, which older releases read too.
	formatVersion = 2

	// maxTokens is the most tokens of an input or a target.
	maxTokens = 1024
)

// A tunedModel is a T5 with what it needs to answer in SQL. It is not safe for concurrent use.
type tunedModel struct {
	Network *model.T5
	*codec
	answerBounds
	// spelling is nil for a model that writes without the guide.
	spelling *model.Spelling
}

// answerBounds limit what a model may write.
type answerBounds struct {
	// Vocabulary holds the tokens that an answer may have besides its question's. Nil allows all.
	Vocabulary []int32 `json:"vocabulary,omitempty"`
	// AnswerTokens is where an answer that does not end is given up.
	AnswerTokens int `json:"answer_tokens"`
}

type storedSettings struct {
	FormatVersion int `json:"format_version"`
	notation
	answerBounds
}

// Tokens returns the ids of an input or a target, with the end token.
func (c *codec) Tokens(text string) []int32 {
	return c.alphabet.tokenizer.Wrap(c.alphabet.tokenizer.EncodeText(text).IDs)
}

// Bounds returns limits that leave room for every training target, phrase and number.
func (c *corpus) Bounds(restrictVocabulary bool) answerBounds {
	var bounds answerBounds
	for i := range c.examples {
		target := c.Tokens(c.Pair(i).Target)
		bounds.AnswerTokens = max(bounds.AnswerTokens, min(2*len(target), maxTokens))
		bounds.Vocabulary = append(bounds.Vocabulary, target...)
	}
	for phrase := range c.Phrases {
		// A phrase has other tokens after a dot than after a space.
		bounds.Vocabulary = append(bounds.Vocabulary, c.Tokens(phrase+" t."+phrase)...)
	}
	for number := range 100 { // A question may spell a number out.
		bounds.Vocabulary = append(bounds.Vocabulary, c.Tokens(fmt.Sprint(number))...)
	}
	slices.Sort(bounds.Vocabulary)
	bounds.Vocabulary = slices.Compact(bounds.Vocabulary)
	if !restrictVocabulary {
		bounds.Vocabulary = nil
	}
	return bounds
}

// SaveSettings writes the notation and the tokenizer into the folder of a saved network.
func (m *tunedModel) SaveSettings(ctx context.Context, folder string) error {
	version := 1
	if m.Short || m.Hints {
		version = formatVersion
	}
	content, err := json.Marshal(storedSettings{version, *m.notation, m.answerBounds})
	if err != nil {
		return err
	}
	return errors.Join(atomicfile.WriteBytes(filepath.Join(folder, settingsFile), content), m.alphabet.tokenizer.Save(ctx, folder))
}

// loadModel reads a trained model for answering. The caller closes its Network.
func loadModel(ctx context.Context, idOrFolder string, hardware torch.Options) (*tunedModel, error) {
	repository, err := hub.Open(ctx, idOrFolder)
	if err != nil {
		return nil, err
	}
	content, err := repository.Read(ctx, settingsFile)
	if errors.Is(err, hub.ErrNotFound) {
		return nil, fmt.Errorf("%s is not the output of a finished `textsql train schemaless`: it has no %s", idOrFolder, settingsFile)
	} else if err != nil {
		return nil, err
	}
	var stored storedSettings
	if err := json.Unmarshal(content, &stored); err != nil {
		return nil, fmt.Errorf("cannot read %s of %s: %w", settingsFile, idOrFolder, err)
	} else if stored.FormatVersion < 1 || stored.FormatVersion > formatVersion || stored.Schema == nil {
		return nil, fmt.Errorf("%s of %s is damaged or from a newer textsql", settingsFile, idOrFolder)
	}
	words, err := tokenizer.Load(ctx, repository)
	if err != nil {
		return nil, err
	}
	placement, err := hardware.Apply()
	if err != nil {
		return nil, err
	}
	network, err := model.Load(ctx, repository, placement, model.NewT5)
	if err != nil {
		return nil, err
	}
	if err := network.Freeze(); err != nil {
		network.Close()
		return nil, err
	}
	return &tunedModel{Network: network, codec: newCodec(&stored.notation, words), answerBounds: stored.answerBounds}, nil
}

// An reply is a model's reply to one question.
type reply struct {
	restored
	Input string
	// Candidates are the texts that the model wrote, likeliest first.
	Candidates                []candidate
	InputTokens, OutputTokens int
}

// beamMargin drops a beam that is this much less likely, in nats, than the best. What is known of values seldom makes up more.
const beamMargin = 4

// Answer replies to each question. The database, which may be nil, serves value recovery.
func (m *tunedModel) Answer(ctx context.Context, database engine.Database, questions []string, beams, batchSize int) ([]reply, error) {
	if err := m.openForHints(ctx, database); err != nil {
		return nil, err
	}
	answers := make([]reply, len(questions))
	var inputs [][]int32
	var asked []int
	for i, question := range questions {
		answers[i].Input = m.Input(question)
		input := m.Tokens(answers[i].Input)
		answers[i].InputTokens = len(input)
		if len(input) > maxTokens {
			answers[i].Problem = fmt.Errorf("the question has %d tokens, and the limit is %d", len(input), maxTokens)
		} else {
			inputs = append(inputs, input)
			asked = append(asked, i)
		}
	}
	options := model.GenerateOptions{MaxTokens: m.AnswerTokens, Beams: beams, BeamMargin: beamMargin, BatchSize: batchSize}
	if m.spelling != nil {
		options.Guide = &model.Guide{Spelling: m.spelling, Languages: slices.Repeat([]model.Language{newLanguage(m.codec)}, len(inputs))}
	}
	generated, err := m.Network.Generate(ctx, inputs, m.Vocabulary, options)
	if err != nil {
		return nil, err
	}
	for i, best := range generated {
		answer := &answers[asked[i]]
		answer.OutputTokens = len(best.Tokens) + 1
		for _, beam := range append([]model.Answer{best}, best.Others...) {
			if !beam.Cut {
				answer.Candidates = append(answer.Candidates, candidate{m.alphabet.tokenizer.Decode(beam.Tokens, true), beam.LogProbability})
			}
		}
		slices.SortStableFunc(answer.Candidates, func(a, b candidate) int { return cmp.Compare(b.Score, a.Score) })
		if answer.restored, err = m.Restore(ctx, database, questions[asked[i]], answer.Candidates); err != nil {
			return nil, err
		}
	}
	return answers, nil
}
