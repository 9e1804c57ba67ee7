package tokenizer

import "unicode/utf8"

// text is a stretch of the input, perhaps rewritten, that knows where each of its bytes came from.
type text struct {
	value   string
	origins []Span // One for each byte; nil while the text is as given.
	base    int32  // Where value starts in the input, while origins is nil.
}

func (t text) slice(start, end int) text {
	if t.origins == nil {
		return text{value: t.value[start:end], base: t.base + int32(start)}
	}
	return text{value: t.value[start:end], origins: t.origins[start:end]}
}

// origin returns the input's bytes behind value[start:end], which must not be empty.
func (t text) origin(start, end int) Span {
	if t.origins == nil {
		return Span{t.base + int32(start), t.base + int32(end)}
	}
	return Span{t.origins[start].Start, t.origins[end-1].End}
}

// characterOrigins returns the origin of each character of t.
func (t text) characterOrigins() []Span {
	var origins []Span
	for start := 0; start < len(t.value); {
		_, size := utf8.DecodeRuneInString(t.value[start:])
		origins = append(origins, t.origin(start, start+size))
		start += size
	}
	return origins
}

// rewriter builds a changed copy of a text.
type rewriter struct {
	value   []byte
	origins []Span
}

func newRewriter(source text) *rewriter {
	size := len(source.value) + len(source.value)/2 + 4
	return &rewriter{make([]byte, 0, size), make([]Span, 0, size)}
}

func (r *rewriter) write(value string, origin Span) {
	r.value = append(r.value, value...)
	for range len(value) {
		r.origins = append(r.origins, origin)
	}
}

func (r *rewriter) keep(source text) {
	for start := 0; start < len(source.value); {
		_, size := utf8.DecodeRuneInString(source.value[start:])
		r.write(source.value[start:start+size], source.origin(start, start+size))
		start += size
	}
}

func (r *rewriter) text() text { return text{value: string(r.value), origins: r.origins} }

// prepend credits prefix to the first character.
func (t text) prepend(prefix string) text {
	if t.value == "" {
		return t
	}
	_, size := utf8.DecodeRuneInString(t.value)
	result := newRewriter(t)
	result.write(prefix, t.origin(0, size))
	result.keep(t)
	return result.text()
}

// replace credits each replacement to the last character of its match.
func (t text) replace(find pattern, replacement string) text {
	matches := find(t.value)
	if len(matches) == 0 {
		return t
	}
	result, done := newRewriter(t), 0
	for _, match := range matches {
		start, end := int(match.Start), int(match.End)
		_, size := utf8.DecodeLastRuneInString(t.value[start:end])
		result.keep(t.slice(done, start))
		result.write(replacement, t.origin(end-size, end))
		done = end
	}
	result.keep(t.slice(done, len(t.value)))
	return result.text()
}

// mapCharacters lets change append what stands for each character.
func (t text) mapCharacters(change func(to []byte, character rune) []byte) text {
	result := newRewriter(t)
	for start := 0; start < len(t.value); {
		character, size := utf8.DecodeRuneInString(t.value[start:])
		result.value = change(result.value, character)
		for len(result.origins) < len(result.value) {
			result.origins = append(result.origins, t.origin(start, start+size))
		}
		start += size
	}
	return result.text()
}
