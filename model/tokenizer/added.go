package tokenizer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// addedToken is matched in the text before the model sees it.
type addedToken struct {
	id                                         int32
	content                                    string
	special, singleWord, stripLeft, stripRight bool
}

// addedTokens lists tokens by their first byte, longest first.
type addedTokens struct {
	byFirstByte      [256][]addedToken
	any, anyOrdinary bool
}

func (t *Tokenizer) parseAdded(list gjson.Result) error {
	for _, entry := range list.Array() {
		token := addedToken{
			id: int32(entry.Get("id").Int()), content: entry.Get("content").Str,
			special: entry.Get("special").Bool(), singleWord: entry.Get("single_word").Bool(),
			stripLeft: entry.Get("lstrip").Bool(), stripRight: entry.Get("rstrip").Bool(),
		}
		if err := t.vocabulary.name(entry.Get("id").Int(), token.content); err != nil {
			return err
		}
		t.vocabulary.added[token.content], t.special[token.id] = token.id, token.special
		set := &t.rawAdded
		if entry.Get("normalized").Bool() {
			set, token.content = &t.normalizedAdded, t.normalize(text{value: token.content}).value
		}
		if token.content == "" {
			return fmt.Errorf("the added token %d is empty", token.id)
		}
		set.add(token)
	}
	return nil
}

func (a *addedTokens) add(token addedToken) {
	list := &a.byFirstByte[token.content[0]]
	position, _ := slices.BinarySearchFunc(*list, token, func(x, y addedToken) int { return len(y.content) - len(x.content) })
	*list = slices.Insert(*list, position, token)
	a.any, a.anyOrdinary = true, a.anyOrdinary || !token.special
}

// split hands the added tokens of input to found, and the stretches between them to between.
func (a *addedTokens) split(input text, matchSpecial bool, found func(int32, Span), between func(text)) {
	value, done := input.value, 0
	if a.anyOrdinary || a.any && matchSpecial {
		for position := 0; position < len(value); {
			token := a.longestPrefix(value[position:])
			if token == nil {
				position++
				continue
			}
			start, end := position, position+len(token.content)
			position = end
			if token.special && !matchSpecial || token.singleWord && touchesWord(value, start, end) {
				continue
			}
			if token.stripLeft {
				start = done + len(strings.TrimRightFunc(value[done:start], unicode.IsSpace))
			}
			if token.stripRight {
				end = len(value) - len(strings.TrimLeftFunc(value[end:], unicode.IsSpace))
			}
			if done < start {
				between(input.slice(done, start))
			}
			found(token.id, input.origin(start, end))
			done, position = end, end
		}
	}
	if done < len(value) {
		between(input.slice(done, len(value)))
	}
}

func (a *addedTokens) longestPrefix(value string) *addedToken {
	candidates := a.byFirstByte[value[0]]
	for i := range candidates {
		if strings.HasPrefix(value, candidates[i].content) {
			return &candidates[i]
		}
	}
	return nil
}

func touchesWord(value string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(value[:start])
	after, _ := utf8.DecodeRuneInString(value[end:])
	inWord := func(character rune) bool { return unicode.In(character, unicode.L, unicode.M, unicode.Nd, unicode.Pc) }
	return inWord(before) || inWord(after)
}
