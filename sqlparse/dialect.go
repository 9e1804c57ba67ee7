package sqlparse

import (
	"strings"

	"textsql/dataset"
)

// A syntax lists how one dialect's text differs from the others'. No other code of the package asks which dialect it has.
type syntax struct {
	dialect dataset.Dialect

	// Names
	nameQuotes       string              // the characters that open a quoted name, the usual one first
	foldName         func(string) string // the case that a bare name takes; nil if it keeps its own
	doubledBrackets  bool                // ]] stands for ] in a bracketed name
	digitsStartNames bool                // 18_49_share is a name, so 1_000 is no number
	stringsAsNames   bool                // 'a' is a name where no string can stand
	namesAsStrings   bool                // "a" is a string when no column has that name
	reservedAliases  bool                // any word may follow AS
	fewKeywords      bool                // FOR, ANY, SOME, UNKNOWN, LEADING and the like are plain names

	// Strings, comments and parameters
	backslashEscapes  bool   // a backslash escapes in every string
	escapeStrings     bool   // E'a\n'
	dollarStrings     bool   // $tag$a$tag$
	delimitedStrings  bool   // q'[a]'
	nationalStrings   bool   // N'a'
	narrowStrings     bool   // without the N, a string loses what the database's code page lacks
	adjacentStrings   bool   // 'a' 'b' is 'ab'
	characterFunction string // makes a character of its code, where a backslash cannot
	concatenation     string // joins that character to strings
	hashComments      bool   // # starts a comment, and -- only before white space
	nestedComments    bool   // /* /* */ */
	bitStrings        bool   // b'101'
	parameterMarks    string // the characters that open a parameter or a variable

	// Expressions
	symbols              []string       // the dialect's own operators, the longer before their prefixes
	operators            map[string]int // the binding powers that differ from commonOperators
	anyOperators         bool           // any run of operator characters is an operator
	typedStrings         bool           // any type may stand before a string, as in jsonb '{}'
	introducers          bool           // so may a character set, as in _latin1 'a'
	composites           bool           // (a).b is a part of a value
	valueWords           []string       // further words that are values
	isComparesAnything   bool           // a IS b needs no DISTINCT FROM
	nullSafeEqual        string         // the operator for that, if there is one
	inTable              bool           // a IN t names a table
	binaryPrefix         bool           // BINARY a is a cast
	emptyTypes           bool           // CAST(a AS)
	computedIntervals    bool           // INTERVAL takes any expression, and needs a unit
	stringAliasAfterType bool           // date 'x' is a column and its alias, not a literal
	localTime            bool           // LOCALTIME and LOCALTIMESTAMP are values
	pseudoColumns        bool           // so are SYSDATE and its like
	starAsRow            bool           // t and t.* are values, the whole row

	// Calls
	qualifiedCalls   bool     // schema.f(a)
	fullTextMatch    bool     // MATCH(a) AGAINST ('b')
	separatorClause  bool     // GROUP_CONCAT(a SEPARATOR ';')
	unitFunctions    []string // these take a bare unit, such as DAY, as their first argument
	convertTypePlace int      // which argument of CONVERT is a type, from 1; 0 for none

	// Select lists
	distinctOn           bool     // DISTINCT ON (a)
	aliasByEquals        bool     // SELECT alias = a
	lateAliases          bool     // before GROUP BY, a column of an outer block wins over an alias
	impliedNames         bool     // an item without an alias is named after its function, or what it casts
	emptySelectLists     bool     // SELECT FROM t
	selectModifiers      []string // words after SELECT that change no result
	groupsBySelectedName bool     // as the next, in GROUP BY and HAVING
	sortsBySelectedName  bool     // an ORDER BY name that several tables have means the selected one

	// Sources
	flatJoins           bool                // a comma has the same precedence as JOIN
	nestedJoins         bool                // a JOIN b JOIN c ON p ON q joins b and c first
	inheritance         bool                // ONLY t
	tableSamples        bool                // t TABLESAMPLE SYSTEM (1)
	partitionClause     bool                // t PARTITION (p)
	lateral             bool                // LATERAL (query)
	apply               bool                // CROSS APPLY and OUTER APPLY
	tableHints          bool                // t WITH (NOLOCK)
	optimizerHints      bool                // STRAIGHT_JOIN and USE INDEX
	tableAliasWithoutAs bool                // AS is refused before a table's alias
	systemColumns       []string            // every table has these
	rowID               bool                // and they stand for an INTEGER PRIMARY KEY
	functionColumns     map[string][]string // the columns of well-known table functions; "" is named by the alias
	dual                bool                // DUAL is a table of one row
	catalogSchemas      []string            // the schemas of the engine's own tables
	catalogPrefix       string              // how those start that need no schema
	catalogTables       []string            // the engine's own tables

	// Queries
	flatSetOperations bool // INTERSECT has the same precedence as UNION
	exceptIsMinus     bool // older versions know EXCEPT only as MINUS
	tableQueries      bool // TABLE t
	valuesSayRow      bool // VALUES ROW(a)
	implicitRecursion bool // a common table may refer to itself without RECURSIVE
	limit             limitStyle
	fetchPercent      bool   // FETCH FIRST n PERCENT
	noLimit           string // the count that lets every row through, where OFFSET needs a LIMIT
}

type limitStyle uint8

const (
	limitClause limitStyle = iota // LIMIT n OFFSET m
	topOrFetch                    // TOP n, or OFFSET m ROWS FETCH NEXT n ROWS ONLY
	fetchClause                   // OFFSET m ROWS FETCH FIRST n ROWS ONLY
)

// Binding powers, from loosest to tightest.
const (
	powerNone = iota
	powerOr
	powerXor
	powerAnd
	powerNot
	powerIs
	powerEquality
	powerOrder
	powerPattern
	powerBitOr
	powerBitAnd
	powerShift
	powerSum
	powerProduct
	powerTight // SQLite's || and PostgreSQL's ^
	powerPostfix
	powerUnary
	powerPrimary
)

// commonOperators follows SQLite where the dialects do not agree.
var commonOperators = map[string]int{
	"OR": powerOr, "AND": powerAnd,
	"IS": powerEquality, "=": powerEquality, "<>": powerEquality, "!=": powerEquality,
	"IN": powerEquality, "LIKE": powerEquality, "BETWEEN": powerEquality,
	"<": powerOrder, "<=": powerOrder, ">": powerOrder, ">=": powerOrder,
	"|": powerShift, "&": powerShift, "<<": powerShift, ">>": powerShift,
	"+": powerSum, "-": powerSum, "*": powerProduct, "/": powerProduct, "%": powerProduct,
	"||": powerTight, "COLLATE": powerPostfix,
}

var sqliteSyntax = syntax{
	dialect:    dataset.SQLite,
	nameQuotes: "\"`[", stringsAsNames: true, namesAsStrings: true, parameterMarks: "?:@$",
	symbols: []string{"==", "->>", "->"},
	operators: map[string]int{
		"==": powerEquality, "GLOB": powerEquality, "REGEXP": powerEquality, "MATCH": powerEquality,
		"ISNULL": powerEquality, "NOTNULL": powerEquality, "->": powerTight, "->>": powerTight,
	},
	flatJoins: true, flatSetOperations: true, implicitRecursion: true,
	noLimit: "-1", characterFunction: "CHAR", concatenation: " || ",
	fewKeywords: true, isComparesAnything: true, inTable: true, emptyTypes: true, stringAliasAfterType: true,
	rowID: true, systemColumns: []string{"rowid", "oid", "_rowid_"}, catalogTables: []string{"sqlite_master", "sqlite_schema", "sqlite_sequence"},
}

var postgresSyntax = syntax{
	dialect:    dataset.Postgres,
	nameQuotes: `"`, nestedComments: true, parameterMarks: "$",
	symbols: []string{"::", ":=", ":", "[", "]"},
	operators: map[string]int{
		"IS": powerIs, "ISNULL": powerIs, "NOTNULL": powerIs,
		"<": powerEquality, "<=": powerEquality, ">": powerEquality, ">=": powerEquality,
		"IN": powerPattern, "LIKE": powerPattern, "ILIKE": powerPattern, "SIMILAR": powerPattern, "BETWEEN": powerPattern,
		"||": powerShift, "OVERLAPS": powerPattern, "=>": powerNone, "==": powerNone,
		"^": powerTight, "AT": powerPostfix, "::": powerPrimary, "[": powerPrimary,
	},
	foldName: lowerASCII, reservedAliases: true,
	escapeStrings: true, dollarStrings: true, nationalStrings: true, characterFunction: "CHR", concatenation: " || ",
	localTime: true, starAsRow: true, qualifiedCalls: true,
	bitStrings: true, anyOperators: true, typedStrings: true, composites: true,
	valueWords: []string{"USER", "CURRENT_USER", "SESSION_USER", "CURRENT_ROLE", "CURRENT_SCHEMA", "CURRENT_CATALOG"},
	distinctOn: true, lateAliases: true, impliedNames: true, emptySelectLists: true, sortsBySelectedName: true,
	nestedJoins: true, inheritance: true, tableSamples: true, lateral: true, tableQueries: true,
	systemColumns:  []string{"ctid", "tableoid", "xmin", "xmax"},
	catalogSchemas: []string{"information_schema", "pg_catalog"}, catalogPrefix: "pg_",
	functionColumns: map[string][]string{
		"UNNEST": {""}, "GENERATE_SERIES": {""}, "GENERATE_SUBSCRIPTS": {""}, "STRING_TO_TABLE": {""}, "REGEXP_SPLIT_TO_TABLE": {""},
		"REGEXP_MATCHES": {""}, "JSON_OBJECT_KEYS": {""}, "JSONB_OBJECT_KEYS": {""}, "JSONB_PATH_QUERY": {""},
		"JSON_ARRAY_ELEMENTS": {"value"}, "JSON_ARRAY_ELEMENTS_TEXT": {"value"}, "JSON_EACH": {"key", "value"}, "JSON_EACH_TEXT": {"key", "value"},
		"JSONB_ARRAY_ELEMENTS": {"value"}, "JSONB_ARRAY_ELEMENTS_TEXT": {"value"}, "JSONB_EACH": {"key", "value"}, "JSONB_EACH_TEXT": {"key", "value"},
	},
}

var mysqlSyntax = syntax{
	dialect:    dataset.MySQL,
	nameQuotes: "`", stringsAsNames: true, backslashEscapes: true, hashComments: true, parameterMarks: "?@",
	symbols: []string{"<=>", "->>", "->", "&&", "^", "!=", "!", ":="},
	operators: map[string]int{
		"||": powerOr, "XOR": powerXor, "&&": powerAnd, "<=>": powerEquality,
		"<": powerEquality, "<=": powerEquality, ">": powerEquality, ">=": powerEquality,
		"IN": powerPattern, "LIKE": powerPattern, "REGEXP": powerPattern, "RLIKE": powerPattern, "BETWEEN": powerPattern,
		"|": powerBitOr, "&": powerBitAnd, "DIV": powerProduct, "MOD": powerProduct, "^": powerTight,
		"->": powerPrimary, "->>": powerPrimary, "MEMBER": powerPattern, "SOUNDS": powerPattern, "AT": powerPostfix, ":=": powerEquality,
	},
	unitFunctions:    []string{"TIMESTAMPDIFF", "TIMESTAMPADD", "GET_FORMAT"},
	noLimit:          "18446744073709551615",
	digitsStartNames: true, nationalStrings: true, adjacentStrings: true,
	nullSafeEqual: "<=>", binaryPrefix: true, computedIntervals: true, localTime: true,
	qualifiedCalls: true, separatorClause: true, convertTypePlace: 2, sortsBySelectedName: true,
	bitStrings: true, introducers: true, fullTextMatch: true, lateAliases: true, groupsBySelectedName: true,
	valueWords: []string{"CURRENT_USER", "UTC_DATE", "UTC_TIME", "UTC_TIMESTAMP"},
	selectModifiers: []string{
		"HIGH_PRIORITY", "STRAIGHT_JOIN", "SQL_SMALL_RESULT", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT", "SQL_NO_CACHE", "SQL_CALC_FOUND_ROWS",
	},
	nestedJoins: true, lateral: true, optimizerHints: true, partitionClause: true, dual: true, valuesSayRow: true, tableQueries: true,
	catalogSchemas: []string{"information_schema", "performance_schema", "mysql", "sys"},
}

var sqlServerSyntax = syntax{
	dialect:    dataset.SQLServer,
	nameQuotes: `["`, stringsAsNames: true, nestedComments: true, parameterMarks: "?@",
	symbols: []string{"^"},
	operators: map[string]int{
		"|": powerSum, "&": powerSum, "^": powerSum, "||": powerSum, "AT": powerPostfix,
	},
	implicitRecursion: true,
	unitFunctions:     []string{"DATEADD", "DATEDIFF", "DATEDIFF_BIG", "DATEPART", "DATENAME", "DATETRUNC", "DATE_BUCKET"},
	limit:             topOrFetch,
	doubledBrackets:   true, nationalStrings: true, narrowStrings: true, characterFunction: "CHAR", concatenation: " + ",
	stringAliasAfterType: true, qualifiedCalls: true, convertTypePlace: 1,
	aliasByEquals: true, sortsBySelectedName: true, apply: true, tableHints: true, catalogSchemas: []string{"information_schema"},
}

var oracleSyntax = syntax{
	dialect:    dataset.Oracle,
	nameQuotes: `"`, parameterMarks: ":",
	symbols:           []string{"^=", "(+)", "=>"},
	operators:         map[string]int{"||": powerSum, "^=": powerEquality, "AT": powerPostfix, "(+)": powerPrimary},
	flatSetOperations: true, implicitRecursion: true,
	limit: fetchClause, fetchPercent: true, exceptIsMinus: true,
	foldName: strings.ToUpper, delimitedStrings: true, nationalStrings: true, characterFunction: "CHR", concatenation: " || ",
	localTime: true, pseudoColumns: true, qualifiedCalls: true, sortsBySelectedName: true,
	lateral: true, apply: true, tableAliasWithoutAs: true, dual: true, catalogSchemas: []string{"information_schema"},
}

func syntaxOf(dialect dataset.Dialect) *syntax {
	switch dialect {
	case dataset.Postgres:
		return &postgresSyntax
	case dataset.MySQL:
		return &mysqlSyntax
	case dataset.SQLServer:
		return &sqlServerSyntax
	case dataset.Oracle:
		return &oracleSyntax
	}
	return &sqliteSyntax
}

func (s *syntax) power(key string) int {
	// Most tokens after an operand end it; they need no look-up.
	switch key {
	case "", ",", ")", "FROM", "AS", "JOIN", "WHERE", "GROUP", "ORDER":
		return powerNone
	}
	if power, ok := s.operators[key]; ok {
		return power
	}
	power, isCommon := commonOperators[key]
	if !isCommon && s.anyOperators && isOperatorCharacter(key[0]) {
		return powerShift
	}
	return power
}
