package evaluate

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

var (
	clockWords     = strings.Fields("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP")
	clockFunctions = strings.Fields(`NOW CURDATE CURTIME SYSDATE GETDATE GETUTCDATE SYSDATETIME SYSUTCDATETIME SYSDATETIMEOFFSET
		CLOCK_TIMESTAMP STATEMENT_TIMESTAMP TRANSACTION_TIMESTAMP TIMEOFDAY`)
	// datedFunctions read the clock when they are given 'now', or fewer arguments than this.
	datedFunctions = map[string]int{
		"DATE": 1, "TIME": 1, "DATETIME": 1, "JULIANDAY": 1, "UNIXEPOCH": 1, "UNIX_TIMESTAMP": 1, "STRFTIME": 2, "AGE": 2, "TIMEDIFF": 0,
	}
	chanceFunctions = strings.Fields(`RANDOM RANDOMBLOB RANDOM_NORMAL RANDOM_BYTES RAND UUID UUID_SHORT UUIDV4 UUIDV7 GEN_RANDOM_UUID
		UUID_GENERATE_V4 NEWID CRYPT_GEN_RANDOM SYS_GUID ARRAY_SHUFFLE ARRAY_SAMPLE`)
	gatheringFunctions = strings.Fields("GROUP_CONCAT STRING_AGG LISTAGG ARRAY_AGG JSON_GROUP_ARRAY JSONB_GROUP_ARRAY JSON_AGG JSONB_AGG JSON_ARRAYAGG XMLAGG")
)

// textFlaws describes the flaws that a gold's text shows, with no database.
func textFlaws(sql string, dialect dataset.Dialect) map[Flaw]string {
	flaws := map[Flaw]string{}
	tokens := tokenize(sql, dialect)
	if source := readsClock(tokens, dialect); source != "" {
		flaws[Clock] = "the answer can change with the clock: " + source
	}
	if source := usesChance(tokens); source != "" {
		flaws[Chance] = "the answer can change by chance: " + source
	}
	if query, err := sqlparse.Parse(sql, dialect); err == nil {
		if name := gathersUnordered(query); name != "" {
			flaws[Unordered] = strings.ToLower(name) + " has no ORDER BY, so the order of its values is open"
		}
	}
	return flaws
}

// wordAt returns an unquoted, unqualified word in upper case, and whether a parenthesis follows.
func wordAt(tokens []sqlparse.Token, i int) (word string, isCalled bool) {
	if tokens[i].Kind != sqlparse.TokenWord || i > 0 && tokens[i-1].Is(".") {
		return "", false
	}
	return strings.ToUpper(tokens[i].Text), i+1 < len(tokens) && tokens[i+1].Is("(")
}

// readsClock works on tokens, so that it also finds what the parser cannot read.
func readsClock(tokens []sqlparse.Token, dialect dataset.Dialect) string {
	type call struct {
		name      string
		arguments int
	}
	calls := []call{{}}
	for i, token := range tokens {
		word, isCalled := wordAt(tokens, i)
		inner := &calls[len(calls)-1]
		needed, takesDates := datedFunctions[inner.name]
		value := strings.ToLower(token.Value)
		switch {
		case slices.Contains(clockWords, word), slices.Contains(traits[dialect].clockWords, word):
			return word
		case isCalled && slices.Contains(clockFunctions, word):
			return token.Text + "()"
		case takesDates && value == "now" && (token.Kind == sqlparse.TokenString || token.Kind == sqlparse.TokenQuotedName):
			return token.Text
		case token.Kind == sqlparse.TokenString && slices.Contains([]string{"now", "today", "tomorrow", "yesterday"}, value):
			isInDate := slices.ContainsFunc(calls, func(outer call) bool { return datedFunctions[outer.name] > 0 })
			if isInDate && value == "now" || traits[dialect].readsDayNames && isReadAsDate(tokens, i) {
				return token.Text
			}
		case token.Is("(") && i > 0:
			name, _ := wordAt(tokens, i-1)
			calls = append(calls, call{name, 1})
		case token.Is(","):
			inner.arguments++
		case token.Is(")") && len(calls) > 1:
			if takesDates && (inner.arguments < needed || tokens[i-1].Is("(")) {
				return strings.ToLower(inner.name) + " without a date"
			}
			calls = calls[:len(calls)-1]
		}
	}
	return ""
}

// isReadAsDate reports whether PostgreSQL's string has a date's type, or is a bound.
func isReadAsDate(tokens []sqlparse.Token, i int) bool {
	isType := func(at int) bool {
		return at >= 0 && at < len(tokens) && slices.ContainsFunc([]string{"date", "time", "timestamp", "timestamptz", "zone"}, tokens[at].Is)
	}
	return isType(i-1) || isType(i+2) && (tokens[i+1].Is("::") || tokens[i+1].Is("as")) ||
		i > 0 && slices.ContainsFunc([]string{"<", "<=", ">", ">=", "between", "and"}, tokens[i-1].Is)
}

func usesChance(tokens []sqlparse.Token) string {
	isSeeded := slices.ContainsFunc(tokens, func(token sqlparse.Token) bool { return token.Is("repeatable") })
	for i, token := range tokens {
		switch word, isCalled := wordAt(tokens, i); {
		case isCalled && slices.Contains(chanceFunctions, word):
			return token.Text + "()"
		case word == "DBMS_RANDOM", word == "TABLESAMPLE" && !isSeeded:
			return word
		}
	}
	return ""
}

// gathersUnordered names an aggregate that lists values in no stated order. That of an ordered subquery counts as stated.
func gathersUnordered(query *sqlparse.Query) (name string) {
	sorted := map[string]bool{}
	leansOnOrder := func(source sqlparse.Source) bool {
		switch source := source.(type) {
		case *sqlparse.DerivedTable:
			return len(source.Query.OrderBy) > 0
		case *sqlparse.TableName:
			return sorted[strings.ToLower(source.Name.Text)]
		}
		return false
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.CommonTable:
			sorted[strings.ToLower(node.Name.Text)] = len(node.Query.OrderBy) > 0
		case *sqlparse.Select:
			return !leansOnOrder(node.From)
		case *sqlparse.Call:
			isOrdered := len(node.OrderBy) > 0 || node.Over != nil && (len(node.Over.OrderBy) > 0 || node.Over.Base.Text != "")
			if name == "" && !isOrdered && slices.Contains(gatheringFunctions, node.Name) {
				name = node.Name
			}
		}
		return true
	})
	return name
}
