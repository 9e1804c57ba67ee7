package transpile

import (
	"fmt"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A target lists what one engine does differently.
type target struct {
	dialect dataset.Dialect
	// forms override commonForms. An empty form is one that the engine cannot express.
	forms map[string]string
	// fields are the engine's codes for %Y, %m, %d, %H, %M and %S, and quoteFormat protects other text.
	fields      [6]string
	quoteFormat func(string) string

	nullsSortHigh      bool // NULL is the largest value, and NULLS FIRST and NULLS LAST are there to change that
	backslashInLike    bool // a backslash in a pattern escapes unless told otherwise
	caselessLike       bool // ILIKE spares the lower case, which would spoil a letter as the ESCAPE
	saysRecursive      bool // WITH needs the word RECURSIVE
	needsDual          bool // every SELECT needs a FROM
	emptyIsNull        bool // '' IS NULL
	lacksPatterns      bool // without regular expressions, reading an exponent takes a longer form
	lacksFullJoin      bool
	lacksRowInQuery    bool // (a, b) IN (SELECT ...)
	constantLimits     bool // LIMIT and OFFSET take no expression
	offsetNeedsOrder   bool // and a subquery may sort only for the sake of an OFFSET
	forgetsComputedKey bool // a computed GROUP BY key is known again only as a whole entry of the select list

	withinGroup         bool // a concatenation's order follows the call
	windowConcatenation bool // group_concat may have a window
	windowsNeedOrder    bool // a ranking function or a frame needs an ORDER BY
	groupFrames         bool // a frame may have GROUPS and EXCLUDE
	lacksNthValue       bool

	// What its own queries mean, where Transpiler.From reads them.
	dividesExactly        bool // whole numbers divide without truncation
	plusJoinsText         bool
	concatKeepsNull       bool // CONCAT does not skip a NULL
	groupConcatTakesParts bool // a second argument of GROUP_CONCAT is no separator
	decimalIsWhole        bool // DECIMAL without sizes has no fraction
	castTruncates         bool // a cast to an integer does not round
	logIsNatural          bool // LOG of one argument is LN
	logBaseIsSecond       bool
}

var targets = map[dataset.Dialect]*target{
	dataset.Postgres: &postgres, dataset.MySQL: &mysql, dataset.SQLServer: &sqlServer, dataset.Oracle: &oracle,
}

// A form is an expression in the target's dialect in which _1, _2 and so on are
// the operands and _name(...) is another form. Operands go into its tree, never its text.
func (t *translation) form(name string, operands ...value) sqlparse.Expression {
	if t.accented && (name == "lower" || name == "upper") {
		name = "ascii_" + name
	}
	if t.exponents && (name == "leading_number" || name == "spells_float") {
		name += "_with_exponent"
	}
	source, ok := t.forms[name]
	if !ok {
		source = commonForms[name]
	}
	if source == "" {
		t.unsupported("%s", strings.ReplaceAll(name, "_", " "))
	}
	query, err := sqlparse.Parse("SELECT ("+source+")", t.dialect)
	if err != nil {
		panic(fmt.Sprintf("the %s form %s: %v", t.dialect, name, err))
	}
	item := query.Body.(*sqlparse.Select).Items[0]
	sqlparse.Rewrite(item, func(expression sqlparse.Expression) sqlparse.Expression {
		switch part := expression.(type) {
		case *sqlparse.Column:
			position, _ := strconv.Atoi(part.Name.Text[1:])
			operand := operands[position-1].Expression
			sqlparse.Walk(operand, func(sqlparse.Node) bool { t.spend(); return true })
			return operand
		case *sqlparse.Call:
			if inner, isForm := strings.CutPrefix(part.Name, "_"); isForm {
				arguments := make([]value, len(part.Arguments))
				for i, argument := range part.Arguments {
					arguments[i].Expression = argument
				}
				return t.form(strings.ToLower(inner), arguments...)
			}
		}
		return expression
	})
	return item.Expression
}

func call(name string, arguments ...value) *sqlparse.Call {
	return &sqlparse.Call{Name: name, Arguments: expressions(arguments)}
}

func expressions(values []value) []sqlparse.Expression {
	var all []sqlparse.Expression
	for _, v := range values {
		all = append(all, v.Expression)
	}
	return all
}

// join combines conditions, either of which may be nil.
func join(operator sqlparse.Operator, left, right sqlparse.Expression) sqlparse.Expression {
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	}
	return &sqlparse.Binary{Operator: operator, Left: left, Right: right}
}

func negateIf(negated bool, condition sqlparse.Expression) sqlparse.Expression {
	if negated {
		return &sqlparse.Unary{Operator: sqlparse.Not, Operand: condition}
	}
	return condition
}

const (
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	smallLetters = "abcdefghijklmnopqrstuvwxyz"

	clockPattern  = `([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?`
	momentPattern = `[0-9]{4}-[0-9]{2}-[0-9]{2}([ T]` + clockPattern + `)?Z?`
)

var commonForms = map[string]string{
	// Conditions
	"truth":   `CASE WHEN _1 THEN 1 WHEN NOT _1 THEN 0 END`,
	"holds":   `CASE WHEN _1 THEN 1 ELSE 0 END = 1`,
	"is":      `_holds(_1 OR _2 IS NULL AND _3 IS NULL)`,
	"only_if": `CASE WHEN _1 THEN _2 END`,
	"if_any":  `_only_if(_1 IS NOT NULL, _2)`,
	"is_null": `CASE WHEN _1 IS NULL THEN 1 ELSE 0 END`,
	"larger":  `CASE WHEN _1 >= _2 THEN _3 WHEN _1 < _2 THEN _4 END`,
	"matches": `REGEXP_LIKE(_1, _2, 'c')`,

	// Numbers
	"integer":      `CAST(_1 AS BIGINT)`,
	"count":        `CAST(_1 AS INTEGER)`,
	"truncate":     `TRUNC(_1)`,
	"ceiling":      `CEILING(_1)`,
	"remainder":    `_1 % _2`,
	"signed":       `_1`,
	"bit_and":      `_1 & _2`,
	"bit_or":       `_1 | _2`,
	"sqrt":         `SQRT(_only_if(_1 >= 0, _1))`,
	"exp":          `EXP(_1)`,
	"ln":           `LN(_only_if(_1 > 0, _1))`,
	"log10":        `LOG10(_only_if(_1 > 0, _1))`,
	"log2":         `_ln(_1) / _ln(_double(2))`,
	"log":          `_ln(_2) / NULLIF(_ln(_1), 0)`,
	"power":        `POWER(_only_if(_1 >= 0 OR _2 = _truncate(_2), _1), _2)`,
	"mod":          `_1 - _2 * _truncate(_1 / NULLIF(_2, 0))`,
	"not_negative": `CASE WHEN _1 < 0 THEN 0 ELSE _1 END`,
	"pi":           `ACOS(_double(-1))`,
	"radians":      `_1 * (_pi() / 180)`,
	"degrees":      `_1 * (180 / _pi())`,
	"sin":          `SIN(_1)`,
	"cos":          `COS(_1)`,
	"tan":          `TAN(_1)`,
	"asin":         `ASIN(_only_if(ABS(_1) <= 1, _1))`,
	"acos":         `ACOS(_only_if(ABS(_1) <= 1, _1))`,
	"atan":         `ATAN(_1)`,
	"atan2":        `ATAN2(_1, _2)`,
	"random":       `_integer(FLOOR((_uniform() - 0.5) * 1e19))`,

	// Numbers that are integers in some rows and floats in others
	"has_fraction": `_truth(_1 <> _truncate(_1))`,
	"spells_float": `_matches(_1, '^ *[+-]?([0-9]+[.]|[.][0-9]|[0-9]+[eE][+-]?[0-9])')`,
	"divide_any":   `CASE WHEN _1 = 0 THEN _truncate(_2) ELSE _2 END`,

	// Text as numbers. In a comparison SQLite puts text above every number.
	"is_number":       `_matches(_1, '^ *` + numberPattern + ` *$')`,
	"leading_number":  `_if_any(_1, COALESCE(_double(_find(_1, '^ *(` + numberPattern + `)')), 0))`,
	"leading_integer": `_if_any(_1, COALESCE(_integer(_find(_1, '^ *(` + integerPattern + `)')), 0))`,
	"comparable":      `CASE WHEN _is_number(_1) THEN _double(_1) ELSE _above_numbers(_1) END`,
	"above_numbers":   `_if_any(_1, 1e125)`,
	"if_number":       `_only_if(_is_number(_1), _double(_1))`,
	"unless_number":   `_only_if(NOT _is_number(_1), _1)`,
	"float_text":      `CASE WHEN _1 = _truncate(_1) THEN _concat(_number_text(_1), '.0') ELSE _number_text(_1) END`,

	// Text
	"concat":                     `_1 || _2`,
	"join":                       `_concat(_1, _2)`, // of parts that are never NULL, or NULL together
	"length":                     `LENGTH(_1)`,
	"lower":                      `LOWER(_1)`,
	"upper":                      `UPPER(_1)`,
	"ascii_lower":                `TRANSLATE(_1, '` + capitals + `', '` + smallLetters + `')`,
	"ascii_upper":                `TRANSLATE(_1, '` + smallLetters + `', '` + capitals + `')`,
	"replace":                    `REPLACE(_1, _2, _3)`,
	"instr":                      `INSTR(_1, _2)`,
	"trim":                       `_ltrim(_rtrim(_1))`,
	"ltrim":                      `LTRIM(_1)`,
	"rtrim":                      `RTRIM(_1)`,
	"trim_characters":            `_ltrim_characters(_rtrim_characters(_1, _2), _2)`,
	"ltrim_characters":           `LTRIM(_1, _2)`,
	"rtrim_characters":           `RTRIM(_1, _2)`,
	"substring":                  `SUBSTR(_1, _2, _3)`,
	"rest":                       `SUBSTR(_1, _2)`,
	"slice":                      `_substring(_1, GREATEST(_2, 1), _3 + LEAST(_2, 1) - 1)`,
	"slice_either_way":           `_slice(_1, _2 + CASE WHEN _3 < 0 THEN _3 ELSE 0 END, ABS(_3))`,
	"start_from_either_end":      `_2 + CASE WHEN _2 < 0 THEN _length(_1) + 1 ELSE 0 END`,
	"like":                       `_lower(_1) LIKE _lower(_2)`,
	"like_with_escape":           `_lower(_1) LIKE _lower(_2) ESCAPE _3`,
	"group_concat_with_distinct": `_group_concat(_1, ',')`,

	// Dates and times
	"moment": `CAST(_1 AS TIMESTAMP)`,
	"read_moment": `CASE WHEN _matches(_1, '^` + momentPattern + `$') THEN _valid_moment(_replace(_replace(_1, 'T', ' '), 'Z', ''))
		WHEN _matches(_1, '^` + clockPattern + `$') THEN _valid_moment(_concat('2000-01-01 ', _1)) END`,
	"format":         `TO_CHAR(_1, _2)`,
	"year":           `_count(EXTRACT(YEAR FROM _1))`,
	"month":          `_count(EXTRACT(MONTH FROM _1))`,
	"day":            `_count(EXTRACT(DAY FROM _1))`,
	"julian_day":     `(_double(_epoch(_1)) * 1000 + 210866760000000) / 86400000`,
	"unix_time":      `_integer(FLOOR(_epoch(_1)))`,
	"weekday":        `_remainder(_integer(FLOOR(_julian_day(_1) + 1.5)), 7)`,
	"day_of_year":    `_integer(FLOOR(_julian_day(_1) - _julian_day(_start_of_year(_1)))) + 1`,
	"week_of_year":   `_quotient(_day_of_year(_1) + 6 - _remainder(_weekday(_1) + 6, 7), 7)`,
	"padded":         `_rest(_text(_1 + _2), 2)`,
	"start_of_month": `_add_days(_start_of_day(_1), 1 - _day(_1))`,
	"start_of_year":  `_shift_months(_start_of_month(_1), 1 - _month(_1))`,
	// SQLite carries the days that the new month lacks into the next; the others drop them.
	"add_months": `_add_days(_shift_months(_add_days(_1, 1 - _day(_1)), _2), _day(_1) - 1)`,
}
