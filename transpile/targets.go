package transpile

import (
	"strings"

	"textsql/dataset"
)

var postgres = target{
	dialect: dataset.Postgres, nullsSortHigh: true, backslashInLike: true, caselessLike: true, saysRecursive: true,
	windowConcatenation: true, groupFrames: true,
	fields: [6]string{"YYYY", "MM", "DD", "HH24", "MI", "SS"}, quoteFormat: quoteForToChar,
	forms: map[string]string{
		"truth":    `CAST(_1 AS INTEGER)`,
		"matches":  `_1 ~ _2`,
		"find":     `SUBSTRING(_1 FROM _2)`,
		"double":   `CAST(_1 AS DOUBLE PRECISION)`,
		"quotient": `DIV(_1, _2)`, // a sum of integers is a decimal, which / would not truncate
		"round":    `ROUND(CAST(_1 AS NUMERIC), _2)`,
		"uniform":  `RANDOM()`,

		"text":             `CAST(_1 AS TEXT)`,
		"long_text":        `_text(_1) COLLATE "C"`,
		"number_text":      `_text(CAST(_double(_1) AS NUMERIC))`,
		"blob":             `DECODE(_1, 'hex')`,
		"instr":            `STRPOS(_1, _2)`,
		"slice":            `SUBSTR(_1, _2, _3)`,
		"like":             `_1 ILIKE _2`,
		"like_with_escape": `_1 ILIKE _2 ESCAPE _3`,
		"group_concat":     `STRING_AGG(_1, _2)`,

		"now":          `CURRENT_TIMESTAMP AT TIME ZONE 'UTC'`,
		"valid_moment": `_only_if(PG_INPUT_IS_VALID(_1, 'timestamp'), _moment(_1))`,
		"epoch":        `EXTRACT(EPOCH FROM _1)`,
		"add_seconds":  `_1 + _2 * INTERVAL '1 second'`,
		"add_days":     `_1 + _2 * INTERVAL '1 day'`,
		"shift_months": `_1 + _2 * INTERVAL '1 month'`,
		"start_of_day": `DATE_TRUNC('day', _1)`,
	},
}

var mysql = target{
	dialect: dataset.MySQL, backslashInLike: true, saysRecursive: true,
	lacksFullJoin: true, constantLimits: true, forgetsComputedKey: true,
	dividesExactly: true, concatKeepsNull: true, groupConcatTakesParts: true, decimalIsWhole: true, logIsNatural: true,
	fields:      [6]string{"%Y", "%m", "%d", "%H", "%i", "%s"},
	quoteFormat: func(text string) string { return strings.ReplaceAll(text, "%", "%%") },
	forms: map[string]string{
		"truth":           `_1`,
		"integer":         `CAST(_1 AS SIGNED)`,
		"count":           `_1`,
		"signed":          `_integer(_1)`, // a rank is unsigned, and a difference below 0 would be an error
		"double":          `CAST(_1 AS DOUBLE)`,
		"truncate":        `TRUNCATE(_1, 0)`,
		"quotient":        `_1 DIV _2`,
		"bit_and":         `_integer(_1 & _2)`,
		"bit_or":          `_integer(_1 | _2)`,
		"round":           `ROUND(CAST(_1 AS DECIMAL(65, 25)), _2)`, // a double would round half to even
		"uniform":         `RAND()`,
		"leading_number":  `_double(_1)`,
		"leading_integer": `_integer(_1)`,

		"text":             `CAST(_1 AS CHAR)`,
		"long_text":        `CAST(_1 AS CHAR(16000))`,                                                                 // the first arm sets a recursive column's width
		"number_text":      `_text(COALESCE(ROUND(_double(_1), 14 - FLOOR(LOG10(NULLIF(ABS(_1), 0)))), _double(_1)))`, // 15 digits
		"ascii_lower":      replaceLetters(capitals, smallLetters),
		"ascii_upper":      replaceLetters(smallLetters, capitals),
		"blob":             `UNHEX(_1)`,
		"concat":           `CONCAT(_1, _2)`,
		"length":           `CHAR_LENGTH(_1)`,
		"ltrim_characters": `REGEXP_REPLACE(_1, CONCAT('^[\\Q', _2, '\\E]+'), '', 1, 0, 'c')`,
		"rtrim_characters": `REGEXP_REPLACE(_1, CONCAT('[\\Q', _2, '\\E]+\\z'), '', 1, 0, 'c')`,
		"group_concat":     `GROUP_CONCAT(_1 SEPARATOR _2)`,

		"now":          `UTC_TIMESTAMP(3)`,
		"moment":       `CAST(_1 AS DATETIME(6))`,
		"valid_moment": `_moment(_1)`,
		"format":       `DATE_FORMAT(_1, _2)`,
		"epoch":        `TIMESTAMPDIFF(MICROSECOND, '1970-01-01', _1) / 1e6`,
		"add_seconds":  `DATE_ADD(_1, INTERVAL _2 SECOND)`,
		"add_days":     `DATE_ADD(_1, INTERVAL _2 DAY)`,
		"shift_months": `DATE_ADD(_1, INTERVAL _2 MONTH)`,
		"start_of_day": `_moment(DATE(_1))`,
	},
}

var sqlServer = target{
	dialect: dataset.SQLServer, lacksPatterns: true, lacksRowInQuery: true, offsetNeedsOrder: true,
	withinGroup: true, windowsNeedOrder: true, lacksNthValue: true,
	plusJoinsText: true, decimalIsWhole: true, castTruncates: true, logIsNatural: true, logBaseIsSecond: true,
	fields: [6]string{"yyyy", "MM", "dd", "HH", "mm", "ss"},
	quoteFormat: func(text string) string {
		return `\` + strings.Join(strings.Split(text, ""), `\`)
	},
	forms: map[string]string{
		"matches":         ``,
		"double":          `CAST(_1 AS FLOAT)`,
		"truncate":        `ROUND(_1, 0, 1)`,
		"quotient":        `_1 / _2`,
		"round":           `ROUND(CAST(_1 AS DECIMAL(38, 14)), _2)`,
		"ln":              `LOG(_only_if(_1 > 0, _1))`,
		"atan2":           `ATN2(_1, _2)`,
		"random":          `CHECKSUM(NEWID())`, // RAND() is the same for every row
		"is_number":       `TRY_CAST(NULLIF(_1, '') AS FLOAT) IS NOT NULL`,
		"leading_number":  `_if_any(_1, COALESCE(TRY_CAST(_1 AS FLOAT), TRY_CAST(_before(LTRIM(_1), '%[^-+.0-9]%') AS FLOAT), 0))`,
		"leading_integer": `_if_any(_1, COALESCE(TRY_CAST(_before(LTRIM(_1), '%[^-+0-9]%') AS BIGINT), 0))`,
		"spells_float":    `_before(LTRIM(_1), '%[^-+.0-9]%') LIKE '%.%'`,
		"before":          `LEFT(_1, PATINDEX(_2, _1 + 'x') - 1)`,

		"leading_number_with_exponent": `_if_any(_1, COALESCE(TRY_CAST(_before(LTRIM(_1), '%[^-+.0-9eE]%') AS FLOAT),
			TRY_CAST(_before(LTRIM(_1), '%[^-+.0-9]%') AS FLOAT), 0))`,
		"spells_float_with_exponent": `_before(LTRIM(_1), '%[^-+.0-9]%') LIKE '%.%' OR _before(LTRIM(_1), '%[^-+0-9eE]%') LIKE '%[0-9][eE]%[0-9]%'`,

		"text":        `CAST(_1 AS NVARCHAR(4000))`,
		"long_text":   `CAST(_1 AS NVARCHAR(MAX)) COLLATE DATABASE_DEFAULT`,
		"number_text": `FORMAT(_double(_1), 'G15', 'en-US')`,
		"blob":        `CONVERT(VARBINARY(MAX), _1, 2)`,
		"concat":      `_1 + _2`,
		"length":      `LEN(_1 + 'x') - 1`, // LEN leaves out trailing spaces
		"instr":       `CHARINDEX(_2, _1)`,
		"substring":   `SUBSTRING(_1, _2, _3)`,
		"slice":       `SUBSTRING(_1, _2, _3)`,
		"rest":        `SUBSTRING(_1, _2, 1000000000)`,
		// A bracket opens a set of characters here.
		"like":                       `_lower(_1) LIKE _lower(REPLACE(_2, '[', '[[]'))`,
		"like_with_escape":           `_lower(_1) LIKE _lower(REPLACE(_2, '[', '[[]')) ESCAPE _3`,
		"group_concat":               `STRING_AGG(CAST(_1 AS NVARCHAR(MAX)), _2)`,
		"group_concat_with_distinct": ``,

		"now":          `SYSUTCDATETIME()`,
		"moment":       `CAST(_1 AS DATETIME2)`,
		"read_moment":  `CASE WHEN _1 LIKE '____-__-__%' THEN TRY_CAST(_1 AS DATETIME2) WHEN _1 LIKE '__:__%' THEN TRY_CAST('2000-01-01 ' + _1 AS DATETIME2) END`,
		"format":       `FORMAT(_1, _2, 'en-US')`,
		"year":         `YEAR(_1)`,
		"month":        `MONTH(_1)`,
		"day":          `DAY(_1)`,
		"epoch":        `DATEDIFF_BIG(MILLISECOND, _moment('1970-01-01'), _1) / 1e3`,
		"add_seconds":  `DATEADD(SECOND, _2, _1)`,
		"add_days":     `DATEADD(DAY, _2, _1)`,
		"shift_months": `DATEADD(MONTH, _2, _1)`,
		"start_of_day": `_moment(CAST(_1 AS DATE))`,
	},
}

var oracle = target{
	dialect: dataset.Oracle, nullsSortHigh: true, needsDual: true, emptyIsNull: true,
	withinGroup: true, windowsNeedOrder: true, dividesExactly: true,
	fields: postgres.fields, quoteFormat: quoteForToChar,
	forms: map[string]string{
		"find":      `REGEXP_SUBSTR(_1, _2)`,
		"integer":   `CAST(_1 AS NUMBER(19))`,
		"count":     `_1`,
		"double":    `CAST(_1 AS BINARY_DOUBLE)`,
		"ceiling":   `CEIL(_1)`,
		"quotient":  `TRUNC(_1 / _2)`,
		"remainder": `MOD(_1, _2)`,
		"bit_and":   `BITAND(_1, _2)`,
		"bit_or":    `_1 + _2 - BITAND(_1, _2)`,
		"round":     `ROUND(CAST(_1 AS NUMBER), _2)`,
		"log10":     `_ln(_1) / _ln(_double(10))`,
		"uniform":   `DBMS_RANDOM.VALUE()`,

		"text":         `TO_CHAR(_1)`,
		"long_text":    `CAST(_1 AS VARCHAR2(4000))`,
		"number_text":  `RTRIM(TO_CHAR(CAST(_1 AS NUMBER), 'FM999999999999990.99999999999999'), '.')`,
		"blob":         `HEXTORAW(_1)`,
		"concat":       `_only_if(_1 IS NOT NULL AND _2 IS NOT NULL, _1 || _2)`, // || skips a NULL
		"join":         `_1 || _2`,
		"group_concat": `LISTAGG(_1, _2)`,

		"now":          `SYS_EXTRACT_UTC(SYSTIMESTAMP)`,
		"valid_moment": `TO_TIMESTAMP(_1, 'YYYY-MM-DD HH24:MI:SS.FF')`,
		"epoch":        `ROUND((CAST(_1 AS DATE) - DATE '1970-01-01') * 86400)`,
		"add_seconds":  `_1 + NUMTODSINTERVAL(_2, 'SECOND')`,
		"add_days":     `_1 + NUMTODSINTERVAL(_2, 'DAY')`,
		"shift_months": `_1 + NUMTOYMINTERVAL(_2, 'MONTH')`,
		"start_of_day": `_moment(TRUNC(_1))`,
	},
}

func quoteForToChar(text string) string {
	if strings.Trim(text, "-/,.;: ") == "" {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}
