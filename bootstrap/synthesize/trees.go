package synthesize

import (
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/internal/english"
	"textsql/sqlparse"
)

type expression = sqlparse.Expression

func integer(value int) expression { return numeral(strconv.Itoa(value)) }

func numeral(digits string) expression {
	if positive, isNegative := strings.CutPrefix(digits, "-"); isNegative {
		return &sqlparse.Unary{Operator: sqlparse.Subtract, Operand: numeral(positive)}
	}
	return &sqlparse.Literal{Kind: sqlparse.NumberLiteral, Value: digits}
}

func quoted(value string) expression {
	return &sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: value}
}

func call(name string, arguments ...expression) *sqlparse.Call {
	return &sqlparse.Call{Name: name, Arguments: arguments}
}

func countAll() expression { return &sqlparse.Call{Name: "COUNT", Star: true} }

func countDistinct(argument expression) expression {
	return &sqlparse.Call{Name: "COUNT", Distinct: true, Arguments: []expression{argument}}
}

func binary(left expression, operator sqlparse.Operator, right expression) expression {
	return &sqlparse.Binary{Operator: operator, Left: left, Right: right}
}

func null() expression { return &sqlparse.Literal{Kind: sqlparse.NullLiteral} }

func selectList(expressions ...expression) []*sqlparse.SelectItem {
	return each(expressions, func(e expression) *sqlparse.SelectItem { return &sqlparse.SelectItem{Expression: e} })
}

func selected(selection *sqlparse.Select) []expression {
	return each(selection.Items, func(item *sqlparse.SelectItem) expression { return item.Expression })
}

// and joins the conditions that are not nil.
func and(conditions ...expression) (all expression) {
	for _, condition := range conditions {
		if all == nil {
			all = condition
		} else if condition != nil {
			all = binary(all, sqlparse.And, condition)
		}
	}
	return all
}

// operands undoes a chain of one operator.
func operands(e expression, operator sqlparse.Operator) []expression {
	if chain, ok := e.(*sqlparse.Binary); ok && chain.Operator == operator {
		return append(operands(chain.Left, operator), operands(chain.Right, operator)...)
	}
	if e == nil {
		return nil
	}
	return []expression{e}
}

// find lists the nodes of one type at and below node, in the order of the text.
func find[T sqlparse.Node](node sqlparse.Node) (found []T) {
	sqlparse.Walk(node, func(part sqlparse.Node) bool {
		if wanted, ok := part.(T); ok {
			found = append(found, wanted)
		}
		return true
	})
	return found
}

// findOwn is find without the queries within node.
func findOwn[T sqlparse.Node](node sqlparse.Node) (found []T) {
	sqlparse.Walk(node, func(part sqlparse.Node) bool {
		if wanted, ok := part.(T); ok {
			found = append(found, wanted)
		}
		_, isQuery := part.(*sqlparse.Query)
		return !isQuery || part == node
	})
	return found
}

// constant returns the text of a literal or a parameter.
func constant(e expression) (value string, ok bool) {
	switch e := e.(type) {
	case *sqlparse.Literal:
		return e.Value, e.Kind != sqlparse.NullLiteral && e.Kind != sqlparse.BlobLiteral
	case *sqlparse.TypedLiteral:
		return e.Value, true
	case *sqlparse.Parameter:
		return e.Text + strconv.Itoa(e.Start), true
	case *sqlparse.Cast:
		return constant(e.Operand)
	case *sqlparse.Unary:
		value, ok = constant(e.Operand)
		return "-" + value, ok && e.Operator == sqlparse.Subtract
	}
	return "", false
}

func isNull(e expression) bool {
	literal, ok := e.(*sqlparse.Literal)
	return ok && literal.Kind == sqlparse.NullLiteral
}

// wholeNumber returns the value of a literal that is one, or else -1.
func wholeNumber(e expression) int {
	if value, ok := sqlparse.WholeNumber(e); ok {
		return value
	}
	return -1
}

// aggregate returns a call of one of the five plain aggregates, or nil.
func aggregate(e expression) *sqlparse.Call {
	called, ok := e.(*sqlparse.Call)
	if ok && called.IsAggregate() && called.Filter == nil && len(called.Arguments) <= 1 && (called.Star || len(called.Arguments) == 1) &&
		slices.Contains([]string{"COUNT", "SUM", "AVG", "MIN", "MAX"}, called.Name) {
		return called
	}
	return nil
}

func hasAggregate(e expression) bool { return sqlparse.HasAggregate(e) }

// datePartFormats names the formats of STRFTIME, DATE_FORMAT and TO_CHAR.
var datePartFormats = pairs(`%Y=year, %m=month, %d=day, %H=hour, %Y-%m=year and month, %Y-%m-%d=day and year, YYYY=year, MM=month, YYYY-MM=year and month`)

// datePart reads an expression that takes a part of a date. The unit is empty for any other.
func datePart(e expression) (unit string, operand expression) {
	switch e := e.(type) {
	case *sqlparse.Cast:
		return datePart(e.Operand)
	case *sqlparse.Extract:
		return strings.ToLower(e.Field), e.Operand
	case *sqlparse.Call:
		texts := each(e.Arguments, func(argument expression) string {
			value, _ := constant(argument)
			return value
		})
		switch name, count := e.Name, len(texts); {
		case count == 1 && slices.Contains([]string{"YEAR", "QUARTER", "MONTH", "DAY", "HOUR"}, name):
			return strings.ToLower(name), e.Arguments[0]
		case count == 2 && name == "STRFTIME":
			return datePartFormats[texts[0]], e.Arguments[1]
		case count == 2 && (name == "DATE_FORMAT" || name == "TO_CHAR"):
			return datePartFormats[texts[1]], e.Arguments[0]
		case count == 2 && name == "DATE_PART":
			return strings.ToLower(texts[0]), e.Arguments[1]
		case count == 2 && name == "DATE_TRUNC":
			return "calendar " + strings.ToLower(texts[0]), e.Arguments[1]
		case count == 3 && name == "SUBSTR" && texts[1] == "1" && texts[2] == "4":
			if reference, ok := e.Arguments[0].(*sqlparse.Column); ok && !nameWords.HasAny(splitName(reference.Name.Text)) {
				return "year", reference
			}
		}
	}
	return "", nil
}

var shapeWords = english.NewSet(`SELECT DISTINCT FROM JOIN LEFT WHERE AND OR NOT IN LIKE BETWEEN IS EXISTS GROUP HAVING ORDER DESC LIMIT
	UNION INTERSECT EXCEPT CASE COUNT SUM AVG MIN MAX`)

// Shape returns a query's sequence of keywords and aggregates.
func Shape(sql string, dialect dataset.Dialect) string {
	tokens, _ := sqlparse.Tokenize(sql, dialect) // Text that is no SQL has an empty shape.
	var shape []string
	for _, token := range tokens {
		if word := strings.ToUpper(token.Text); token.Kind == sqlparse.TokenWord && shapeWords[word] {
			shape = append(shape, word)
		}
	}
	return strings.Join(shape, " ")
}
