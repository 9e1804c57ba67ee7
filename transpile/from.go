package transpile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// From translates a query in any dialect, by way of SQLite's. Syntax, division,
// the place of NULL in an ordering and the common functions carry over; a
// function that SQLite lacks is refused, by the translation or by the engine.
// Comparisons of text, and LIKE, take SQLite's meaning.
func (t *Transpiler) From(ctx context.Context, text string, from, to dataset.Dialect) (string, error) {
	source, differs := targets[from]
	if !differs {
		return t.SQL(ctx, text, to)
	}
	query, err := sqlparse.ParseResolved(text, t.schema, from)
	if err != nil {
		return "", err
	}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			if node.Percent || node.WithTies {
				err = fmt.Errorf("%w: a limit with PERCENT or WITH TIES", ErrUnsupported)
			}
		case *sqlparse.Ordering:
			if node.Nulls == sqlparse.NullsDefault && source.nullsSortHigh {
				node.Nulls = sqlparse.NullsLast
				if node.Descending {
					node.Nulls = sqlparse.NullsFirst
				}
			}
		case *sqlparse.Cast:
			err = cmp.Or(err, checkCast(node))
		case *sqlparse.Call:
			err = cmp.Or(err, checkCall(node, source))
		case *sqlparse.Binary:
			err = cmp.Or(err, respellSum(node, source))
		}
		return true
	})
	if err != nil {
		return "", err
	}
	sqlparse.Rewrite(query, func(expression sqlparse.Expression) sqlparse.Expression { return respell(expression, source) })
	return t.SQL(ctx, sqlparse.Print(query, dataset.SQLite), to)
}

// castType splits a type such as DECIMAL(10, 2) into its name, in SQLite's terms if it has one, and its sizes.
func castType(cast *sqlparse.Cast) (name string, sizes []string) {
	name, rest, sized := strings.Cut(cast.Type, "(")
	if sized {
		sizes = strings.Split(strings.TrimSuffix(rest, ")"), ", ")
	}
	switch name {
	case "DECIMAL", "NUMBER":
		name = "NUMERIC"
	case "SIGNED", "UNSIGNED":
		name = "INTEGER"
	}
	return name, sizes
}

// checkCast refuses a type that SQLite does not know, and would take for NUMERIC.
func checkCast(cast *sqlparse.Cast) error {
	name, sizes := castType(cast)
	unknown := dataset.AffinityOf(name) == dataset.Numeric && name != "NUMERIC" && name != "DATE"
	if unknown || name == "INTERVAL" || len(sizes) == 2 && strings.HasPrefix(sizes[1], "-") {
		return fmt.Errorf("%w: a cast to %s", ErrUnsupported, cast.Type)
	}
	return nil
}

// checkCall refuses the uses of a function to which SQLite's of that name would give another meaning.
func checkCall(c *sqlparse.Call, source *target) error {
	if len(c.Arguments) < 2 {
		return nil
	}
	digits, _ := constantInteger(c.Arguments[1])
	switch {
	case c.Name == "ROUND" && (digits < 0 || len(c.Arguments) > 2),
		c.Name == "SUBSTRING" && (plainKind(c.Arguments[1]) == engine.Text || len(c.Words) > 1 && c.Words[1] == "FOR"),
		c.Name == "GROUP_CONCAT" && source.groupConcatTakesParts:
		return fmt.Errorf("%w: %.60s", ErrUnsupported, sqlparse.Print(c, source.dialect))
	}
	return nil
}

// respellSum deals with + and - on what is plainly no number, which SQLite would silently make one of.
func respellSum(sum *sqlparse.Binary, source *target) error {
	if sum.Operator != sqlparse.Add && sum.Operator != sqlparse.Subtract {
		return nil
	}
	for _, operand := range []sqlparse.Expression{sum.Left, sum.Right} {
		switch kind := plainKind(operand); {
		case kind == engine.Date || kind == engine.Timestamp:
			return fmt.Errorf("%w: arithmetic on dates", ErrUnsupported)
		case kind == engine.Text && source.plusJoinsText && sum.Operator == sqlparse.Add:
			sum.Operator = sqlparse.Concatenate
		}
	}
	return nil
}

// plainKind is Float for whatever is not known to be something else.
func plainKind(expression sqlparse.Expression) engine.Kind {
	switch node := expression.(type) {
	case *sqlparse.Column:
		if column := node.Target.Declaration(); column != nil {
			return engine.DeclaredKind(column.Type)
		}
	case *sqlparse.Cast:
		return engine.DeclaredKind(node.Type)
	case *sqlparse.Call:
		switch node.Name {
		case "LOWER", "UPPER", "TRIM", "LTRIM", "RTRIM", "REPLACE", "SUBSTR", "SUBSTRING", "CONCAT":
			return engine.Text
		}
	case *sqlparse.Keyword, *sqlparse.TypedLiteral:
		return engine.Date
	case *sqlparse.Literal:
		if node.Kind == sqlparse.StringLiteral {
			return engine.Text
		}
	case *sqlparse.Binary:
		if node.Operator == sqlparse.Concatenate || node.Operator == sqlparse.Add && (plainKind(node.Left) == engine.Text || plainKind(node.Right) == engine.Text) {
			return engine.Text
		}
	}
	return engine.Float
}

var (
	sqliteNames = map[string]string{"NVL": "COALESCE", "LEN": "LENGTH", "CHAR_LENGTH": "LENGTH", "SUBSTRING": "SUBSTR", "IF": "IIF", "COUNT_BIG": "COUNT", "STRPOS": "INSTR"}
	dateFields  = map[string]string{"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M"}
)

func respell(expression sqlparse.Expression, source *target) sqlparse.Expression {
	switch node := expression.(type) {
	case *sqlparse.Like:
		if node.Operator == "ILIKE" {
			node.Operator = "LIKE"
		}
	case *sqlparse.Binary:
		if node.Operator == sqlparse.Divide && source.dividesExactly {
			node.Left = &sqlparse.Cast{Operand: node.Left, Type: "REAL"}
		}
	case *sqlparse.TypedLiteral:
		return &sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: node.Value}
	case *sqlparse.Cast:
		return respellCast(node, source)
	case *sqlparse.Extract:
		if format, known := dateFields[strings.ToUpper(node.Field)]; known {
			return dateField(format, node.Operand)
		}
	case *sqlparse.Call:
		return respellCall(node, source)
	}
	return expression
}

// respellCast also rounds as the source does, where SQLite would truncate or keep every digit.
func respellCast(cast *sqlparse.Cast, source *target) sqlparse.Expression {
	name, sizes := castType(cast)
	operand := value{Expression: cast.Operand}
	switch {
	case name == "DATE":
		return call("DATE", operand)
	case name == "NUMERIC" && len(sizes) == 2:
		return call("ROUND", operand, numberValue(sizes[1]))
	case name == "NUMERIC" && (sizes != nil || source.decimalIsWhole):
		return call("ROUND", operand)
	case name == "NUMERIC":
		cast.Type = "REAL"
	case dataset.AffinityOf(name) == dataset.Integer:
		cast.Type = "INTEGER"
		if !source.castTruncates && plainKind(cast.Operand) == engine.Float {
			cast.Operand = call("ROUND", operand)
		}
	}
	return cast
}

func respellCall(c *sqlparse.Call, source *target) sqlparse.Expression {
	switch count := len(c.Arguments); {
	case dateFields[c.Name] != "" && count == 1:
		return dateField(dateFields[c.Name], c.Arguments[0])
	case sqliteNames[c.Name] != "":
		c.Name, c.Words = sqliteNames[c.Name], nil
	case c.Name == "ISNULL" && count == 2:
		c.Name = "COALESCE"
	case c.Name == "LOG" && count == 1 && source.logIsNatural:
		c.Name = "LN"
	case c.Name == "LOG" && source.logBaseIsSecond:
		slices.Reverse(c.Arguments)
	case c.Name == "CONCAT" && count > 0 && source.concatKeepsNull:
		whole := textValue("").Expression
		for _, part := range c.Arguments {
			whole = join(sqlparse.Concatenate, whole, part)
		}
		return whole
	}
	return c
}

func dateField(format string, moment sqlparse.Expression) sqlparse.Expression {
	arguments := []sqlparse.Expression{&sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: format}, moment}
	return &sqlparse.Cast{Operand: &sqlparse.Call{Name: "STRFTIME", Arguments: arguments}, Type: "INTEGER"}
}
