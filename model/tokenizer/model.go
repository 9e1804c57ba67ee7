package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// model cuts one word into vocabulary entries.
type model interface {
	tokenize(word string) []token
}

// maxID is far above any real vocabulary, and keeps a damaged file from exhausting memory.
const maxID = 1 << 24

type vocabulary struct {
	ids, added map[string]int32
	tokens     []string
	scores     []float64 // Of a Unigram model.
}

func parseVocabulary(entries gjson.Result) (*vocabulary, error) {
	const typicalEntryBytes = 20
	v := &vocabulary{ids: make(map[string]int32, len(entries.Raw)/typicalEntryBytes), added: map[string]int32{}}
	var err error
	scored := entries.IsArray()
	entries.ForEach(func(key, value gjson.Result) bool {
		token, id := key.Str, value.Int()
		if scored {
			token, id = value.Get("0").Str, key.Int()
			v.scores = append(v.scores, value.Get("1").Num)
		}
		v.ids[token] = int32(id)
		err = v.name(id, token)
		return err == nil
	})
	if len(v.ids) == 0 {
		return nil, errors.New("it has no vocabulary")
	}
	return v, err
}

func (v *vocabulary) name(id int64, token string) error {
	if id < 0 || id > maxID {
		return fmt.Errorf("the id %d of the token %q is out of range", id, token)
	}
	for len(v.tokens) <= int(id) {
		v.tokens = append(v.tokens, "")
	}
	v.tokens[id] = token
	return nil
}

func parseModel(fields map[string]gjson.Result, v *vocabulary, special map[int32]bool) (model, error) {
	// The oldest files name no type.
	switch kind := fields["type"].Str; {
	case kind == "BPE" || kind == "" && fields["merges"].Exists():
		return parseBytePair(fields, v)
	case kind == "Unigram" || kind == "" && v.scores != nil:
		return parseUnigram(fields, v, special)
	case kind == "WordPiece" || kind == "" && fields["max_input_chars_per_word"].Exists():
		unknown, ok := v.ids[fields["unk_token"].Str]
		if !ok {
			return nil, errors.New("its unknown token is not in the vocabulary")
		}
		return &wordPiece{v.ids, unknown, fields["continuing_subword_prefix"].Str, int(fields["max_input_chars_per_word"].Int())}, nil
	default:
		return nil, fmt.Errorf("the model %q is not supported", kind)
	}
}

// wordPiece takes the longest entry first.
type wordPiece struct {
	ids           map[string]int32
	unknown       int32
	prefix        string
	maxCharacters int
}

func (m *wordPiece) tokenize(word string) []token {
	unknown := []token{{m.unknown, 0, int32(len(word))}}
	if utf8.RuneCountInString(word) > m.maxCharacters {
		return unknown
	}
	var tokens []token
	for start, end, prefix := 0, len(word), ""; start < len(word); {
		if id, ok := m.ids[prefix+word[start:end]]; ok {
			tokens = append(tokens, token{id, int32(start), int32(end)})
			start, end, prefix = end, len(word), m.prefix
		} else if end--; end == start {
			return unknown
		}
	}
	return tokens
}

// unigram finds the split with the highest sum of scores.
type unigram struct {
	*vocabulary
	special      map[int32]bool
	unknown      int32
	unknownScore float64
	longest      int
}

func parseUnigram(fields map[string]gjson.Result, v *vocabulary, special map[int32]bool) (model, error) {
	const unknownPenalty = 10
	unknown := fields["unk_id"]
	if unknown.Type != gjson.Number || unknown.Int() < 0 || unknown.Int() >= int64(len(v.scores)) || fields["byte_fallback"].Bool() {
		return nil, errors.New("a Unigram model with byte fallback, or without an unknown token, is not supported")
	}
	m := &unigram{vocabulary: v, special: special, unknown: int32(unknown.Int()), unknownScore: slices.Min(v.scores) - unknownPenalty}
	for _, entry := range v.tokens {
		m.longest = max(m.longest, len(entry))
	}
	return m, nil
}

func (m *unigram) tokenize(word string) []token {
	type path struct {
		score float64
		last  token
	}
	best := make([]path, len(word)+1) // The best split of each prefix.
	extend := func(start, end int, id int32, score float64) {
		score += best[start].score
		if score > best[end].score || best[end].last.end == 0 {
			best[end] = path{score, token{id, int32(start), int32(end)}}
		}
	}
	for start := range word {
		_, size := utf8.DecodeRuneInString(word[start:])
		known := false
		for end := start + size; end <= min(len(word), start+m.longest); end++ {
			// Special tokens are entries too, but no text may turn into one here.
			if id, ok := m.ids[word[start:end]]; ok && !m.special[id] {
				extend(start, end, id, m.scores[id])
				known = known || end == start+size
			}
		}
		if !known {
			extend(start, start+size, m.unknown, m.unknownScore)
		}
	}
	var tokens []token
	for end := int32(len(word)); end > 0; end = best[end].last.start {
		if last := len(tokens) - 1; last >= 0 && tokens[last].id == m.unknown && best[end].last.id == m.unknown {
			tokens[last].start = best[end].last.start
		} else {
			tokens = append(tokens, best[end].last)
		}
	}
	slices.Reverse(tokens)
	return tokens
}
