package tokenizer

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

type normalizer func(text) text

func parseNormalizer(component gjson.Result) ([]normalizer, error) {
	switch component.Get("type").Str {
	case "NFC":
		return []normalizer{unicodeForm(norm.NFC)}, nil
	case "NFD":
		return []normalizer{unicodeForm(norm.NFD)}, nil
	case "NFKC":
		return []normalizer{unicodeForm(norm.NFKC)}, nil
	case "NFKD":
		return []normalizer{unicodeForm(norm.NFKD)}, nil
	case "Lowercase":
		return []normalizer{perCharacter(appendLower)}, nil
	case "BertNormalizer":
		return bertNormalizers(component), nil
	case "Prepend":
		prefix := component.Get("prepend").Str
		return []normalizer{func(t text) text { return t.prepend(prefix) }}, nil
	case "Strip":
		return []normalizer{stripSpace(component.Get("strip_left").Bool(), component.Get("strip_right").Bool())}, nil
	case "Replace":
		find, err := parsePattern(component.Get("pattern"))
		content := component.Get("content").Str
		return []normalizer{func(t text) text { return t.replace(find, content) }}, err
	case "Precompiled":
		table, err := parseCharacterMap(component.Get("precompiled_charsmap").Str)
		return []normalizer{table.normalize}, err
	}
	return nil, unsupported("normalizer", component)
}

func unicodeForm(form norm.Form) normalizer {
	return func(input text) text {
		if form.QuickSpanString(input.value) == len(input.value) {
			return input
		}
		result := newRewriter(input)
		for start := 0; start < len(input.value); {
			end := start + max(form.NextBoundaryInString(input.value[start:], true), 1)
			segment := input.slice(start, end)
			origins, characters := segment.characterOrigins(), []rune(form.String(segment.value))
			// Composing and decomposing change the first character; the marks after it keep their places.
			for i, character := range characters {
				source := 0
				if i > 0 {
					source = max(0, i+len(origins)-len(characters))
				}
				result.write(string(character), origins[source])
			}
			start = end
		}
		return result.text()
	}
}

func stripSpace(left, right bool) normalizer {
	return func(t text) text {
		if left {
			t = t.slice(len(t.value)-len(strings.TrimLeftFunc(t.value, unicode.IsSpace)), len(t.value))
		}
		if right {
			t = t.slice(0, len(strings.TrimRightFunc(t.value, unicode.IsSpace)))
		}
		return t
	}
}

func perCharacter(change func([]byte, rune) []byte) normalizer {
	return func(t text) text { return t.mapCharacters(change) }
}

func bertNormalizers(component gjson.Result) []normalizer {
	var steps []normalizer
	if enabled(component, "clean_text") {
		steps = append(steps, perCharacter(appendCleaned))
	}
	if enabled(component, "handle_chinese_chars") {
		steps = append(steps, perCharacter(appendSpacedIdeograph))
	}
	lowercase, strip := enabled(component, "lowercase"), component.Get("strip_accents")
	if strip.Bool() || strip.Type == gjson.Null && lowercase {
		steps = append(steps, unicodeForm(norm.NFD), perCharacter(appendUnlessAccent))
	}
	if lowercase {
		steps = append(steps, perCharacter(appendLower))
	}
	return steps
}

func appendLower(to []byte, character rune) []byte {
	if character == 'İ' { // The one letter whose lower case is two characters.
		return append(to, "i\u0307"...)
	}
	return utf8.AppendRune(to, unicode.ToLower(character))
}

func appendCleaned(to []byte, character rune) []byte {
	switch {
	case ' ' <= character && character <= '~':
	case character == '\t' || character == '\n' || character == '\r':
		character = ' '
	case character == utf8.RuneError || unicode.In(character, unicode.Cc, unicode.Cf, unicode.Co):
		return to
	case unicode.IsSpace(character):
		character = ' '
	}
	return utf8.AppendRune(to, character)
}

// appendSpacedIdeograph uses BERT's own list of blocks, which is not unicode.Han.
func appendSpacedIdeograph(to []byte, c rune) []byte {
	if 0x3400 <= c && c <= 0x4DBF || 0x4E00 <= c && c <= 0x9FFF || 0xF900 <= c && c <= 0xFAFF ||
		0x20000 <= c && c <= 0x2A6DF || 0x2A700 <= c && c <= 0x2B81F || 0x2B920 <= c && c <= 0x2CEAF || 0x2F800 <= c && c <= 0x2FA1F {
		return append(utf8.AppendRune(append(to, ' '), c), ' ')
	}
	return utf8.AppendRune(to, c)
}

func appendUnlessAccent(to []byte, character rune) []byte {
	if character >= utf8.RuneSelf && unicode.Is(unicode.Mn, character) {
		return to
	}
	return utf8.AppendRune(to, character)
}

// characterMap is SentencePiece's normalization table: a double-array trie
// whose leaves point into a block of NUL-terminated replacements.
type characterMap struct {
	units        []uint32
	replacements string
}

func parseCharacterMap(encoded string) (*characterMap, error) {
	blob, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(blob) < 8 || int64(binary.LittleEndian.Uint32(blob)) > int64(len(blob)-4) {
		return nil, errors.New("the table of the Precompiled normalizer is damaged")
	}
	size := int(binary.LittleEndian.Uint32(blob))
	table := &characterMap{units: make([]uint32, size/4), replacements: string(blob[4+size:])}
	for i := range table.units {
		table.units[i] = binary.LittleEndian.Uint32(blob[4+4*i:])
	}
	return table, nil
}

func (m *characterMap) unit(position uint32) uint32 {
	if int(position) >= len(m.units) {
		return 1 << 31 // Matches no label.
	}
	return m.units[position]
}

// lookup returns the replacement for the shortest prefix of key that has one.
func (m *characterMap) lookup(key string) (string, bool) {
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	position := offset(m.unit(0))
	for i := 0; i < len(key) && key[i] != 0; i++ {
		position ^= uint32(key[i])
		unit := m.unit(position)
		if unit&(1<<31|0xFF) != uint32(key[i]) {
			break
		}
		position ^= offset(unit)
		if hasLeaf := unit>>8&1 == 1; hasLeaf {
			start := min(int(m.unit(position)&(1<<31-1)), len(m.replacements))
			replacement, _, _ := strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// normalize tries a short grapheme whole, and otherwise each of its characters, as the reference does.
func (m *characterMap) normalize(input text) text {
	result := newRewriter(input)
	for start := 0; start < len(input.value); {
		grapheme := input.slice(start, start+graphemeSize(input.value[start:]))
		start += len(grapheme.value)
		if len(grapheme.value) < 6 && m.replace(result, grapheme) {
			continue
		}
		for grapheme.value != "" {
			_, size := utf8.DecodeRuneInString(grapheme.value)
			if character := grapheme.slice(0, size); !m.replace(result, character) {
				result.keep(character)
			}
			grapheme = grapheme.slice(size, len(grapheme.value))
		}
	}
	return result.text()
}

func graphemeSize(value string) int {
	if value[0] < utf8.RuneSelf && value[0] != '\r' && (len(value) == 1 || value[1] < utf8.RuneSelf) {
		return 1
	}
	grapheme, _, _, _ := uniseg.FirstGraphemeClusterInString(value, -1)
	return len(grapheme)
}

func (m *characterMap) replace(result *rewriter, source text) bool {
	replacement, ok := m.lookup(source.value)
	if ok {
		origins := source.characterOrigins()
		for i, character := range []rune(replacement) {
			result.write(string(character), origins[min(i, len(origins)-1)])
		}
	}
	return ok
}
