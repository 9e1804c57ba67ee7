package sqlparse

import "strings"

// A TokenKind is the lexical class of a token.
type TokenKind uint8

// The kinds of token. White space and comments make no tokens.
const (
	tokenEnd        TokenKind = iota
	TokenWord                 // a keyword or an unquoted name
	TokenQuotedName           // "a", `a` or [a]; in SQLite "a" may turn out to be a string
	TokenString               // 'a', and in MySQL "a"
	TokenNumber
	TokenBlob      // x'00ff'
	TokenParameter // ?, ?1, :name, @name or $1
	TokenSymbol    // an operator or punctuation
	TokenInvalid   // a stray character, or a quote that is never closed
)

// A Token is one lexical element of SQL text.
type Token struct {
	Kind TokenKind
	role role
	Span
	// Text is the token as written.
	Text string
	// Value is Text without quotes and escapes.
	Value string
	// key is a symbol, or a word of the grammar in upper case.
	key string
}

// Is reports whether the token is the given unquoted word, in any case, or the given symbol.
func (t Token) Is(text string) bool {
	return (t.Kind == TokenWord || t.Kind == TokenSymbol) && strings.EqualFold(t.Text, text)
}

// A role says how far a word can serve as a name. The parser is as lenient as
// SQLite, since benchmarks have columns called end, rank and cast.
type role uint8

const (
	anyName  role = iota
	notAlias      // a name, but after an expression or a table it continues the query
	reserved
)

type grammarWord struct {
	key  string
	role role
}

const longestGrammarWord = len("CURRENT_TIMESTAMP")

var grammarWords = func() map[string]grammarWord {
	words := make(map[string]grammarWord, 160)
	for index, list := range [...]string{
		anyName: `ANY APPLY ARRAY ASC AT BINARY BOTH BY CAST CURRENT CURRENT_DATE CURRENT_TIME
			CURRENT_TIMESTAMP DATE DESC DIV END EXCLUDE EXTRACT FALSE FETCH FILTER FIRST FOLLOWING FOR FORCE GLOB
			GROUPING GROUPS IGNORE ILIKE INDEXED INTERVAL LAST LATERAL LEADING LIKE LOCALTIME LOCALTIMESTAMP MATCH
			MATERIALIZED MINUS MOD NEXT NULLS OFFSET ONLY ORDINALITY OVER PARTITION PERCENT PLACING PRECEDING RANGE
			RECURSIVE REGEXP RESPECT RLIKE ROLLUP ROW ROWNUM ROWS SEPARATOR SETS SIMILAR SOME STRAIGHT_JOIN
			SYSDATE SYSTIMESTAMP TIES TIME TIMESTAMP TIMESTAMPTZ TO TOP TRAILING TRUE TRY_CAST UNBOUNDED UNKNOWN
			INDEX KEY USE WINDOW WITHIN XOR ZONE AVG COUNT MAX MIN SUM MEMBER OVERLAPS SOUNDS`,
		notAlias: `CROSS FULL INNER ISNULL LEFT NATURAL NOTNULL OUTER RIGHT WITH`,
		reserved: `ALL AND AS BETWEEN CASE COLLATE DISTINCT ELSE ESCAPE EXCEPT EXISTS FROM GROUP HAVING IN
			INTERSECT INTO IS JOIN LIMIT NOT NULL ON OR ORDER SELECT THEN UNION USING VALUES WHEN WHERE`,
	} {
		for word := range strings.FieldsSeq(list) {
			words[word] = grammarWord{word, role(index)}
		}
	}
	return words
}()

func lookUpWord(text string) grammarWord {
	if len(text) > longestGrammarWord {
		return grammarWord{}
	}
	var upper [longestGrammarWord]byte
	for i := range len(text) {
		c := text[i]
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		} else if isDigit(c) {
			return grammarWord{}
		}
		upper[i] = c
	}
	return grammarWords[string(upper[:len(text)])]
}
