package orm

import (
	"strings"

	"textsql/dataset"
)

// A meaning lists what SQLAlchemy makes of code on one engine, where the engines differ.
// That on a server is SQLAlchemy 2.1's with psycopg 3 or PyMySQL. No other code of the package asks which engine it has.
type meaning struct {
	dialect dataset.Dialect
	// native is set for a server's own database. Other code has SQLite's meaning, which transpiling carries to any engine.
	native bool
	// module is the package of the engine's own types.
	module string
	// columns gives the class for each type of the catalogue, and casts the type that CAST names for each class.
	columns, casts map[string]string
	// fractionKeyword is the argument of a time type that counts the digits after its seconds.
	fractionKeyword string
	// functions are those that SQLAlchemy calls by another name.
	functions map[string]string

	// Constants
	typedParameters bool // the driver sends a constant with its type, apart from the SQL text
	booleans        bool // a Boolean value is a condition as it is, without "= 1"
	intervals       bool
	arrays          bool

	// Operators
	wholeDivision   bool   // / truncates between integers
	concatFunction  bool   // there is no ||
	ilike           bool   // without it, both sides are put in lower case
	regexp          string // the operator of regexp_match
	jsonOperators   bool   // -> and its kin take keys; without them, JSON_EXTRACT takes a path
	distinctByEqual bool   // IS DISTINCT FROM is written as NOT <=>
	caretIsPower    bool

	// Functions
	positionFunction string // POSITION(a IN b) as a call of (b, a)
	trimsCharacters  bool   // btrim, ltrim and rtrim take the characters to remove

	// Clauses
	distinctOn        bool
	separatorClause   bool // aggregate_strings is GROUP_CONCAT(a SEPARATOR b)
	rollupClause      bool // func.rollup is WITH ROLLUP
	havingSeesOutputs bool // HAVING cannot repeat a grouped expression, only name it
}

// skippedCast marks the types for which SQLAlchemy leaves a CAST out.
const skippedCast = "-"

var sqliteMeaning = meaning{
	dialect: dataset.SQLite,
	casts: byWord(map[string]string{
		"Integer SmallInteger BigInteger INTEGER INT SMALLINT BIGINT":      "INTEGER",
		"Float Double FLOAT REAL DOUBLE DOUBLE_PRECISION":                  "REAL",
		"Numeric NUMERIC DECIMAL":                                          "NUMERIC",
		"String Text Unicode UnicodeText TEXT VARCHAR NVARCHAR CHAR NCHAR": "TEXT",
		"Boolean BOOLEAN": "BOOLEAN", "Date DATE": "DATE", "DateTime DATETIME TIMESTAMP": "DATETIME", "Time TIME": "TIME",
	}),
	wholeDivision: true, regexp: "REGEXP",
}

var postgresMeaning = meaning{
	dialect: dataset.Postgres, native: true, module: "sqlalchemy.dialects.postgresql", fractionKeyword: "precision",
	columns: byWord(map[string]string{
		"integer int int4": "INTEGER", "smallint int2": "SMALLINT", "bigint int8": "BIGINT", "numeric decimal": "NUMERIC",
		"real float4": "REAL", "double_precision float8 float": "DOUBLE_PRECISION", "boolean bool": "BOOLEAN",
		"text name": "TEXT", "character_varying varchar": "VARCHAR", "character char bpchar": "CHAR", "citext": "CITEXT",
		"date": "DATE", "timestamp timestamptz": "TIMESTAMP", "time timetz": "TIME", "interval": "INTERVAL",
		"json": "JSON", "jsonb": "JSONB", "uuid": "UUID", "bytea": "BYTEA", "enum": "ENUM", "money": "MONEY",
		"inet": "INET", "cidr": "CIDR", "macaddr": "MACADDR", "tsvector": "TSVECTOR", "oid": "OID",
		"int4range": "INT4RANGE", "int8range": "INT8RANGE", "numrange": "NUMRANGE", "daterange": "DATERANGE", "tsrange": "TSRANGE", "tstzrange": "TSTZRANGE",
	}),
	casts: byWord(map[string]string{
		"Integer INTEGER INT": "INTEGER", "SmallInteger SMALLINT": "SMALLINT", "BigInteger BIGINT": "BIGINT",
		"Float FLOAT": "FLOAT", "REAL": "REAL", "Double DOUBLE_PRECISION": "DOUBLE PRECISION", "Numeric NUMERIC DECIMAL": "NUMERIC",
		"String Unicode VARCHAR": "VARCHAR", "Text UnicodeText TEXT": "TEXT", "CHAR NCHAR": "CHAR", "CITEXT": "CITEXT",
		"Boolean BOOLEAN": "BOOLEAN", "Date DATE": "DATE", "DateTime TIMESTAMP": "TIMESTAMP", "Time TIME": "TIME", "Interval INTERVAL": "INTERVAL",
		"JSON": "JSON", "JSONB": "JSONB", "Uuid UUID": "UUID", "LargeBinary BYTEA": "BYTEA", "MONEY": "MONEY", "INET": "INET", "CIDR": "CIDR",
		"MACADDR": "MACADDR", "TSVECTOR": "TSVECTOR", "OID": "OID",
	}),
	functions:       map[string]string{"pow": "power", "aggregate_strings": "string_agg", "grouping_sets": "grouping sets"},
	typedParameters: true, booleans: true, intervals: true, arrays: true,
	wholeDivision: true, ilike: true, regexp: "~", jsonOperators: true, caretIsPower: true,
	positionFunction: "STRPOS", trimsCharacters: true, distinctOn: true,
}

var mysqlMeaning = meaning{
	dialect: dataset.MySQL, native: true, module: "sqlalchemy.dialects.mysql", fractionKeyword: "fsp",
	columns: byWord(map[string]string{
		"int integer signed signed_integer unsigned unsigned_integer": "INTEGER", "tinyint": "TINYINT", "smallint": "SMALLINT", "mediumint": "MEDIUMINT", "bigint": "BIGINT",
		"decimal": "DECIMAL", "float": "FLOAT", "double real": "DOUBLE", "bit": "BIT", "year": "YEAR",
		"char nchar": "CHAR", "varchar": "VARCHAR", "text tinytext mediumtext longtext": "TEXT", "enum": "ENUM", "set": "SET",
		"date": "DATE", "datetime": "DATETIME", "timestamp": "TIMESTAMP", "time": "TIME", "json": "JSON",
		"binary varbinary blob tinyblob mediumblob longblob": "BLOB",
	}),
	casts: byWord(map[string]string{
		"Integer SmallInteger BigInteger INTEGER INT TINYINT SMALLINT MEDIUMINT BIGINT": "SIGNED",
		"String Text Unicode UnicodeText TEXT VARCHAR NVARCHAR CHAR NCHAR":              "CHAR",
		"Float FLOAT REAL": "FLOAT", "Double DOUBLE DOUBLE_PRECISION": "DOUBLE", "Numeric NUMERIC DECIMAL": "DECIMAL",
		"Date DATE": "DATE", "DateTime DATETIME TIMESTAMP": "DATETIME", "Time TIME": "TIME", "JSON": "JSON", "LargeBinary BLOB": "BINARY",
		"Boolean BOOLEAN Enum ENUM SET YEAR BIT": skippedCast,
	}),
	functions:      map[string]string{"random": "rand", "aggregate_strings": "group_concat"},
	concatFunction: true, regexp: "REGEXP", distinctByEqual: true, positionFunction: "INSTR",
	separatorClause: true, rollupClause: true, havingSeesOutputs: true,
}

func meaningOf(schema *dataset.Schema) *meaning {
	switch schema.Server {
	case dataset.Postgres:
		return &postgresMeaning
	case dataset.MySQL:
		return &mysqlMeaning
	}
	return &sqliteMeaning
}

// byWord gives each word of a key the key's value.
func byWord[T any](groups map[string]T) map[string]T {
	result := map[string]T{}
	for words, value := range groups {
		for word := range strings.FieldsSeq(words) {
			result[word] = value
		}
	}
	return result
}

// unsupported refuses code that SQLAlchemy may accept, but whose meaning on the engine would not be kept.
func (in *interpreter) unsupported(format string, arguments ...any) {
	in.fail("unsupported on "+in.dialect.Title()+": "+format, arguments...)
}

// require refuses a construct unless the engine has it.
func (in *interpreter) require(available bool, construct string) {
	if !available {
		in.unsupported("%s", construct)
	}
}
