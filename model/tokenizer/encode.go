package tokenizer

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// The word cache starts afresh at maxCachedTokens, which bounds it at about 20 MB for each goroutine.
const (
	maxCachedTokens    = 1 << 18
	maxCachedWordBytes = 256
)

// token is an id with its bytes within a word.
type token struct{ id, start, end int32 }

// encoder is one goroutine's working state, so that the word cache needs no lock.
type encoder struct {
	tokenizer *Tokenizer
	split     func(text) // The pre-tokenizers, chained, ending in word.
	output    Encoding
	words     map[string]Span // Ranges of tokens.
	tokens    []token
}

// encoderPool keeps encoders for good: sync.Pool would drop their caches at garbage collections.
type encoderPool struct {
	sync.Mutex
	idle []*encoder
}

func (t *Tokenizer) takeEncoder() *encoder {
	t.encoders.Lock()
	defer t.encoders.Unlock()
	if last := len(t.encoders.idle) - 1; last >= 0 {
		e := t.encoders.idle[last]
		t.encoders.idle = t.encoders.idle[:last]
		return e
	}
	e := &encoder{tokenizer: t, words: map[string]Span{}}
	e.split = e.word
	for i := len(t.preTokenizers) - 1; i >= 0; i-- {
		step, next := t.preTokenizers[i], e.split
		e.split = func(piece text) { step(piece, next) }
	}
	return e
}

func (t *Tokenizer) encode(output *Encoding, input string, base int, matchSpecial bool) {
	e := t.takeEncoder()
	e.output = *output
	whole := text{value: input, base: int32(base)}
	t.rawAdded.split(whole, matchSpecial, e.add, func(piece text) {
		t.normalizedAdded.split(t.normalize(piece), matchSpecial, e.add, e.split)
	})
	if t.processor.trimOffsets {
		t.trimOffsets(e.output, len(output.IDs), whole)
	}
	*output, e.output = e.output, Encoding{}

	t.encoders.Lock()
	defer t.encoders.Unlock()
	t.encoders.idle = append(t.encoders.idle, e)
}

func (t *Tokenizer) normalize(piece text) text {
	for _, normalize := range t.normalizers {
		piece = normalize(piece)
	}
	return piece
}

func (e *encoder) add(id int32, origin Span) {
	e.output.IDs = append(e.output.IDs, id)
	e.output.Offsets = append(e.output.Offsets, origin)
}

func (e *encoder) word(word text) {
	for _, token := range e.wordTokens(word.value) {
		e.add(token.id, word.origin(int(token.start), int(token.end)))
	}
}

func (e *encoder) wordTokens(word string) []token {
	if cached, ok := e.words[word]; ok {
		return e.tokens[cached.Start:cached.End]
	}
	tokens := e.tokenizer.tokenizeWord(word)
	if len(word) <= maxCachedWordBytes {
		if len(e.tokens) > maxCachedTokens {
			clear(e.words)
			e.tokens = e.tokens[:0]
		}
		// The clone keeps the cache from holding on to the whole input.
		e.words[strings.Clone(word)] = Span{int32(len(e.tokens)), int32(len(e.tokens) + len(tokens))}
		e.tokens = append(e.tokens, tokens...)
	}
	return tokens
}

// tokenizeWord runs the model, and widens each token to whole characters.
func (t *Tokenizer) tokenizeWord(word string) []token {
	var tokens []token
	if t.byteLevel {
		spelling, positions := spellBytes(word)
		tokens = t.model.tokenize(spelling)
		for i := range tokens {
			tokens[i].start, tokens[i].end = positions[tokens[i].start], positions[tokens[i].end-1]+1
		}
	} else {
		tokens = t.model.tokenize(word)
	}
	if !utf8.ValidString(word) {
		return tokens
	}
	for i := range tokens {
		for !utf8.RuneStart(word[tokens[i].start]) {
			tokens[i].start--
		}
		for int(tokens[i].end) < len(word) && !utf8.RuneStart(word[tokens[i].end]) {
			tokens[i].end++
		}
	}
	return tokens
}
