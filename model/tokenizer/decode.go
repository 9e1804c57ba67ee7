package tokenizer

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	textunicode "golang.org/x/text/encoding/unicode"
)

// decoder rewrites a list of tokens, perhaps in place.
type decoder func(tokens []string) []string

// Decode turns ids into text. It leaves out ids that the vocabulary lacks and, if asked, special tokens.
func (t *Tokenizer) Decode(ids []int32, skipSpecial bool) string {
	tokens := make([]string, 0, len(ids))
	for _, id := range ids {
		if token := t.Token(id); token != "" && (!skipSpecial || !t.special[id]) {
			tokens = append(tokens, token)
		}
	}
	if t.decoders == nil {
		return strings.Join(tokens, " ")
	}
	for _, decode := range t.decoders {
		tokens = decode(tokens)
	}
	return strings.Join(tokens, "")
}

func parseDecoder(component gjson.Result) ([]decoder, error) {
	switch component.Get("type").Str {
	case "ByteLevel":
		return []decoder{decodeByteLevel}, nil
	case "ByteFallback":
		return []decoder{decodeByteFallback}, nil
	case "Fuse":
		return []decoder{func(tokens []string) []string { return []string{strings.Join(tokens, "")} }}, nil
	case "WordPiece":
		return []decoder{wordPieceDecoder(component.Get("prefix").Str, component.Get("cleanup").Bool())}, nil
	case "Metaspace":
		options, err := parseMetaspace(component)
		return []decoder{perToken(options.decode)}, err
	case "Replace":
		find, err := parsePattern(component.Get("pattern"))
		content := component.Get("content").Str
		return []decoder{perToken(func(_ int, token string) string { return text{value: token}.replace(find, content).value })}, err
	case "Strip":
		return []decoder{stripDecoder(component.Get("content").Str, component.Get("start").Int(), component.Get("stop").Int())}, nil
	}
	return nil, unsupported("decoder", component)
}

func perToken(change func(position int, token string) string) decoder {
	return func(tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = change(i, token)
		}
		return tokens
	}
}

func decodeByteLevel(tokens []string) []string {
	var raw []byte
	for _, token := range tokens {
		raw = appendSpelled(raw, token)
	}
	valid, _ := textunicode.UTF8.NewDecoder().Bytes(raw) // It replaces what is ill-formed, and never fails.
	return []string{string(valid)}
}

func decodeByteFallback(tokens []string) []string {
	var decoded []string
	var pending []byte
	flush := func() {
		if !utf8.Valid(pending) {
			decoded = append(decoded, strings.Repeat(string(utf8.RuneError), len(pending)))
		} else if len(pending) > 0 {
			decoded = append(decoded, string(pending))
		}
		pending = pending[:0]
	}
	for _, token := range tokens {
		if value, isByte := fallbackByte(token); isByte {
			pending = append(pending, value)
			continue
		}
		flush()
		decoded = append(decoded, token)
	}
	flush()
	return decoded
}

func wordPieceDecoder(prefix string, cleanUp bool) decoder {
	return perToken(func(position int, token string) string {
		if rest, continues := strings.CutPrefix(token, prefix); position > 0 && continues {
			token = rest
		} else if position > 0 {
			token = " " + token
		}
		if cleanUp {
			for _, attached := range [...]string{" .", " ?", " !", " ,", " n't", " 'm", " 's", " 've", " 're"} {
				token = strings.ReplaceAll(token, attached, attached[1:])
			}
		}
		return token
	})
}

func (m metaspace) decode(position int, token string) string {
	if position == 0 && m.prepend != "never" {
		return strings.ReplaceAll(token, m.mark, "")
	}
	return strings.ReplaceAll(token, m.mark, " ")
}

func stripDecoder(content string, fromStart, fromEnd int64) decoder {
	return perToken(func(_ int, token string) string {
		for range min(fromStart, int64(len(token))) {
			token = strings.TrimPrefix(token, content)
		}
		for range min(fromEnd, int64(len(token))) {
			token = strings.TrimSuffix(token, content)
		}
		return token
	})
}
