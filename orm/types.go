package orm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A valueType is SQLAlchemy's idea of an expression's type, which decides what +, / and // mean. It never changes.
type valueType struct {
	family family
	// class is SQLAlchemy's name for it, and sizes what stands in brackets after that.
	class, sizes    string
	zoned, unsigned bool
	// sizeKeyword stands before sizes that Python takes by name.
	sizeKeyword string
	// item is the type of an array's items.
	item *valueType
	// labels, name and schema describe an enum.
	labels       []string
	name, schema string
}

// A family is what SQLAlchemy calls a type's affinity.
type family uint8

const (
	unknown family = iota
	integers
	floats
	decimals
	texts
	booleans
	dates
	datetimes
	times
	intervals
	documents
	arrays
	// others have no operators of their own.
	others
)

var families = byWord(map[string]family{
	"Integer SmallInteger BigInteger INTEGER INT TINYINT SMALLINT MEDIUMINT BIGINT":         integers,
	"Float Double FLOAT REAL DOUBLE DOUBLE_PRECISION":                                       floats,
	"String Text Unicode UnicodeText TEXT VARCHAR NVARCHAR CHAR NCHAR CITEXT Enum ENUM SET": texts,
	"Uuid UUID LargeBinary BYTEA BLOB BIT YEAR MONEY INET CIDR MACADDR TSVECTOR OID":        others,
	"INT4RANGE INT8RANGE NUMRANGE DATERANGE TSRANGE TSTZRANGE":                              others,

	"Numeric NUMERIC DECIMAL": decimals, "Boolean BOOLEAN": booleans, "Date DATE": dates, "DateTime DATETIME TIMESTAMP": datetimes,
	"Time TIME": times, "Interval INTERVAL": intervals, "JSON JSONB": documents, "ARRAY": arrays,
})

func typeOfClass(class string) *valueType { return &valueType{family: families[class], class: class} }

func arrayOf(item *valueType) *valueType {
	if item.family == arrays {
		return item
	}
	return &valueType{family: arrays, class: "ARRAY", item: item}
}

var (
	untyped      = &valueType{}
	integerType  = typeOfClass("Integer")
	floatType    = typeOfClass("Float")
	doubleType   = typeOfClass("Double")
	decimalType  = typeOfClass("Numeric")
	textType     = typeOfClass("String")
	booleanType  = typeOfClass("Boolean")
	dateType     = typeOfClass("Date")
	datetimeType = typeOfClass("DateTime")
	zonedType    = &valueType{family: datetimes, class: "DateTime", zoned: true}
	timeType     = typeOfClass("Time")
	intervalType = typeOfClass("Interval")
	jsonbType    = typeOfClass("JSONB")
)

func (t *valueType) isEnum() bool { return t.class == "Enum" || t.class == "ENUM" }

func (t *valueType) isRange() bool { return strings.HasSuffix(t.class, "RANGE") }

func (f family) isNumber() bool { return f == integers || f == floats || f == decimals }

// concatenates reports whether SQLAlchemy's + joins two values and does not add them.
func concatenates(left, right *valueType) bool {
	joins := func(t *valueType) bool { return t.family == texts || t.family == documents || t.family == arrays }
	return joins(left) && (joins(right) || right.family == unknown) || left.family == unknown && joins(right)
}

type calculation struct {
	left     family
	operator string
	right    family
}

// dateArithmetic gives the type of a calculation with dates, where it is not the left side's.
var dateArithmetic = map[calculation]*valueType{
	{integers, "+", dates}: dateType, {dates, "+", intervals}: datetimeType, {dates, "+", times}: datetimeType, {times, "+", dates}: datetimeType,
	{intervals, "+", dates}: datetimeType, {intervals, "+", datetimes}: datetimeType, {intervals, "+", times}: timeType,
	{dates, "-", dates}: integerType, {dates, "-", intervals}: datetimeType, {dates, "-", datetimes}: intervalType,
	{datetimes, "-", datetimes}: intervalType, {times, "-", times}: intervalType,
	{integers, "*", intervals}: intervalType, {decimals, "*", intervals}: intervalType, {floats, "*", intervals}: intervalType,
}

// resultType follows SQLAlchemy's rules for arithmetic. Even the sizes count, since PostgreSQL's divisor is cast to its type.
func resultType(operator string, left, right *valueType) *valueType {
	if left.family == unknown && (operator == "+" || operator == "*") {
		return right
	}
	switch {
	case !left.family.isNumber() || !right.family.isNumber():
		return cmp.Or(dateArithmetic[calculation{left.family, operator, right.family}], left)
	case operator == "%", operator == "//" && (left.family != integers || right.family == floats):
		return left
	case left.family == integers && right.family != integers:
		return right
	case left.family == integers && operator == "/":
		return decimalType
	case left.class != "Numeric" && left.class != "Float" && left.class != "Integer":
		return typeOfClass(left.class)
	case left.family == right.family:
		return right
	}
	return left
}

// typeOfColumn is the type that the classes give a column.
func (m *meaning) typeOfColumn(column *dataset.Column) *valueType {
	if !m.native {
		return typeOfDeclared(column.Type)
	}
	// SQLAlchemy has no class for the rest, such as xml.
	return cmp.Or(m.typeNamed(cmp.Or(column.BaseType, column.Type), column.Labels), typeOfClass("TEXT"))
}

// typeOfDeclared follows Dialect-SQL's table of types, and SQLite's affinities for the numbers that it omits.
// It is not engine.DeclaredKind, because the prompts must be the paper's: there YEAR is a date, and TIME is text.
func typeOfDeclared(declared string) *valueType {
	base, _, sized := strings.Cut(strings.ToLower(declared), "(")
	base = strings.TrimSpace(base)
	switch base {
	case "date", "year":
		return dateType
	case "datetime", "timestamp", "datetime2", "timestamp with time zone", "timestamp without time zone":
		return datetimeType
	case "boolean", "bool":
		return booleanType
	case "numeric", "decimal", "number":
		return decimalType
	case "float", "int", "bigint":
		if sized {
			return decimalType
		}
	case "interval", "point":
		return textType
	}
	switch dataset.AffinityOf(base) {
	case dataset.Integer:
		return integerType
	case dataset.Real:
		return floatType
	}
	return textType
}

var (
	typeSizes     = regexp.MustCompile(`\(([\d, ]+)\)`)
	typeModifiers = regexp.MustCompile(` (with(out)? time zone|unsigned|zerofill|(year|month|day|hour|minute|second)\b.*)`)
	typeNamePart  = regexp.MustCompile(`"(?:[^"]|"")*"|[^."]+`)
)

// typeNamed reads a type as the catalogue or a cast spells it. It returns nil if there is no class for it.
func (m *meaning) typeNamed(declared string, labels []string) *valueType {
	if item, isArray := strings.CutSuffix(declared, "[]"); isArray {
		return arrayOf(cmp.Or(m.typeNamed(item, labels), typeOfClass("TEXT")))
	}
	if labels != nil {
		return enumNamed(declared, labels)
	}
	lower := strings.ToLower(declared)
	base := strings.TrimSpace(typeModifiers.ReplaceAllString(typeSizes.ReplaceAllString(lower, ""), ""))
	result := typeOfClass(m.columns[strings.ReplaceAll(base, " ", "_")])
	if result.family == unknown {
		return nil
	}
	result.zoned = strings.Contains(lower, "with time zone") || strings.HasSuffix(base, "tz")
	result.unsigned = result.family == integers && strings.Contains(lower, "unsigned")
	if sizes := typeSizes.FindStringSubmatch(lower); sizes != nil && (result.family == decimals || result.family == texts || lower == "tinyint(1)") {
		result.sizes = strings.ReplaceAll(strings.ReplaceAll(sizes[1], " ", ""), ",", ", ")
	}
	return result
}

func enumNamed(declared string, labels []string) *valueType {
	result := &valueType{family: texts, class: "ENUM", labels: labels}
	if strings.HasPrefix(declared, "set(") {
		result.class = "SET"
	} else if !strings.HasPrefix(declared, "enum(") {
		for _, part := range typeNamePart.FindAllString(declared, -1) {
			if strings.HasPrefix(part, `"`) {
				part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
			}
			result.schema, result.name = result.name, part
		}
	}
	return result
}

// code writes the type in Python, with spell giving the code for each class.
func (t *valueType) code(spell func(class string) string) string {
	var arguments []string
	if t.item != nil {
		arguments = append(arguments, t.item.code(spell))
	}
	for _, label := range t.labels {
		arguments = append(arguments, quote(label))
	}
	for _, argument := range []struct {
		wanted bool
		code   string
	}{
		{t.sizes != "", t.sizeKeyword + t.sizes}, {t.zoned, "timezone=True"}, {t.unsigned, "unsigned=True"}, {t.name != "", "name=" + quote(t.name)},
		{t.schema != "", "schema=" + quote(t.schema)},
		{t.class == "DOUBLE", "asdecimal=False"}, // MySQL's own class would round to ten places
	} {
		if argument.wanted {
			arguments = append(arguments, argument.code)
		}
	}
	if arguments == nil {
		return spell(t.class)
	}
	return callCode(spell(t.class), arguments...)
}

// castName returns the type as CAST names it.
func (in *interpreter) castName(t *valueType) string {
	name, known := in.casts[t.class]
	switch {
	case t.item != nil && in.arrays:
		return in.castName(t.item) + "[]"
	case t.name != "" && !known:
		name = in.sqlName(t.name).SQL(in.dialect)
		if t.schema != "" {
			name = in.sqlName(t.schema).SQL(in.dialect) + "." + name
		}
		return name
	case !known:
		in.unsupported("a cast to %s", cmp.Or(t.class, "an unknown type"))
	case !in.native || name == skippedCast:
		return name
	case t.unsigned && name == "SIGNED":
		return "UNSIGNED"
	}
	if t.sizes != "" && t.family != integers {
		name += "(" + t.sizes + ")"
	}
	if t.zoned && in.typedParameters {
		name += " WITH TIME ZONE"
	}
	return name
}

// sizedType reads a call such as Numeric(10, 2). SQLite ignores the size, so only a server's own database gets it.
func (in *interpreter) sizedType(base *valueType, call arguments) *valueType {
	result := *base
	result.sizes = ""
	var sizes []value
	switch {
	case !in.native:
		in.match(call, 0, "precision", "scale", "length", "asdecimal", "timezone")
	case base.isEnum():
		values := in.match(arguments{name: call.name, keywords: call.keywords}, 0, "name", "schema", "create_type")
		if values[0] != nil {
			result.name = in.name(values[0])
		}
		if values[1] != nil {
			result.schema = in.name(values[1])
		}
	case base.family == arrays:
		return arrayOf(in.typeName(in.match(call, 1, "item_type", "as_tuple")[0]))
	case base.family == decimals:
		values := in.match(call, 0, "precision", "scale", "decimal_return_scale", "asdecimal")
		sizes = values[:2]
	case base.family == floats:
		sizes = []value{in.match(call, 0, "precision", "asdecimal")[0]}
		if !slices.Contains([]string{"Float", "FLOAT"}, base.class) {
			sizes = nil
		}
	case base.family == texts:
		sizes = []value{in.match(call, 0, "length")[0]}
	case base.family == integers:
		result.unsigned = in.truth(in.match(call, 0, "display_width", "unsigned")[1])
	case base.family == datetimes || base.family == times:
		values := in.match(call, 0, "timezone", in.fractionKeyword)
		result.zoned, sizes = in.truth(values[0]), values[1:2]
	default:
		in.match(call, 0, "as_uuid")
	}
	for _, size := range sizes {
		if size == nil {
			break
		}
		result.sizes = strings.TrimPrefix(result.sizes+", "+in.format(int64(in.integer(size))), ", ")
	}
	return &result
}

func (in *interpreter) typeName(v value) *valueType {
	name, ok := v.(*valueType)
	if !ok || name.family == arrays && name.item == nil {
		in.fail("expected a type such as Integer, Float or String, found %s", describe(v))
	}
	return name
}

// retyped changes what operators make of an element. Its SQL changes only if it is a constant.
func (in *interpreter) retyped(v, to value) *element {
	if to == nil {
		return in.element(v)
	}
	changed := *in.constantAs(v, in.typeName(to))
	if changed.kind == literalElement {
		changed.kind = otherElement
	}
	changed.valueType = in.typeName(to)
	return &changed
}

func (in *interpreter) cast(v value, to *valueType) *element {
	if !in.native && to.family >= dates {
		in.warn("a cast to a date or time type yields a number; use func.date(), func.datetime() or func.time()")
	}
	if to.family == documents && !isSQL(v) {
		v = in.document(v)
	}
	name := in.castName(to)
	if name == skippedCast {
		in.warn("SQLAlchemy leaves out a cast to " + to.class + " on " + in.dialect.Title())
		return in.newElement(castElement, to, "", buildOperand, in.element(v))
	}
	return in.newElement(castElement, to, name, func(l *lowering, e *element) sqlparse.Expression {
		return &sqlparse.Cast{Operand: l.expression(e.operands[0]), Type: e.name}
	}, in.element(v))
}
