package sqlparse

import (
	"fmt"
	"strings"

	"textsql/dataset"
)

// Split returns the statements that semicolons separate, each from its first
// token to its last. The text need not be valid SQL.
func Split(text string, dialect dataset.Dialect) []string {
	var statements []string
	statement := Span{Start: -1}
	for _, token := range append(scan(nil, text, syntaxOf(dialect)), Token{key: ";"}) {
		switch {
		case token.key != ";" && statement.Start < 0:
			statement = token.Span
		case token.key != ";":
			statement.End = token.End
		case statement.Start >= 0:
			statements = append(statements, text[statement.Start:statement.End])
			statement.Start = -1
		}
	}
	return statements
}

// OneLine rewrites text without line breaks or tabs, for files that hold one
// query a line. Comments go, and the meaning stays. The text need not be valid
// SQL. It fails where a quoted name holds a line break, which has no other spelling.
func OneLine(text string, dialect dataset.Dialect) (string, error) {
	var line strings.Builder
	end := 0
	for _, token := range scan(nil, text, syntaxOf(dialect)) {
		if gap := text[end:token.Start]; line.Len() > 0 && strings.Trim(gap, " ") == "" {
			line.WriteString(gap)
		} else if line.Len() > 0 {
			line.WriteByte(' ')
		}
		end = token.End
		switch {
		case !strings.ContainsAny(token.Text, lineBreakers):
			line.WriteString(token.Text)
		case token.Kind == TokenString:
			line.WriteString(stringOnOneLine(token.Value, dialect))
		case token.Kind == TokenInvalid:
			line.WriteString(strings.Join(strings.Fields(token.Text), " "))
		default:
			return "", fmt.Errorf("the quoted name %s cannot be written on one line", excerpt(token.Value))
		}
	}
	return line.String(), nil
}

const lineBreakers = "\n\r\t"

// stringOnOneLine spells a string as a concatenation, with a call for each line break.
func stringOnOneLine(value string, dialect dataset.Dialect) string {
	syntax := syntaxOf(dialect)
	if syntax.backslashEscapes {
		return strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(QuoteString(value, dialect))
	}
	var parts []string
	for {
		next := strings.IndexAny(value, lineBreakers)
		if next < 0 {
			return "(" + strings.Join(append(parts, QuoteString(value, dialect)), syntax.concatenation) + ")"
		}
		parts = append(parts, QuoteString(value[:next], dialect), fmt.Sprintf("%s(%d)", syntax.characterFunction, value[next]))
		value = value[next+1:]
	}
}

// QuoteString writes value as a string literal.
func QuoteString(value string, dialect dataset.Dialect) string {
	syntax := syntaxOf(dialect)
	if syntax.backslashEscapes {
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	quoted := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	if syntax.narrowStrings && strings.ContainsFunc(value, func(r rune) bool { return r >= 0x80 }) {
		return "N" + quoted
	}
	return quoted
}
