package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/tidwall/gjson"
)

// preTokenizer cuts a non-empty text into non-empty pieces.
type preTokenizer func(input text, emit func(text))

func (t *Tokenizer) parsePreTokenizer(component gjson.Result) ([]preTokenizer, error) {
	if t.byteLevel {
		return nil, errors.New("a pre-tokenizer after ByteLevel is not supported")
	}
	switch component.Get("type").Str {
	case "ByteLevel":
		t.byteLevel = true
		var steps []preTokenizer
		if component.Get("add_prefix_space").Bool() {
			steps = append(steps, func(input text, emit func(text)) { emit(withPrefix(input, " ")) })
		}
		if enabled(component, "use_regex") {
			steps = append(steps, scanWith(gpt2Word))
		}
		return steps, nil
	case "Digits":
		return []preTokenizer{splitDigits(component.Get("individual_digits").Bool())}, nil
	case "WhitespaceSplit":
		return []preTokenizer{splitSpace}, nil
	case "BertPreTokenizer":
		return []preTokenizer{splitSpace, splitPunctuation}, nil
	case "Metaspace":
		options, err := parseMetaspace(component)
		return []preTokenizer{options.preTokenize}, err
	case "Split":
		step, err := parseSplit(component)
		return []preTokenizer{step}, err
	}
	return nil, unsupported("pre-tokenizer", component)
}

func withPrefix(input text, prefix string) text {
	if strings.HasPrefix(input.value, prefix) {
		return input
	}
	return input.prepend(prefix)
}

// scanWith cuts a text into words, given the length of the first.
func scanWith(firstWord func(string) int) preTokenizer {
	return func(input text, emit func(text)) {
		for start := 0; start < len(input.value); {
			end := start + firstWord(input.value[start:])
			emit(input.slice(start, end))
			start = end
		}
	}
}

func splitDigits(individually bool) preTokenizer {
	return scanWith(func(value string) int {
		kind, size := classAt(value, 0)
		switch {
		case kind != number:
			return skip(value, size, ^number)
		case individually:
			return size
		}
		return skip(value, size, number)
	})
}

func splitSpace(input text, emit func(text)) {
	for start := skip(input.value, 0, space); start < len(input.value); {
		end := skip(input.value, start, ^space)
		emit(input.slice(start, end))
		start = skip(input.value, end, space)
	}
}

func splitPunctuation(input text, emit func(text)) {
	done := 0
	for start, character := range input.value {
		if unicode.IsPunct(character) || character < utf8.RuneSelf && unicode.IsSymbol(character) {
			if done < start {
				emit(input.slice(done, start))
			}
			done = start + utf8.RuneLen(character)
			emit(input.slice(start, done))
		}
	}
	if done < len(input.value) {
		emit(input.slice(done, len(input.value)))
	}
}

// metaspace writes spaces as a visible mark that starts each word, as SentencePiece does.
type metaspace struct {
	mark    string
	prepend string // always, first or never
	split   bool
}

func parseMetaspace(component gjson.Result) (metaspace, error) {
	options := metaspace{component.Get("replacement").Str, component.Get("prepend_scheme").Str, enabled(component, "split")}
	if !enabled(component, "add_prefix_space") {
		options.prepend = "never"
	}
	if options.mark == "" {
		return options, errors.New("the Metaspace component has no replacement")
	}
	return options, nil
}

func (m metaspace) preTokenize(input text, emit func(text)) {
	input = input.replace(literalPattern(" "), m.mark)
	if m.prepend != "never" && (m.prepend != "first" || input.origin(0, 1).Start == 0) {
		input = withPrefix(input, m.mark)
	}
	for m.split {
		next := strings.Index(input.value[1:], m.mark) + 1
		if next == 0 {
			break
		}
		emit(input.slice(0, next))
		input = input.slice(next, len(input.value))
	}
	emit(input)
}

func parseSplit(component gjson.Result) (preTokenizer, error) {
	behavior := component.Get("behavior").Str
	if behavior != "Isolated" { // With Isolated, invert makes no difference.
		return nil, fmt.Errorf("the Split behavior %q is not supported", behavior)
	}
	switch component.Get("pattern.Regex").Str {
	case qwenPattern:
		return scanWith(func(value string) int { return llamaWord(value, 1) }), nil
	case llamaPattern:
		return scanWith(func(value string) int { return llamaWord(value, 3) }), nil
	}
	find, err := parsePattern(component.Get("pattern"))
	return func(input text, emit func(text)) {
		done := 0
		cut := func(end int) {
			if done < end {
				emit(input.slice(done, end))
			}
			done = end
		}
		for _, match := range find(input.value) {
			cut(int(match.Start))
			cut(int(match.End))
		}
		cut(len(input.value))
	}, err
}

// pattern returns its non-empty matches in a text.
type pattern func(string) []Span

func parsePattern(component gjson.Result) (pattern, error) {
	if literal := component.Get("String").Str; literal != "" {
		return literalPattern(literal), nil
	}
	// Tokenizers' patterns use lookahead, which the standard library lacks.
	source := component.Get("Regex").Str
	expression, err := regexp2.Compile(source)
	if err != nil || source == "" {
		return nil, fmt.Errorf("the pattern %s is not supported", component.Raw)
	}
	return func(value string) []Span {
		var spans []Span
		matches, _ := expression.FindAllStringIndex(value, -1) // Its one error is a timeout, and none is set.
		for _, match := range matches {
			if match[0] < match[1] {
				spans = append(spans, Span{int32(match[0]), int32(match[1])})
			}
		}
		return spans
	}, nil
}

func literalPattern(literal string) pattern {
	return func(value string) []Span {
		var spans []Span
		for done := 0; ; {
			start := strings.Index(value[done:], literal)
			if start < 0 {
				return spans
			}
			done += start + len(literal)
			spans = append(spans, Span{int32(done - len(literal)), int32(done)})
		}
	}
}
