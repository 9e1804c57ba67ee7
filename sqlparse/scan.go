package sqlparse

import (
	"strconv"
	"strings"

	"textsql/dataset"
)

// Tokenize splits text into tokens. It reads any text to its end: the error
// describes the first TokenInvalid, and the tokens are complete even then.
func Tokenize(text string, dialect dataset.Dialect) ([]Token, error) {
	tokens := scan(make([]Token, 0, min(len(text)/4+1, 256)), text, syntaxOf(dialect))
	for i := range tokens {
		if tokens[i].Kind == TokenInvalid {
			return tokens, (&Error{Offset: tokens[i].Start, Message: describeInvalid(&tokens[i])}).Locate(text)
		}
	}
	return tokens, nil
}

func describeInvalid(token *Token) string {
	if strings.ContainsAny(token.Text, "'\"`[") {
		return "the quote in " + excerpt(token.Text) + " is not closed, or not of this dialect"
	}
	return "unexpected " + excerpt(token.Text)
}

type scanner struct {
	*syntax
	text string
	at   int
}

func scan(tokens []Token, text string, syntax *syntax) []Token {
	s := scanner{syntax: syntax, text: text}
	for s.skipBlank(); s.at < len(text); s.skipBlank() {
		tokens = append(tokens, Token{})
		token := &tokens[len(tokens)-1]
		token.Start = s.at
		s.token(token)
		token.End = s.at
		token.Text = text[token.Start:s.at]
		switch token.Kind {
		case TokenString, TokenQuotedName, TokenBlob:
		default:
			token.Value = token.Text
		}
	}
	return tokens
}

// peek returns the byte at an offset from the current one, or 0 past the end.
func (s *scanner) peek(offset int) byte {
	if s.at+offset < len(s.text) {
		return s.text[s.at+offset]
	}
	return 0
}

func (s *scanner) skipBlank() {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case c == ' ' || '\t' <= c && c <= '\r':
			s.at++
		case c == '-' && s.peek(1) == '-' && (!s.hashComments || s.peek(2) <= ' '), c == '#' && s.hashComments:
			s.skipPast("\n")
		case c == '/' && s.peek(1) == '*':
			s.skipBlockComment()
		case c == 0xEF && strings.HasPrefix(s.text[s.at:], "\uFEFF"):
			s.at += len("\uFEFF")
		default:
			return
		}
	}
}

// skipPast moves past the next end, or else to the end of the text and returns false.
func (s *scanner) skipPast(end string) bool {
	found := strings.Index(s.text[s.at:], end)
	if found < 0 {
		s.at = len(s.text)
		return false
	}
	s.at += found + len(end)
	return true
}

// skipBlockComment lets an unclosed comment run to the end, as SQLite does.
func (s *scanner) skipBlockComment() {
	s.at += 2
	for depth := 1; depth > 0 && s.at < len(s.text); s.at++ {
		switch {
		case s.peek(0) == '*' && s.peek(1) == '/':
			depth--
			s.at++
		case s.nestedComments && s.peek(0) == '/' && s.peek(1) == '*':
			depth++
			s.at++
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func startsWord(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func continuesWord(c byte) bool { return startsWord(c) || isDigit(c) || c == '$' }

func (s *scanner) skipWhile(accept func(byte) bool) {
	for s.at < len(s.text) && accept(s.text[s.at]) {
		s.at++
	}
}

func (s *scanner) token(token *Token) {
	switch c := s.text[s.at]; {
	case startsWord(c):
		if s.peek(1) != '\'' || !s.prefixedString(token) {
			s.word(token)
		}
	case c == ',' || c == ')' || c == '*' || c == '.' && (!isDigit(s.peek(1)) || s.followsName()):
		s.symbol(token, 1)
	case isDigit(c) || c == '.':
		s.number(token)
	case strings.IndexByte(s.nameQuotes, c) >= 0:
		s.quoted(token, TokenQuotedName, false)
	case c == '\'' || c == '"':
		s.quoted(token, TokenString, s.backslashEscapes)
	case c == '$' && s.dollarStrings && !isDigit(s.peek(1)):
		s.dollarString(token)
	case strings.IndexByte(s.parameterMarks, c) >= 0:
		s.at++
		s.skipWhile(func(c byte) bool { return continuesWord(c) || c == '@' })
		token.Kind = TokenParameter
		if c != '?' && s.at == token.Start+1 {
			token.Kind = TokenInvalid
		}
	default:
		s.operator(token)
	}
}

// followsName tells MySQL's t.18_49_share from a number such as .18.
func (s *scanner) followsName() bool {
	return s.digitsStartNames && s.at > 0 && (continuesWord(s.peek(-1)) || s.peek(-1) == '`')
}

func (s *scanner) word(token *Token) {
	for s.at < len(s.text) && continuesWord(s.text[s.at]) {
		s.at++
	}
	word := lookUpWord(s.text[token.Start:s.at])
	token.Kind, token.key, token.role = TokenWord, word.key, word.role
}

func (s *scanner) symbol(token *Token, length int) {
	token.Kind, token.key = TokenSymbol, s.text[s.at:s.at+length]
	s.at += length
}

func (s *scanner) operator(token *Token) {
	rest := s.text[s.at:]
	for _, symbol := range s.symbols {
		if strings.HasPrefix(rest, symbol) {
			s.symbol(token, len(symbol))
			return
		}
	}
	if s.anyOperators && isOperatorCharacter(rest[0]) {
		s.symbol(token, operatorLength(rest))
		return
	}
	switch rest[:min(2, len(rest))] {
	case "<=", ">=", "<>", "!=", "||", "<<", ">>":
		s.symbol(token, 2)
		return
	}
	if strings.IndexByte("(;+-/%=<>&|~", rest[0]) >= 0 {
		s.symbol(token, 1)
		return
	}
	token.Kind = TokenInvalid
	s.at++
}

func isOperatorCharacter(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|?", c) >= 0 }

// operatorLength follows https://www.postgresql.org/docs/current/sql-syntax-lexical.html#SQL-SYNTAX-OPERATORS,
// by which a<-1 is a comparison.
func operatorLength(text string) int {
	const longest = 63
	length := 1
	for length < min(len(text), longest) && isOperatorCharacter(text[length]) &&
		!strings.HasPrefix(text[length:], "--") && !strings.HasPrefix(text[length:], "/*") {
		length++
	}
	if !strings.ContainsAny(text[:length], "~!@#%^&|?") {
		length = max(1, len(strings.TrimRight(text[:length], "+-")))
	}
	return length
}

func (s *scanner) number(token *Token) {
	token.Kind = TokenNumber
	if s.peek(0) == '0' && s.peek(1)|0x20 == 'x' && isHexDigit(s.peek(2)) {
		s.at += 2
		s.skipWhile(isHexDigit)
	} else if s.bitStrings && s.peek(0) == '0' && s.peek(1) == 'b' && isDigit(s.peek(2)) {
		s.at += 2
		s.digits()
	} else {
		s.digits()
		if s.peek(0) == '.' {
			s.at++
			s.digits()
		}
		if s.peek(0)|0x20 == 'e' && (isDigit(s.peek(1)) || (s.peek(1) == '+' || s.peek(1) == '-') && isDigit(s.peek(2))) {
			s.at += 2
			s.digits()
		}
	}
	if !continuesWord(s.peek(0)) {
		return
	}
	s.skipWhile(continuesWord)
	token.Kind = TokenInvalid
	if s.digitsStartNames && !strings.ContainsAny(s.text[token.Start:s.at], ".+-") {
		token.Kind = TokenWord // names such as 18_49_share
	}
}

func (s *scanner) digits() {
	for isDigit(s.peek(0)) || !s.digitsStartNames && s.peek(0) == '_' && isDigit(s.peek(1)) && isDigit(s.text[s.at-1]) {
		s.at++
	}
}

// prefixedString reads x'..', b'..', N'..', E'..' or q'[..]', if the dialect has that form.
func (s *scanner) prefixedString(token *Token) bool {
	switch prefix := s.peek(0) | 0x20; {
	case prefix == 'x':
		s.at++
		s.quoted(token, TokenBlob, false)
		if strings.Trim(token.Value, "0123456789abcdefABCDEF") != "" {
			token.Kind = TokenInvalid
		}
	case prefix == 'b' && s.bitStrings:
		s.at++
		s.quoted(token, TokenNumber, false)
	case prefix == 'n' && s.nationalStrings:
		s.at++
		s.quoted(token, TokenString, s.backslashEscapes)
	case prefix == 'e' && s.escapeStrings:
		s.at++
		s.quoted(token, TokenString, true)
	case prefix == 'q' && s.delimitedStrings && s.peek(2) != 0:
		closing := s.peek(2)
		if pair := strings.IndexByte("[{(<", closing); pair >= 0 {
			closing = "]})>"[pair]
		}
		s.at += 3
		s.rawString(token, string([]byte{closing, '\''}))
	default:
		return false
	}
	return true
}

func (s *scanner) dollarString(token *Token) {
	s.at++
	s.skipWhile(func(c byte) bool { return continuesWord(c) && c != '$' })
	if s.peek(0) != '$' {
		token.Kind = TokenInvalid
		return
	}
	s.at++
	s.rawString(token, s.text[token.Start:s.at])
}

func (s *scanner) rawString(token *Token, end string) {
	start := s.at
	token.Kind = TokenInvalid
	if s.skipPast(end) {
		token.Kind, token.Value = TokenString, s.text[start:s.at-len(end)]
	}
}

func closingQuote(opening byte) byte {
	if opening == '[' {
		return ']'
	}
	return opening
}

// quoted reads up to the closing quote, which stands for itself when doubled.
func (s *scanner) quoted(token *Token, kind TokenKind, backslashes bool) {
	closing := closingQuote(s.text[s.at])
	doubles := closing != ']' || s.doubledBrackets
	var value []byte
	s.at++
	for from := s.at; s.at < len(s.text); {
		switch c := s.text[s.at]; {
		case c == closing && doubles && s.peek(1) == closing:
			value = append(value, s.text[from:s.at+1]...)
			s.at += 2
			from = s.at
		case c == closing:
			token.Kind, token.Value = kind, s.text[from:s.at]
			if value != nil {
				token.Value = string(value) + token.Value
			}
			s.at++
			return
		case c == '\\' && backslashes && s.at+1 < len(s.text):
			value = s.escape(append(value, s.text[from:s.at]...))
			from = s.at
		default:
			s.at++
		}
	}
	token.Kind = TokenInvalid
}

// escape appends what the backslash sequence at hand stands for.
func (s *scanner) escape(value []byte) []byte {
	c := s.peek(1)
	if s.escapeStrings {
		// PostgreSQL's sequences are Go's, but for their shortened forms.
		if r, wide, rest, err := strconv.UnquoteChar(s.text[s.at:], '\''); err == nil && c != 'a' && c != 'v' {
			s.at = len(s.text) - len(rest)
			if wide {
				return append(value, string(r)...)
			}
			return append(value, byte(r))
		}
	} else if known := strings.IndexByte("0bnrtZ", c); known >= 0 {
		c = "\x00\b\n\r\t\x1a"[known]
	} else if c == '%' || c == '_' {
		value = append(value, '\\') // MySQL keeps these for LIKE
	}
	s.at += 2
	return append(value, c)
}
