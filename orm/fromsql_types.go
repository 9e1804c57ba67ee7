package orm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"textsql/sqlparse"
)

// PostgreSQL gives '2025-01-31' the type of its place, and truncates a quotient by the types of its sides.
// SQLAlchemy sends every string as text, and knows the type of few functions. So this file works out the
// server's own type for an expression, and writes constants and divisions that keep their meaning.

// resultTypes holds the functions whose type does not depend on their arguments.
var resultTypes = byWord(map[string]*valueType{
	"COUNT ROW_NUMBER RANK DENSE_RANK": typeOfClass("BIGINT"),
	"LENGTH CHAR_LENGTH STRPOS POSITION NTILE CARDINALITY ARRAY_LENGTH JSONB_ARRAY_LENGTH JSON_ARRAY_LENGTH WIDTH_BUCKET":   integerType,
	"DATE_PART RANDOM PI CORR PERCENT_RANK CUME_DIST COVAR_POP COVAR_SAMP REGR_SLOPE":                                       floatType,
	"TO_CHAR LOWER UPPER CONCAT CONCAT_WS SUBSTR SUBSTRING TRIM LEFT RIGHT REPLACE SPLIT_PART STRING_AGG INITCAP LPAD RPAD": textType,
	"DATE_TRUNC DATE_BIN TIMEZONE MAKE_TIMESTAMP LOCALTIMESTAMP":                                                            datetimeType,
	"TO_JSONB JSONB_AGG JSONB_BUILD_OBJECT JSONB_BUILD_ARRAY JSONB_OBJECT_AGG JSONB_ARRAY_ELEMENTS JSONB_SET":               jsonbType,
	"AGE MAKE_INTERVAL JUSTIFY_DAYS JUSTIFY_HOURS JUSTIFY_INTERVAL":                                                         intervalType,
	"STRING_TO_ARRAY REGEXP_SPLIT_TO_ARRAY REGEXP_MATCH":                                                                    arrayOf(typeOfClass("TEXT")),

	"NOW CURRENT_TIMESTAMP TO_TIMESTAMP CLOCK_TIMESTAMP": zonedType, "DATE TO_DATE MAKE_DATE CURRENT_DATE": dateType,
	"CURRENT_TIME LOCALTIME MAKE_TIME": timeType, "BOOL_AND BOOL_OR EVERY": booleanType, "TO_NUMBER": decimalType,
})

// alikeFunctions return one of their arguments, which must therefore be of one type.
var alikeFunctions = []string{"COALESCE", "NULLIF", "GREATEST", "LEAST", "MIN", "MAX", "ABS", "MOD", "FIRST_VALUE", "LAST_VALUE", "ANY_VALUE"}

// serverType is untyped where it is not known, as it is for a string constant.
func (c *converter) serverType(node sqlparse.Expression) *valueType {
	if c.serverTypes[node] == nil {
		c.spend(1)
		c.serverTypes[node] = untyped // A recursive query leads back here.
		c.serverTypes[node] = cmp.Or(c.inferType(node), untyped)
	}
	return c.serverTypes[node]
}

func (c *converter) inferType(node sqlparse.Expression) *valueType {
	if isCondition(node) {
		return booleanType
	}
	switch node := node.(type) {
	case *sqlparse.Column:
		return c.columnType(node.Target)
	case *sqlparse.Literal:
		if _, isWhole := sqlparse.WholeNumber(node); isWhole {
			return integerType
		}
		return map[sqlparse.LiteralKind]*valueType{sqlparse.NumberLiteral: decimalType, sqlparse.BooleanLiteral: booleanType}[node.Kind]
	case *sqlparse.TypedLiteral:
		return c.castType(node.Type)
	case *sqlparse.Cast:
		return c.castType(node.Type)
	case *sqlparse.Interval:
		return intervalType
	case *sqlparse.Extract:
		return decimalType
	case *sqlparse.Keyword:
		return resultTypes[node.Text]
	case *sqlparse.Unary:
		return c.serverType(node.Operand)
	case *sqlparse.Binary:
		return c.operationType(node)
	case *sqlparse.Case:
		return c.commonType(results(node)...)
	case *sqlparse.Subquery:
		return c.outputType(node.Query, 0)
	case *sqlparse.Array:
		return arrayOf(c.commonType(node.Items...))
	case *sqlparse.Subscript:
		if container := c.serverType(node.Operand); container.family != arrays || node.Slice {
			return container
		}
		return c.serverType(node.Operand).item
	case *sqlparse.Quantified:
		if set := c.serverType(node.Operand); set.family != arrays {
			return set
		}
		return c.serverType(node.Operand).item
	case *sqlparse.Call:
		return c.callType(node)
	}
	return nil
}

func results(choice *sqlparse.Case) (nodes []sqlparse.Expression) {
	for _, when := range choice.Whens {
		nodes = append(nodes, when.Result)
	}
	return append(nodes, choice.Else)
}

func (c *converter) columnType(target sqlparse.Target) *valueType {
	relation := target.Relation
	if relation == nil {
		return c.serverType(target.Item.Expression)
	}
	if function, isFunction := relation.Source.(*sqlparse.TableFunction); isFunction && target.Position <= 0 {
		return c.serverType(function.Call)
	}
	if declared := target.Declaration(); declared != nil {
		return c.typeOfColumn(declared)
	}
	if relation.Query == nil || target.Position < 0 {
		return nil
	}
	if relation.Common != nil && relation.Common.SelfReferring {
		return c.outputType(sqlparse.Arms(relation.Query)[0], target.Position)
	}
	return c.outputType(relation.Query, target.Position)
}

func (c *converter) outputType(query sqlparse.Body, position int) *valueType {
	var columns []sqlparse.Expression
	for _, arm := range sqlparse.Arms(query) {
		outputs := sqlparse.Outputs(arm)
		c.spend(len(outputs) / 16)
		if position < len(outputs) {
			columns = append(columns, outputs[position].Expression)
		}
	}
	return c.commonType(columns...)
}

// widening lists the families that give way to a later one.
var widening = []family{unknown, integers, decimals, floats, dates, datetimes}

func (c *converter) commonType(nodes ...sqlparse.Expression) *valueType {
	common := untyped
	for _, node := range nodes {
		next := c.serverType(node)
		if rank := slices.Index(widening, common.family); common.family == unknown || rank >= 0 && slices.Index(widening, next.family) > rank {
			common = next
		}
	}
	return common
}

func (c *converter) operationType(node *sqlparse.Binary) *valueType {
	left, right := c.serverType(node.Left), c.serverType(node.Right)
	switch node.Operator {
	case "->", "#>":
		return left
	case "->>", "#>>":
		return textType
	case "AT TIME ZONE":
		return datetimeType
	case "^":
		return c.fractional(c.commonType(node.Left, node.Right), floatType)
	case sqlparse.Concatenate:
		switch {
		case left.family == arrays, left.family == documents && right.family != texts:
			return left
		case right.family == arrays:
			return right
		}
		return textType
	}
	if left.family.isNumber() && right.family.isNumber() || left.family == unknown || right.family == unknown {
		common := c.commonType(node.Left, node.Right)
		if left.family == unknown || right.family == unknown {
			// The other side may be an interval, or the answer one.
			return map[family]*valueType{decimals: decimalType, floats: floatType}[common.family]
		}
		return common
	}
	if node.Operator == sqlparse.Subtract && left.family == datetimes && right.family == dates {
		return intervalType
	}
	return resultType(string(node.Operator), left, right)
}

// fractional is the type of a function that gives no whole number for one.
func (c *converter) fractional(argument, forWhole *valueType) *valueType {
	if argument.family == integers {
		return forWhole
	}
	return argument
}

func (c *converter) callType(call *sqlparse.Call) *valueType {
	if call.WithinGroup {
		if call.Name == "PERCENTILE_CONT" && c.serverType(call.OrderBy[0].Expression).family != intervals {
			return floatType
		}
		return c.serverType(call.OrderBy[0].Expression)
	}
	if len(call.Arguments) == 0 {
		return resultTypes[call.Name]
	}
	first := c.serverType(call.Arguments[0])
	switch call.Name {
	case "SUM":
		if first.class == "BIGINT" {
			return decimalType
		}
		return c.fractional(first, typeOfClass("BIGINT"))
	case "AVG", "STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP":
		return c.fractional(first, decimalType)
	case "ROUND", "TRUNC", "FLOOR", "CEIL", "CEILING", "SQRT", "LN", "LOG", "EXP", "POWER":
		if len(call.Arguments) == 2 && (call.Name == "ROUND" || call.Name == "TRUNC") {
			return decimalType
		}
		return c.fractional(first, floatType)
	case "LAG", "LEAD", "NTH_VALUE":
		return first
	case "GENERATE_SERIES":
		if common := c.commonType(call.Arguments[:min(2, len(call.Arguments))]...); common.family != dates {
			return common
		}
		return zonedType
	case "ARRAY_AGG", "ARRAY":
		return arrayOf(first)
	case "UNNEST":
		return first.item
	}
	if families[call.Name] == others && strings.HasSuffix(call.Name, "RANGE") {
		return typeOfClass(call.Name)
	}
	if slices.Contains(alikeFunctions, call.Name) {
		return c.commonType(call.Arguments...)
	}
	return resultTypes[call.Name]
}

// argumentType is the type that a string has as an argument of a function, if that is not text.
func (c *converter) argumentType(call *sqlparse.Call, position int) *valueType {
	switch {
	case slices.Contains(alikeFunctions, call.Name):
		return c.serverType(call)
	case call.Name == "GENERATE_SERIES" && position == 2 && !c.serverType(call).family.isNumber(), call.Name == "DATE_BIN" && position == 0:
		return intervalType
	case call.Name == "GENERATE_SERIES", (call.Name == "LAG" || call.Name == "LEAD") && position == 2:
		return c.serverType(call)
	case call.Name == "DATERANGE" && position < 2:
		return dateType
	case call.Name == "AGE", call.Name == "DATE_BIN", call.Name == "OVERLAPS", (call.Name == "TSRANGE" || call.Name == "TSTZRANGE") && position < 2:
		return datetimeType
	}
	return untyped
}

// castType reads the type of a cast, which may be an enum of some column. It returns nil for one that it cannot write.
func (c *converter) castType(name string) *valueType {
	if item, isArray := strings.CutSuffix(name, "[]"); isArray {
		if known := c.castType(item); known != nil {
			return arrayOf(known)
		}
		return nil
	}
	if known := c.typeNamed(name, nil); known != nil {
		if sizes := typeSizes.FindStringSubmatch(name); sizes != nil && (known.family == datetimes || known.family == times) {
			known.sizes, known.sizeKeyword = sizes[1], c.fractionKeyword+"="
		} else if sizes != nil && known.sizes == "" {
			return nil
		}
		return known
	}
	name = strings.ReplaceAll(name, `"`, "")
	for _, class := range c.model.classes {
		c.spend(1 + len(class.source.fields)/16)
		for _, field := range class.source.fields {
			if t := cmp.Or(field.item, field.valueType); t.name != "" && (strings.EqualFold(name, t.name) || strings.EqualFold(name, t.schema+"."+t.name)) {
				return t
			}
		}
	}
	return nil
}

// usualClasses are what people write in a cast.
var usualClasses = map[string]string{
	"INTEGER": "Integer", "BIGINT": "BigInteger", "SMALLINT": "SmallInteger", "NUMERIC": "Numeric", "DECIMAL": "Numeric",
	"DOUBLE_PRECISION": "Float", "FLOAT": "Float", "DOUBLE": "Double", "TEXT": "Text", "VARCHAR": "String", "BOOLEAN": "Boolean",
	"DATE": "Date", "TIMESTAMP": "DateTime", "DATETIME": "DateTime", "TIME": "Time", "INTERVAL": "Interval",
}

func (c *converter) typeCode(t *valueType) string {
	usual := *t
	if t.family == unknown {
		c.unsupported("an array or a range whose type is not known")
	}
	if !t.unsigned && t.sizeKeyword == "" {
		usual.class = cmp.Or(usualClasses[t.class], t.class)
	}
	return usual.code(func(class string) string {
		if class != strings.ToUpper(class) {
			return c.global(class)
		}
		return c.imported(class)
	})
}

// imported returns a name of the engine's own module.
func (c *converter) imported(name string) string {
	c.addImport("from " + c.module + " import " + name)
	return name
}

func (c *converter) coerced(value code, to *valueType) code {
	return c.globalCall("type_coerce", value.text, c.typeCode(to))
}

func stringOf(node sqlparse.Expression) (string, bool) {
	literal, ok := node.(*sqlparse.Literal)
	if !ok || literal.Kind != sqlparse.StringLiteral {
		return "", false
	}
	return literal.Value, true
}

// typed converts an expression. If it is a string, the server would read it as the type given.
func (c *converter) typed(node sqlparse.Expression, as *valueType) code {
	text, isText := stringOf(node)
	if !isText || !c.typedParameters || as.family == unknown || as.family == texts && !as.isEnum() {
		return c.expression(node)
	}
	unsized := *as
	unsized.sizes, unsized.sizeKeyword = "", ""
	switch {
	case as.family == intervals:
		return c.intervalCode(text)
	case as.family.isNumber() && plainDecimal.MatchString(text):
		return c.expression(numberNode(text))
	case as.family == dates || as.family == datetimes:
		for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04"} {
			if t, err := time.Parse(layout, text); err == nil && t.Nanosecond() == 0 {
				return c.momentCode(t, as.family == dates)
			}
		}
	}
	return c.castCode(constant(quote(text)), &unsized)
}

// typedLike is typed, for a string that has the type of another expression.
func (c *converter) typedLike(node, other sqlparse.Expression) code {
	if _, isText := stringOf(node); !isText || !c.native {
		return c.expression(node)
	}
	return c.typed(node, c.serverType(other))
}

// term converts one side of arithmetic.
func (c *converter) term(operation *sqlparse.Binary, node, other sqlparse.Expression) code {
	if _, isConstant := node.(*sqlparse.Literal); !isConstant || !c.typedParameters {
		result := c.numeric(node)
		if c.native && !c.intervals && slices.Contains([]family{datetimes, times}, c.typeOf(result).family) {
			// The server calculates with its digits, and SQLAlchemy would read the answer as a time.
			return c.coerced(result, decimalType)
		}
		return result
	}
	as := c.serverType(other)
	switch {
	case as.family == documents:
		as = textType
	case operation.Operator == sqlparse.Add && (as.family == dates || as.family == datetimes || as.family == times):
		as = intervalType
	}
	result := c.typed(node, as)
	if number, isWhole := sqlparse.WholeNumber(node); isWhole && (number >= 1<<31 || as.class == "SMALLINT") {
		// SQLAlchemy would send it as the other side's type, which it or the result may not fit.
		return c.element(result)
	}
	return result
}

// serverConcatenation converts ||, whose result SQLAlchemy gives the type of its left side.
func (c *converter) serverConcatenation(node *sqlparse.Binary) code {
	if joined := c.serverType(node); joined.family == arrays || joined.family == documents {
		return c.element(c.typed(node.Left, joined)).method("concat", c.typed(node.Right, joined).text)
	}
	left := c.element(c.textual(node.Left))
	if family := c.typeOf(left).family; family != texts && family != unknown {
		left = c.castCode(left, textType)
	}
	return left.method("concat", c.textual(node.Right).text)
}

func (c *converter) momentCode(t time.Time, dateOnly bool) code {
	c.addImport("import datetime")
	parts, class := partsOf(t), "datetime.datetime"
	count := len(parts)
	for count > 3 && (dateOnly || parts[count-1] == 0) {
		count--
	}
	if dateOnly {
		class = "datetime.date"
	}
	var arguments []string
	for _, part := range parts[:count] {
		arguments = append(arguments, strconv.Itoa(part))
	}
	return constant(callCode(class, arguments...))
}

var simpleInterval = regexp.MustCompile(`^(\d{1,4}) ?(week|day|hour|minute|second)s?$`)

// intervalCode writes a timedelta where that is the same interval. It has no months, and 24 hours of it are a day.
func (c *converter) intervalCode(text string) code {
	if parts := simpleInterval.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		count, _ := strconv.Atoi(parts[1])
		if limit := map[string]int{"hour": 24, "minute": 24 * 60}[parts[2]]; limit == 0 || count < limit {
			c.addImport("import datetime")
			return constant(callCode("datetime.timedelta", parts[2]+"s="+strconv.Itoa(count)))
		}
	}
	return c.castCode(constant(quote(text)), intervalType)
}

// besideCode converts an operand that meets another, whose code is given. SQLAlchemy lends a constant that one's type.
func (c *converter) besideCode(node, other sqlparse.Expression, otherCode code) code {
	if !c.native {
		return c.expression(node)
	}
	row, isRow := node.(*sqlparse.Tuple)
	if otherRow, ok := other.(*sqlparse.Tuple); ok && isRow && len(row.Items) == len(otherRow.Items) {
		items := make([]string, len(row.Items))
		for i, item := range row.Items {
			items[i] = c.typedLike(item, otherRow.Items[i]).text
		}
		return c.globalCall("tuple_", items...)
	}
	literal, isLiteral := node.(*sqlparse.Literal)
	if !isLiteral {
		return c.expression(node)
	}
	lent := c.typeOf(otherCode)
	number, isWhole := sqlparse.WholeNumber(node)
	column, isColumn := other.(*sqlparse.Column)
	switch {
	case literal.Kind == sqlparse.StringLiteral && lent.annotation() == "bytes":
		return c.element(c.typed(node, lent))
	case literal.Kind == sqlparse.StringLiteral && (lent.isEnum() || lent.family == others):
		return c.expression(node)
	case isWhole && c.typedParameters && lent.family == integers && (number >= 1<<31 || lent.class == "SMALLINT" && number >= 1<<15):
		return c.element(c.expression(node))
	case !isWhole && literal.Kind == sqlparse.NumberLiteral && isColumn && column.Target.Declaration() != nil && len(literal.Value) < 12:
		// A short float compares with a stored number as its digits do.
		return constant(c.format(c.number(literal.Value)))
	}
	return c.typed(node, c.serverType(other))
}

// numberCode writes a number that has a point as a Decimal, which is what a server reads it as.
func (c *converter) numberCode(text string) code {
	number := c.number(text)
	_, isWhole := number.(int64)
	if isWhole || !c.native || !c.typedParameters && strings.ContainsAny(text, "eE") {
		return constant(c.format(number))
	}
	c.addImport("from decimal import Decimal")
	if strings.HasPrefix(text, ".") {
		text = "0" + text
	}
	return constant(callCode("Decimal", quote(text)))
}

// serverDivision returns Python's operator for the server's /, and operands on which it has that meaning.
func (c *converter) serverDivision(node *sqlparse.Binary, left, right code) (string, code, code) {
	if !c.wholeDivision {
		return "/", left, right
	}
	dividend, divisor := c.serverType(node.Left), c.serverType(node.Right)
	if divisor.family != floats && divisor.family != decimals && (divisor.family != integers || dividend.family == integers || dividend.family == unknown) {
		return c.plainDivision(left, right)
	}
	// SQLAlchemy casts the divisor to its own idea of its type, or else to NUMERIC. That must change nothing.
	cast := c.typeOf(right)
	_, isColumn := node.Right.(*sqlparse.Column)
	_, isCast := node.Right.(*sqlparse.Cast)
	switch {
	case right.constant:
		if c.typeOf(left).sizes != "" && cast.family == decimals {
			right = c.element(right)
		}
	case isCast || isColumn && node.Right.(*sqlparse.Column).Target.Declaration() != nil:
	case divisor.family == floats && (cast.family != floats || cast.class == "REAL"):
		right = c.coerced(right, floatType)
	case divisor.family != floats && (cast.family == floats || cast.sizes != ""):
		right = c.coerced(right, decimalType)
	}
	return "/", left, right
}

// plainDivision writes the engine's own division, whatever the cells hold: that is // between two Integers.
func (c *converter) plainDivision(left, right code) (string, code, code) {
	if c.typeOf(left).family != integers {
		left = c.asNumber(left, integerType)
	}
	if c.typeOf(right).family != integers {
		right = c.asNumber(right, integerType)
	}
	return "//", left, right
}
