package sqlparse

import (
	"strings"
	"sync"
	"unicode/utf8"

	"textsql/dataset"
)

// IsPlainName reports whether text has only ASCII letters, digits and underscores, and no digit first.
func IsPlainName(text string) bool {
	for i := range len(text) {
		if c := text[i]; c >= 0x80 || !startsWord(c) && (i == 0 || !isDigit(c)) {
			return false
		}
	}
	return text != ""
}

// NameOf makes a Name for text, quoted only if some dialect could misread it
// bare. NameIn also quotes for the sake of letter case.
func NameOf(text string) Name {
	if text == "" || IsPlainName(text) && !isReservedAnywhere(text) {
		return Name{Text: text}
	}
	return Name{Text: text, Quote: '"'}
}

// NameIn makes a Name for a table or column that an engine holds as text. It is
// quoted where NameOf would quote it, or where the engine would change its case.
func NameIn(text string, dialect dataset.Dialect) Name {
	if FoldName(text, dialect) != text {
		return Name{Text: text, Quote: '"'}
	}
	return NameOf(text)
}

// TableNameIn is NameIn for a table, with its schema if that is not the default.
func TableNameIn(table *dataset.Table, dialect dataset.Dialect) *TableName {
	return &TableName{Schema: NameIn(table.Schema, dialect), Name: NameIn(table.Name, dialect)}
}

// NameOn is NameIn for a name of a schema. Only a server's own database keeps its case: a copy of SQLite has its names in the engine's.
func NameOn(schema *dataset.Schema, text string, dialect dataset.Dialect) Name {
	if schema.Server == "" {
		text = FoldName(text, dialect)
	}
	return NameIn(text, dialect)
}

// TableNameOn is NameOn for a table.
func TableNameOn(schema *dataset.Schema, table *dataset.Table, dialect dataset.Dialect) *TableName {
	return &TableName{Schema: NameOn(schema, table.Schema, dialect), Name: NameOn(schema, table.Name, dialect)}
}

// FoldName returns the name that an engine reads where text stands without quotes.
// Text that cannot stand so comes back as it is.
func FoldName(text string, dialect dataset.Dialect) string {
	fold := syntaxOf(dialect).foldName
	if fold == nil || text == "" || !startsWord(text[0]) {
		return text
	}
	for i := range len(text) {
		if !continuesWord(text[i]) {
			return text
		}
	}
	return fold(text)
}

// LowerName puts a name in lower case where the dialect reads it alike, since capitals cost tokens.
func LowerName(name string, dialect dataset.Dialect) string {
	if dialect != dataset.SQLite || len(name) != utf8.RuneCountInString(name) {
		return name
	}
	return strings.ToLower(name)
}

func lowerASCII(text string) string {
	folded := []byte(text)
	for i, letter := range folded {
		if 'A' <= letter && letter <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

func isReservedAnywhere(text string) bool {
	var buffer [32]byte
	if len(text) > len(buffer) {
		return false
	}
	for i := range len(text) {
		buffer[i] = text[i] &^ 0x20 // only letters need be right: the list is folded alike
	}
	return reservedAnywhere()[string(buffer[:len(text)])]
}

// reservedAnywhere holds the words that one of the five engines refuses as a
// bare name, or takes for a value. Quoting one too many does no harm.
var reservedAnywhere = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`
		ACCESS ACCESSIBLE ADD ALL ALTER ANALYSE ANALYZE AND ANY ARRAY AS ASC ASENSITIVE ASYMMETRIC AUDIT AUTHORIZATION
		AUTOINCREMENT BACKUP BEFORE BEGIN BETWEEN BIGINT BINARY BLOB BOTH BREAK BROWSE BULK BY CALL CASCADE CASE CAST CHANGE
		CHAR CHARACTER CHECK CHECKPOINT CLOSE CLUSTER CLUSTERED COALESCE COLLATE COLLATION COLUMN COMMENT COMMIT COMPRESS
		COMPUTE CONCURRENTLY CONDITION CONNECT CONSTRAINT CONTAINS CONTAINSTABLE CONTINUE CONVERT CREATE CROSS CUBE CUME_DIST
		CURRENT CURRENT_CATALOG CURRENT_DATE CURRENT_ROLE CURRENT_SCHEMA CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER CURSOR
		DATABASE DATABASES DATE DAY_HOUR DAY_MICROSECOND DAY_MINUTE DAY_SECOND DBCC DEALLOCATE DEC DECIMAL DECLARE DEFAULT
		DEFERRABLE DELAYED DELETE DENSE_RANK DENY DESC DESCRIBE DETERMINISTIC DISK DISTINCT DISTINCTROW DISTRIBUTED DIV DO
		DOUBLE DROP DUAL DUMP EACH ELSE ELSEIF EMPTY ENCLOSED END ERRLVL ESCAPE ESCAPED EXCEPT EXCLUSIVE EXEC EXECUTE EXISTS
		EXIT EXPLAIN EXTERNAL FALSE FETCH FILE FILLFACTOR FIRST_VALUE FLOAT FLOAT4 FLOAT8 FOR FORCE FOREIGN FREETEXT
		FREETEXTTABLE FREEZE FROM FULL FULLTEXT FUNCTION GENERATED GET GLOB GOTO GRANT GROUP GROUPING GROUPS HAVING
		HIGH_PRIORITY HOLDLOCK HOUR_MICROSECOND HOUR_MINUTE HOUR_SECOND IDENTIFIED IDENTITY IDENTITYCOL IDENTITY_INSERT IF
		IGNORE ILIKE IMMEDIATE IN INCREMENT INDEX INDEXED INFILE INITIAL INITIALLY INNER INOUT INSENSITIVE INSERT INT INT1 INT2
		INT3 INT4 INT8 INTEGER INTERSECT INTERVAL INTO IO_AFTER_GTIDS IO_BEFORE_GTIDS IS ISNULL ITERATE JOIN JSON_TABLE KEY KEYS
		KILL LAG LAST_VALUE LATERAL LEAD LEADING LEAVE LEFT LEVEL LIBRARY LIKE LIMIT LINEAR LINENO LINES LOAD LOCALTIME
		LOCALTIMESTAMP LOCK LONG LONGBLOB LONGTEXT LOOP LOW_PRIORITY MANUAL MATCH MAXEXTENTS MAXVALUE MEDIUMBLOB MEDIUMINT
		MEDIUMTEXT MERGE MIDDLEINT MINUS MINUTE_MICROSECOND MINUTE_SECOND MLSLABEL MOD MODE MODIFIES MODIFY NATIONAL NATURAL
		NOAUDIT NOCHECK NOCOMPRESS NONCLUSTERED NOT NOTHING NOTNULL NOWAIT NO_WRITE_TO_BINLOG NTH_VALUE NTILE NULL NULLIF NUMBER
		NUMERIC OF OFF OFFLINE OFFSET OFFSETS ON ONLINE ONLY OPEN OPENDATASOURCE OPENQUERY OPENROWSET OPENXML OPTIMIZE
		OPTIMIZER_COSTS OPTION OPTIONALLY OR ORDER OUT OUTER OUTFILE OVER OVERLAPS PARALLEL PARTITION PCTFREE PERCENT
		PERCENT_RANK PIVOT PLACING PLAN PRECISION PRIMARY PRINT PRIOR PROC PROCEDURE PUBLIC PURGE QUALIFY RAISE RAISERROR RANGE
		RANK RAW READ READS READTEXT READ_WRITE REAL RECONFIGURE RECURSIVE REFERENCES REGEXP RELEASE RENAME REPEAT REPLACE
		REPLICATION REQUIRE RESIGNAL RESOURCE RESTORE RESTRICT RETURN RETURNING REVERT REVOKE RIGHT RLIKE ROLLBACK ROW ROWCOUNT
		ROWGUIDCOL ROWNUM ROWS ROW_NUMBER RULE SAVE SCHEMA SCHEMAS SECOND_MICROSECOND SECURITYAUDIT SELECT SENSITIVE SEPARATOR
		SESSION SESSION_USER SET SETS SETUSER SHARE SHOW SHUTDOWN SIGNAL SIMILAR SIZE SMALLINT SOME SPATIAL SPECIFIC SQL
		SQLEXCEPTION SQLSTATE SQLWARNING SQL_BIG_RESULT SQL_CALC_FOUND_ROWS SQL_SMALL_RESULT SSL START STARTING STATISTICS
		STORED STRAIGHT_JOIN SUCCESSFUL SYMMETRIC SYNONYM SYSDATE SYSTEM SYSTEM_USER SYSTIMESTAMP TABLE TABLESAMPLE TERMINATED
		TEXTSIZE THEN TINYBLOB TINYINT TINYTEXT TO TOP TRAILING TRAN TRANSACTION TRIGGER TRUE TRUNCATE TRY_CONVERT TSEQUAL UID
		UNDO UNION UNIQUE UNLOCK UNPIVOT UNSIGNED UPDATE UPDATETEXT USAGE USE USER USING UTC_DATE UTC_TIME UTC_TIMESTAMP
		VALIDATE VALUES VARBINARY VARCHAR VARCHAR2 VARCHARACTER VARIADIC VARYING VERBOSE VIEW VIRTUAL WAITFOR WHEN WHENEVER
		WHERE WHILE WINDOW WITH WRITE WRITETEXT XOR YEAR_MONTH ZEROFILL`) {
		folded := []byte(word)
		for i := range folded {
			folded[i] &^= 0x20
		}
		words[string(folded)] = true
	}
	return words
})

// SQL writes the name as the dialect reads it.
func (n Name) SQL(dialect dataset.Dialect) string {
	p := printer{syntax: syntaxOf(dialect)}
	p.name(n)
	return p.String()
}
