package sqlparse

import "textsql/dataset"

// A syntax lists how one dialect's text differs from the others'.
type syntax struct {
	dialect dataset.Dialect

	// nameQuotes holds the characters that open a quoted name, the usual one first.
	nameQuotes string
	// stringsAsNames reads 'a' as a name where no string can stand.
	stringsAsNames bool
	// namesAsStrings reads "a" as a string when no column has that name.
	namesAsStrings   bool
	backslashEscapes bool
	// hashComments also makes -- a comment only before white space.
	hashComments   bool
	nestedComments bool
	// parameterMarks holds the characters that open a parameter or a variable.
	parameterMarks string
	// symbols are the dialect's own operators, the longer before their prefixes.
	symbols []string

	// operators holds the binding power of each infix operator that differs from commonOperators.
	operators map[string]int
	// flatJoins gives a comma the same precedence as JOIN.
	flatJoins bool
	// flatSetOperations gives INTERSECT the same precedence as UNION.
	flatSetOperations bool
	// implicitRecursion lets a common table refer to itself without RECURSIVE.
	implicitRecursion bool
	// unitFunctions take a bare unit, such as DAY, as their first argument.
	unitFunctions []string
	limit         limitStyle
	// noLimit is the count that lets every row through, where OFFSET needs a LIMIT.
	noLimit string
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
	noLimit: "-1",
}

var postgresSyntax = syntax{
	dialect:    dataset.Postgres,
	nameQuotes: `"`, nestedComments: true, parameterMarks: "$",
	symbols: []string{"::", "->>", "->", "#>>", "#>", "!~*", "!~", "~*", "@>", "<@", "&&", "@@", "=>", "[", "]", "^", "#", "?"},
	operators: map[string]int{
		"IS": powerIs, "ISNULL": powerIs, "NOTNULL": powerIs,
		"<": powerEquality, "<=": powerEquality, ">": powerEquality, ">=": powerEquality,
		"IN": powerPattern, "LIKE": powerPattern, "ILIKE": powerPattern, "SIMILAR": powerPattern, "BETWEEN": powerPattern,
		"||": powerShift, "->": powerShift, "->>": powerShift, "#>": powerShift, "#>>": powerShift, "#": powerShift,
		"~": powerShift, "~*": powerShift, "!~": powerShift, "!~*": powerShift,
		"@>": powerShift, "<@": powerShift, "&&": powerShift, "@@": powerShift, "?": powerShift,
		"^": powerTight, "AT": powerPostfix, "::": powerPrimary, "[": powerPrimary,
	},
}

var mysqlSyntax = syntax{
	dialect:    dataset.MySQL,
	nameQuotes: "`", stringsAsNames: true, backslashEscapes: true, hashComments: true, parameterMarks: "?@",
	symbols: []string{"<=>", "->>", "->", "&&", "^", "!=", "!"},
	operators: map[string]int{
		"||": powerOr, "XOR": powerXor, "&&": powerAnd, "<=>": powerEquality,
		"<": powerEquality, "<=": powerEquality, ">": powerEquality, ">=": powerEquality,
		"IN": powerPattern, "LIKE": powerPattern, "REGEXP": powerPattern, "RLIKE": powerPattern, "BETWEEN": powerPattern,
		"|": powerBitOr, "&": powerBitAnd, "DIV": powerProduct, "MOD": powerProduct, "^": powerTight,
		"->": powerPrimary, "->>": powerPrimary,
	},
	unitFunctions: []string{"TIMESTAMPDIFF", "TIMESTAMPADD", "GET_FORMAT"},
	noLimit:       "18446744073709551615",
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
}

var oracleSyntax = syntax{
	dialect:    dataset.Oracle,
	nameQuotes: `"`, parameterMarks: ":",
	symbols:           []string{"^=", "(+)", "=>"},
	operators:         map[string]int{"||": powerSum, "^=": powerEquality, "AT": powerPostfix, "(+)": powerPrimary},
	flatSetOperations: true, implicitRecursion: true,
	limit: fetchClause,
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
	return commonOperators[key]
}
