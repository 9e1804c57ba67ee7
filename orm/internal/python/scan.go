package python

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	newlineToken
	nameToken
	// symbolToken is punctuation or a keyword.
	symbolToken
	numberToken
	stringToken
	templateToken
)

type token struct {
	kind   tokenKind
	offset int
	text   string
}

// A scanner holds one token of lookahead.
type scanner struct {
	token
	code     string
	position int
	// brackets holds the offsets of the brackets that are open; inside them a line does not end.
	brackets []int
}

// IsKeyword reports whether Python reserves the word.
func IsKeyword(word string) bool {
	switch word {
	case "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def",
		"del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda",
		"nonlocal", "not", "or", "pass", "raise", "return", "try", "while", "with", "yield":
		return true
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || isDigit(c) }

func (s *scanner) peek(ahead int) byte {
	if s.position+ahead < len(s.code) {
		return s.code[s.position+ahead]
	}
	return 0
}

func (s *scanner) next() {
	s.skipSpace()
	s.offset = s.position
	switch c := s.peek(0); {
	case s.position == len(s.code):
		if open := len(s.brackets); open > 0 {
			Fail(s.brackets[open-1], "'%c' was never closed", s.code[s.brackets[open-1]])
		}
		s.kind, s.text = endToken, ""
	case c == '\n':
		s.take(newlineToken, 1)
	case isDigit(c) || c == '.' && isDigit(s.peek(1)):
		s.number()
	case isWordByte(c) || c >= utf8.RuneSelf:
		s.word()
	case c == '\'' || c == '"':
		s.quoted("")
	default:
		s.punctuation(c)
	}
}

func (s *scanner) take(kind tokenKind, length int) {
	s.position += length
	s.kind, s.text = kind, s.code[s.offset:s.position]
}

func (s *scanner) skipSpace() {
	for {
		switch c := s.peek(0); {
		case c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\n' && len(s.brackets) > 0:
			s.position++
		case c == '#':
			comment, _, _ := strings.Cut(s.code[s.position:], "\n")
			s.position += len(comment)
		case c == '\\' && s.peek(1) == '\n':
			s.position += 2
		case c == '\\' && s.peek(1) == '\r' && s.peek(2) == '\n':
			s.position += 3
		default:
			return
		}
	}
}

// number takes all that could belong to a number; whoever reads its value checks it.
func (s *scanner) number() {
	for {
		c := s.peek(0)
		if !isWordByte(c) && c != '.' && (c != '+' && c != '-' || s.code[s.position-1]|0x20 != 'e') {
			s.take(numberToken, 0)
			return
		}
		s.position++
	}
}

func (s *scanner) word() {
	for {
		for isWordByte(s.peek(0)) {
			s.position++
		}
		if s.peek(0) < utf8.RuneSelf {
			break
		}
		letter, size := utf8.DecodeRuneInString(s.code[s.position:])
		if !unicode.In(letter, unicode.L, unicode.Mn, unicode.Mc, unicode.Nd) {
			Fail(s.position, "invalid character %#U", letter)
		}
		s.position += size
	}
	s.take(nameToken, 0)
	if IsKeyword(s.text) {
		s.kind = symbolToken
	} else if c := s.peek(0); c == '\'' || c == '"' {
		switch prefix := strings.ToLower(s.text); prefix {
		case "r", "u", "f", "rf", "fr":
			s.quoted(prefix)
		}
	}
}

func (s *scanner) quoted(prefix string) {
	quote := s.code[s.position : s.position+1]
	if s.peek(1) == quote[0] && s.peek(2) == quote[0] {
		quote = s.code[s.position : s.position+3]
	}
	start := s.position + len(quote)
	for s.position = start; s.peek(0) != quote[0] || !strings.HasPrefix(s.code[s.position:], quote); s.position++ {
		if s.position >= len(s.code) || s.peek(0) == '\n' && len(quote) == 1 {
			Fail(s.offset, "the string was never closed")
		}
		if s.peek(0) == '\\' {
			s.position++
		}
	}
	s.kind, s.text = stringToken, s.code[start:s.position]
	s.position += len(quote)
	if strings.Contains(prefix, "f") {
		s.kind = templateToken
	}
	if !strings.Contains(prefix, "r") && strings.Contains(s.text, `\`) {
		s.text = unescape(s.text)
	}
}

func unescape(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		octal := min(3, len(after)-len(strings.TrimLeft(after, "01234567")))
		if after[0] == '\n' {
			text = after[1:]
		} else if octal > 0 {
			code, _ := strconv.ParseInt(after[:octal], 8, 32)
			out.WriteRune(rune(code))
			text = after[octal:]
		} else if letter, _, rest, err := strconv.UnquoteChar(text[len(before):], after[0]); err == nil {
			out.WriteRune(letter)
			text = rest
		} else {
			// Python keeps an escape that it does not know, as in '100\%'.
			out.WriteByte('\\')
			text = after
		}
	}
}

func (s *scanner) punctuation(c byte) {
	length := 1
	switch c {
	case '(', '[', '{':
		s.brackets = append(s.brackets, s.position)
	case ')', ']', '}':
		if len(s.brackets) == 0 {
			Fail(s.position, "unmatched '%c'", c)
		}
		s.brackets = s.brackets[:len(s.brackets)-1]
	case ',', '.', ':', ';', '~':
	case '*', '/', '<', '>', '=', '!', '+', '-', '%', '&', '|', '^':
		if s.peek(1) == '=' || s.peek(1) == c && strings.IndexByte("*/<>", c) >= 0 {
			length = 2
		}
	default:
		Fail(s.position, "invalid character %q", c)
	}
	s.take(symbolToken, length)
}
