package evaluate

import (
	"regexp"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// The functions, and the words of the date functions, that came after SQLite 3.40: https://sqlite.org/changes.html.
var (
	newerFunctions = []string{
		"CONCAT", "CONCAT_WS", "IF", "JSON_ARRAY_INSERT", "JSON_ERROR_POSITION", "JSON_PRETTY", "OCTET_LENGTH", "STRING_AGG", "TIMEDIFF",
		"UNHEX", "UNISTR", "UNISTR_QUOTE",
	}
	dateFunctions = []string{"DATE", "DATETIME", "JULIANDAY", "STRFTIME", "TIME", "UNIXEPOCH"}
	newerDateWord = regexp.MustCompile(`^([^%]|%.)*%[eFgGIklpPRTuUV]|(?i)^(subsec|subsecond|ceiling|floor)$`)
)

// needsNewerSQLite reports whether sql calls a function in a way that SQLite 3.40 does not know.
func needsNewerSQLite(sql string, dialect dataset.Dialect) (found bool) {
	if !traits[dialect].hasNewerFunctions {
		return false
	}
	query, err := sqlparse.Parse(sql, dialect)
	if err != nil {
		return false
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		if call, ok := node.(*sqlparse.Call); ok && isNewerCall(call) {
			found = true
		}
		return !found
	})
	return found
}

func isNewerCall(call *sqlparse.Call) bool {
	if slices.Contains(dateFunctions, call.Name) {
		return slices.ContainsFunc(call.Arguments, func(argument sqlparse.Expression) bool {
			word, ok := argument.(*sqlparse.Literal)
			return ok && newerDateWord.MatchString(word.Value)
		})
	}
	return slices.Contains(newerFunctions, call.Name) || strings.HasPrefix(call.Name, "JSONB") || len(call.OrderBy) > 0 ||
		call.Name == "IIF" && len(call.Arguments) != 3
}
