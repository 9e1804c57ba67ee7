package ingest

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/sqlparse"
)

const sqlName = `(?:"[^"]*"|'[^']*'|` + "`[^`]*`" + `|\[[^\]]*\]|[^\s("'` + "`" + `\[;,]+)+`

var (
	// An opening goes on past the name, as a sentence such as "create table aliases if needed" does not.
	tableOpening = pattern(`^(?i)create\s+table\s*(?:if\s+not\s+exists\s*)?(` + sqlName + `)\s*\(`)
	otherOpening = pattern(`^(?i)(?:create\s+(?:table|view|(?:unique\s+)?index)\s+(?:if\s+not\s+exists\s+)?` + sqlName + `\s*(?:\(|as\s+(?:\(|select|with|values)|on\s+` + sqlName + `\s*\()` +
		`|insert\s+(?:or\s+\w+\s+)?into\s+` + sqlName + `\s*(?:\(|values|select))`)
	promptHeading  = pattern(`^(?:#|[A-Z][a-z][ \w]*:\s)`)
	tableOptions   = pattern(`^(?i)(?:\s*,?\s*(?:without\s+rowid|strict)\b)*`)
	statementVerbs = strings.Fields("alter analyze attach begin commit create delete detach drop end insert pragma replace select update vacuum with")
	// A data frame writes a list of texts or chat messages into a CSV cell with these escapes.
	listEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\'`, `'`)
)

// Statements returns the SQL that builds the database which a text describes. A script
// comes back whole, with any semicolons that it lacks between its CREATE and INSERT
// statements. Of a prompt, only the CREATE statements are kept, and the INSERTs right after them.
// Both lose SQLite's own tables, which its shell lists though nobody may create them.
func Statements(text string) string {
	statements, _ := cutStatements(text)
	return statements
}

// ListedStatements is Statements for a JSON array of statements or of chat messages.
func ListedStatements(array []byte) string {
	var r record
	r.setJSON(fieldMap{}, "schema", gjson.ParseBytes(array))
	return r.values[fieldSchema]
}

// cutStatements also reports whether the text creates anything.
func cutStatements(text string) (_ string, creates bool) {
	if len(text) > 1 && text[0] == '[' && strings.ContainsRune(`{"'`, rune(text[1])) {
		text = listEscapes.Replace(text)
	}
	var kept []string
	// script is the mended text up to copied.
	var script strings.Builder
	copied := 0
	isScript, follows, end := true, false, 0
	for {
		from := end + blankLength(text[end:])
		start, isTable := nextOpening(text, from)
		gap := text[from:start]
		isScript = isScript && isSQL(gap)
		if start == len(text) {
			break
		}
		if gap == "" && end > 0 && text[end-1] != ';' {
			script.WriteString(text[copied:end] + ";")
			copied = end
		}
		end = start + statementLength(text[start:], isTable)
		if isTable && isOwnTable(text[start:end]) {
			script.WriteString(text[copied:start])
			copied = end
			continue
		}
		isCreate := text[start]|0x20 == 'c'
		creates = creates || isCreate
		follows = isCreate || follows && gap == ""
		if follows {
			kept = append(kept, strings.TrimSuffix(text[start:end], ";"))
		}
	}
	if creates && !isScript {
		return strings.Join(withLastDefinitions(kept), ";\n") + ";", true
	}
	return strings.TrimSpace(script.String() + text[copied:]), creates
}

// tableName returns the name that a statement gives a table, as written and in plain form, or "".
func tableName(statement string) (written, plain string) {
	found := tableOpening().FindStringSubmatch(statement)
	if found == nil {
		return "", ""
	}
	return found[1], strings.ToLower(strings.Trim(found[1], "\"'`[]"))
}

func isOwnTable(statement string) bool {
	if opening, _, _ := strings.Cut(statement, "("); !strings.Contains(opening, "sqlite_") {
		return false
	}
	_, name := tableName(statement)
	return strings.HasPrefix(name, "sqlite_")
}

// withLastDefinitions lets a table replace an earlier one of its name, as a prompt's worked examples come before its task.
func withLastDefinitions(statements []string) (mended []string) {
	defined := map[string]bool{}
	for _, statement := range statements {
		written, name := tableName(statement)
		if defined[name] {
			mended = append(mended, "DROP TABLE "+written)
		}
		defined[name] = name != ""
		mended = append(mended, statement)
	}
	return mended
}

// isSQL tells further statements from prose, in what lies between two openings.
func isSQL(gap string) bool {
	if gap == "" {
		return true
	}
	tokens, err := sqlparse.Tokenize(gap, dataset.SQLite)
	isProse := func(token sqlparse.Token) bool { return token.Kind == sqlparse.TokenParameter || token.Is(":") }
	if err != nil || len(tokens) == 0 || slices.ContainsFunc(tokens, isProse) {
		return false
	}
	first, last := tokens[0].Text, tokens[len(tokens)-1].Text
	isVerb := slices.Contains(statementVerbs, strings.ToLower(first))
	// A sentence starts with one capital.
	isSentence := first != strings.ToLower(first) && first != strings.ToUpper(first)
	if last == ";" {
		return isVerb || !isSentence
	}
	// Many prompts end with the start of the answer.
	isQuery := tokens[0].Is("select") || tokens[0].Is("with")
	return isVerb && !isSentence && !isQuery && last != "."
}

// nextOpening finds the next CREATE or INSERT statement, or else the end of the text.
func nextOpening(text string, from int) (start int, isTable bool) {
	for start = from; start < len(text); start++ {
		if text[start] == ';' {
			// A script may have a statement that is commented out.
			start += blankLength(text[start+1:])
		} else if hasVerbAt(text, start) {
			if isTable, opens := opensStatement(text[start:]); opens {
				return start, isTable
			}
		}
	}
	return start, false
}

func hasVerbAt(text string, at int) bool {
	if first := text[at] | 0x20; first != 'c' && first != 'i' || at+len("create") > len(text) {
		return false
	}
	word := text[at : at+len("create")]
	return strings.EqualFold(word, "create") || strings.EqualFold(word, "insert")
}

func opensStatement(text string) (isTable, opens bool) {
	// The bound keeps a text of many near misses from taking quadratic time.
	head := text[:min(len(text), 400)]
	isTable = tableOpening().MatchString(head)
	return isTable, isTable || otherOpening().MatchString(head)
}

// statementLength measures the statement that text starts with, including its semicolon. Without
// one, a table ends with its columns, and another statement at a blank line, a heading, a fence or the next opening.
func statementLength(text string, isTable bool) int {
	depth, end := 0, 0
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == ';':
			return at + 1
		case c <= ' ' || c == '-' || c == '/':
			if blank := blankLength(text[at:]); blank > 0 {
				if depth == 0 && !isTable && endsParagraph(text[at:at+blank], text[at+blank:]) {
					return end
				}
				at += blank - 1
				continue
			}
		case depth == 0 && strings.HasPrefix(text[at:], "```"):
			return end
		case c == '\'' || c == '"' || c == '`':
			at += lengthThrough(text[at+1:], text[at:at+1])
		case c == '[':
			at += lengthThrough(text[at+1:], "]")
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 && isTable {
				return tableEnd(text, at+1)
			}
		case depth == 0 && at > 0 && hasVerbAt(text, at):
			if _, opens := opensStatement(text[at:]); opens {
				return end
			}
		}
		end = at + 1
	}
	return end
}

func endsParagraph(blank, rest string) bool {
	lineEnds := strings.Count(blank, "\n")
	return lineEnds > 1 && !strings.HasPrefix(rest, ";") || lineEnds == 1 && promptHeading().MatchString(rest[:min(len(rest), 60)])
}

// tableEnd takes in what may follow a table's columns.
func tableEnd(text string, end int) int {
	if !strings.HasPrefix(text[end:], ";") {
		end += len(tableOptions().FindString(text[end:min(len(text), end+100)]))
	}
	if next := end + blankLength(text[end:]); strings.HasPrefix(text[next:], ";") {
		return next + 1
	}
	return end
}

// blankLength measures the white space and comments that text starts with.
func blankLength(text string) (length int) {
	for {
		switch rest := text[length:]; {
		case rest != "" && (rest[0] == ' ' || '\t' <= rest[0] && rest[0] <= '\r'):
			length++
		case strings.HasPrefix(rest, "--"):
			length += lengthThrough(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			length += 2 + lengthThrough(rest[2:], "*/")
		default:
			return length
		}
	}
}

// lengthThrough measures text up to and including the first mark, or else all of it.
func lengthThrough(text, mark string) int {
	if at := strings.Index(text, mark); at >= 0 {
		return at + len(mark)
	}
	return len(text)
}
