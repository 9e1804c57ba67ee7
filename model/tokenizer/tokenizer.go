// Package tokenizer reads Hugging Face tokenizer.json files. Its ids, offsets
// and decoding follow the Python tokenizers library, and it refuses a component
// that it does not know, because a guess would shift every span silently.
package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"textsql/internal/atomicfile"
	"textsql/model/hub"
)

// Span is a half-open range of bytes.
type Span struct{ Start, End int32 }

// Encoding holds token ids and, in parallel, the bytes of the text that each
// came from. Tokens that share one character each span the whole character.
type Encoding struct {
	IDs     []int32
	Offsets []Span
}

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	vocabulary *vocabulary
	// Added tokens are cut out first: some from the text as given, the others once it is normalized.
	rawAdded, normalizedAdded addedTokens
	special                   map[int32]bool
	normalizers               []normalizer
	preTokenizers             []preTokenizer
	byteLevel                 bool
	model                     model
	processor                 postProcessor
	decoders                  []decoder

	repository *hub.Repository
	config     gjson.Result // tokenizer_config.json
	encoders   encoderPool
}

// Load reads a model's tokenizer.json and, if it has one, its tokenizer_config.json.
func Load(ctx context.Context, repository *hub.Repository) (*Tokenizer, error) {
	definition, err := repository.Read(ctx, "tokenizer.json")
	if err != nil {
		return nil, err
	}
	tokenizer, err := parse(definition)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json of %s: %w", repository.Name(), err)
	}
	config, err := repository.Read(ctx, "tokenizer_config.json")
	if err != nil && !errors.Is(err, hub.ErrNotFound) {
		return nil, err
	} else if err == nil && !gjson.ValidBytes(config) {
		return nil, fmt.Errorf("tokenizer_config.json of %s is not valid JSON", repository.Name())
	}
	tokenizer.repository, tokenizer.config = repository, gjson.ParseBytes(config)
	return tokenizer, nil
}

func parse(definition []byte) (*Tokenizer, error) {
	if !gjson.ValidBytes(definition) {
		return nil, errors.New("it is not valid JSON")
	}
	file := gjson.ParseBytes(definition).Map()
	t := &Tokenizer{special: map[int32]bool{}}
	modelFields := file["model"].Map()
	var err error
	if t.vocabulary, err = parseVocabulary(modelFields["vocab"]); err != nil {
		return nil, err
	}
	if t.normalizers, err = parseSequence(file["normalizer"], "normalizers", parseNormalizer); err != nil {
		return nil, err
	}
	if t.preTokenizers, err = parseSequence(file["pre_tokenizer"], "pretokenizers", t.parsePreTokenizer); err != nil {
		return nil, err
	}
	if t.decoders, err = parseSequence(file["decoder"], "decoders", parseDecoder); err != nil {
		return nil, err
	}
	if err := t.processor.parse(file["post_processor"]); err != nil {
		return nil, err
	}
	if err := t.parseAdded(file["added_tokens"]); err != nil {
		return nil, err
	}
	if t.model, err = parseModel(modelFields, t.vocabulary, t.special); err != nil {
		return nil, err
	}
	return t, nil
}

// parseSequence flattens a component that may be null, single, or a Sequence with its members under key.
func parseSequence[Step any](component gjson.Result, key string, parse func(gjson.Result) ([]Step, error)) ([]Step, error) {
	if component.Type == gjson.Null {
		return nil, nil
	}
	if component.Get("type").Str != "Sequence" {
		return parse(component)
	}
	var steps []Step
	for _, member := range component.Get(key).Array() {
		more, err := parseSequence(member, key, parse)
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

func unsupported(role string, component gjson.Result) error {
	return fmt.Errorf("the %s %q is not supported", role, component.Get("type").Str)
}

// enabled reads an option that is on unless the file turns it off.
func enabled(component gjson.Result, key string) bool {
	return component.Get(key).Type != gjson.False
}

// Encode tokenizes trusted text, in which the text of a special token is that
// token. It neither pads nor truncates, and adds no token: see [Tokenizer.Wrap].
func (t *Tokenizer) Encode(text string) Encoding {
	encoding := newEncoding(text)
	t.encode(&encoding, text, 0, true)
	return encoding
}

// EncodeText is Encode for users' text: the text of a special token stays text.
func (t *Tokenizer) EncodeText(text string) Encoding {
	encoding := newEncoding(text)
	t.AppendText(&encoding, text, 0)
	return encoding
}

// AppendText adds the tokens of EncodeText to encoding, with offsets that count from base.
func (t *Tokenizer) AppendText(encoding *Encoding, text string, base int) {
	t.encode(encoding, text, base, false)
}

func newEncoding(text string) Encoding {
	expected := len(text)/3 + 4
	return Encoding{make([]int32, 0, expected), make([]Span, 0, expected)}
}

// Wrap returns ids between the tokens that the model expects around one text, such as [CLS] and [SEP].
func (t *Tokenizer) Wrap(ids []int32) []int32 {
	return slices.Concat(t.processor.before, ids, t.processor.after)
}

// TokenID returns the id of a vocabulary entry or added token.
func (t *Tokenizer) TokenID(token string) (int32, bool) {
	if id, ok := t.vocabulary.added[token]; ok {
		return id, true
	}
	id, ok := t.vocabulary.ids[token]
	return id, ok
}

// Token returns the vocabulary's spelling of an id, or "" if it has none.
func (t *Tokenizer) Token(id int32) string {
	if id < 0 || int(id) >= t.Size() {
		return ""
	}
	return t.vocabulary.tokens[id]
}

// Size is one more than the highest id.
func (t *Tokenizer) Size() int { return len(t.vocabulary.tokens) }

// IsSpecial reports whether id is a control token, such as the end of text.
func (t *Tokenizer) IsSpecial(id int32) bool { return t.special[id] }

// Special returns the token that tokenizer_config.json names for a role such as "eos_token", or "".
func (t *Tokenizer) Special(role string) string {
	token := t.config.Get(role)
	if token.IsObject() {
		token = token.Get("content")
	}
	return token.Str
}

// Save copies the tokenizer's files into a model folder.
func (t *Tokenizer) Save(ctx context.Context, folder string) error {
	for _, name := range []string{"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"} {
		content, err := t.repository.Read(ctx, name)
		if errors.Is(err, hub.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		if err := atomicfile.WriteBytes(filepath.Join(folder, name), content); err != nil {
			return err
		}
	}
	// The template in use goes into the file that wins.
	template, err := t.chatTemplate(ctx)
	if errors.Is(err, ErrNoChatTemplate) {
		return nil
	} else if err != nil {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(folder, chatTemplateFile), []byte(template))
}
