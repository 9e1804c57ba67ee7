package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The split patterns of the common language models are scanned by hand, since
// a backtracking matcher would take most of the time of encoding.
const (
	qwenPattern  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	llamaPattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// class is a set of kinds of character.
type class uint8

const (
	letter class = 1 << iota
	number
	space
	symbol // Everything else.
)

// asciiClasses holds the class of each ASCII character, as a hexadecimal digit.
const asciiClasses = "" +
	"8888888884444488" + "8888888888888888" + "4888888888888888" + "2222222222888888" +
	"8111111111111111" + "1111111111188888" + "8111111111111111" + "1111111111188888"

// classAt returns the class and size of the character at position, or zeros at the end.
func classAt(value string, position int) (class, int) {
	if position >= len(value) {
		return 0, 0
	}
	if value[position] < utf8.RuneSelf {
		return class(asciiClasses[value[position]] - '0'), 1
	}
	character, size := utf8.DecodeRuneInString(value[position:])
	switch {
	case unicode.IsLetter(character):
		return letter, size
	case unicode.IsNumber(character):
		return number, size
	case unicode.IsSpace(character):
		return space, size
	}
	return symbol, size
}

// skip returns the end of the run of wanted characters that starts at position.
func skip(value string, position int, wanted class) int {
	for position < len(value) {
		kind, size := class(0), 1
		if first := value[position]; first < utf8.RuneSelf {
			kind = class(asciiClasses[first] - '0')
		} else {
			kind, size = classAt(value, position)
		}
		if kind&wanted == 0 {
			break
		}
		position += size
	}
	return position
}

// contraction matches 's|'t|'re|'ve|'m|'ll|'d.
func contraction(value string, ignoreCase bool) int {
	if value[0] != '\'' {
		return 0
	}
	for _, ending := range [...]string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
		if start := value[:min(len(ending), len(value))]; start == ending || ignoreCase && strings.EqualFold(start, ending) {
			return len(ending)
		}
	}
	return 0
}

// spaceRun matches \s+(?!\S)|\s+, given where the white space ends: the last space is left for the next word.
func spaceRun(value string, end int) int {
	if _, size := utf8.DecodeLastRuneInString(value[:end]); end < len(value) && size < end {
		return end - size
	}
	return end
}

// gpt2Word matches contraction| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+.
func gpt2Word(value string) int {
	if size := contraction(value, false); size > 0 {
		return size
	}
	start := 0
	if value[0] == ' ' && len(value) > 1 {
		start = 1
	}
	kind, size := classAt(value, start)
	end := skip(value, start+size, kind)
	if kind == space {
		return spaceRun(value, end)
	}
	return end
}

// llamaWord matches llamaPattern, with numbers of at most maxDigits.
func llamaWord(value string, maxDigits int) int {
	if size := contraction(value, true); size > 0 {
		return size
	}
	first, end := classAt(value, 0)
	second, _ := classAt(value, end)
	switch {
	case first == number:
		for range maxDigits - 1 {
			if kind, size := classAt(value, end); kind == number {
				end += size
			}
		}
		return end
	case first == letter || second == letter && value[0] != '\r' && value[0] != '\n':
		return skip(value, end, letter)
	case first == symbol || value[0] == ' ' && second == symbol:
		end = skip(value, end, symbol)
		for end < len(value) && (value[end] == '\r' || value[end] == '\n') {
			end++
		}
		return end
	}
	end = skip(value, end, space)
	if lineEnd := strings.LastIndexAny(value[:end], "\r\n"); lineEnd >= 0 {
		return lineEnd + 1
	}
	return spaceRun(value, end)
}
