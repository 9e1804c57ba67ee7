package labels

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/internal/shorten"
	"textsql/sqlparse"
)

const (
	shownValues = 2  // example values for each column, as in the paper
	longestText = 60 // characters of a text cell; the rest becomes "..."
	longestBlob = 8  // bytes of a binary cell
)

// pythonList writes a column's values as Python prints a list, or nothing if it has none. A cell that the question speaks of is never cut.
func (w *schemaWriter) pythonList(column *dataset.Column) string {
	spoken, first := w.cells(column, shownValues)
	var shown []string
	for _, cell := range spoken {
		shown = append(shown, pythonString(cell, false))
	}
	for _, value := range first {
		shown = append(shown, pythonLiteral(value))
	}
	return bracketed(shown)
}

// bareList writes a column's values without quotes, as M-Schema does.
func (w *schemaWriter) bareList(column *dataset.Column) string {
	spoken, first := w.cells(column, shownValues)
	var shown []string
	for _, cell := range spoken {
		shown = append(shown, lineEnds.Replace(cell))
	}
	for _, value := range first {
		if text, isText := value.(string); !isText {
			shown = append(shown, pythonLiteral(value))
		} else if text = tidy(shorten.To(text, longestText)); text != "" {
			shown = append(shown, text)
		}
	}
	return bracketed(shown)
}

// sqlList writes values as SQL's constants. It cuts the first ones after so many characters, and leaves out blobs.
func (w *schemaWriter) sqlList(spoken []string, first []dataset.Value, longest int) string {
	var shown []string
	for _, cell := range spoken {
		shown = append(shown, sqlparse.QuoteString(lineEnds.Replace(cell), w.dialect))
	}
	for _, value := range first {
		switch value := value.(type) {
		case int64, float64, bool:
			shown = append(shown, fmt.Sprint(value))
		case string:
			shown = append(shown, tidy(sqlparse.QuoteString(shorten.To(value, longest), w.dialect)))
		}
	}
	return strings.Join(shown, ", ")
}

func bracketed(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return "[" + strings.Join(values, ", ") + "]"
}

func pythonLiteral(value dataset.Value) string {
	switch value := value.(type) {
	case string:
		return pythonString(shorten.To(value, longestText), false)
	case []byte:
		if len(value) > longestBlob {
			return "b" + pythonString(string(value[:longestBlob])+"...", true)
		}
		return "b" + pythonString(string(value), true)
	case float64:
		return pythonFloat(value)
	default:
		return fmt.Sprint(value)
	}
}

func pythonFloat(value float64) string {
	size := math.Abs(value)
	switch {
	case math.IsInf(value, 0) || math.IsNaN(value):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(value), "+"))
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(value, 'e', -1, 64)
	case value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 1, 64)
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}

// pythonString follows Python's repr. Bytes that are not UTF-8 are escaped, as
// are all beyond ASCII in a binary value.
func pythonString(text string, binary bool) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	var out strings.Builder
	out.WriteRune(quote)
	for len(text) > 0 {
		character, size := utf8.DecodeRuneInString(text)
		switch {
		case text[0] >= utf8.RuneSelf && (binary || size == 1):
			out.WriteString(pythonEscape(rune(text[0])))
			size = 1
		case character == quote || character == '\\':
			out.WriteByte('\\')
			out.WriteRune(character)
		case character == '\n':
			out.WriteString(`\n`)
		case character == '\r':
			out.WriteString(`\r`)
		case character == '\t':
			out.WriteString(`\t`)
		case unicode.IsPrint(character):
			out.WriteRune(character)
		default:
			out.WriteString(pythonEscape(character))
		}
		text = text[size:]
	}
	out.WriteRune(quote)
	return out.String()
}

func pythonEscape(character rune) string {
	switch {
	case character <= 0xff:
		return fmt.Sprintf(`\x%02x`, character)
	case character <= 0xffff:
		return fmt.Sprintf(`\u%04x`, character)
	default:
		return fmt.Sprintf(`\U%08x`, character)
	}
}
