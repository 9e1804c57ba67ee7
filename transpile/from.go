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
func (t *Transpiler) From(ctx context.Context, text string, source, target dataset.Dialect) (string, error) {
	if source == dataset.SQLite {
		return t.SQL(ctx, text, target)
	}
	query, err := sqlparse.ParseResolved(text, t.schema, source)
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
			// These two take NULL for the largest value, and SQLite for the smallest.
			if node.Nulls == sqlparse.NullsDefault && (source == dataset.Postgres || source == dataset.Oracle) {
				if node.Nulls = sqlparse.NullsLast; node.Descending {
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
	return t.SQL(ctx, sqlparse.Print(query, dataset.SQLite), target)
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
func checkCall(c *sqlparse.Call, source dataset.Dialect) error {
	if len(c.Arguments) < 2 {
		return nil
	}
	digits, _ := constantInteger(c.Arguments[1])
	switch {
	case c.Name == "ROUND" && (digits < 0 || len(c.Arguments) > 2),
		c.Name == "SUBSTRING" && (plainKind(c.Arguments[1]) == engine.Text || len(c.Words) > 1 && c.Words[1] == "FOR"),
		c.Name == "GROUP_CONCAT" && source == dataset.MySQL:
		return fmt.Errorf("%w: %.60s", ErrUnsupported, sqlparse.Print(c, source))
	}
	return nil
}

// respellSum deals with + and - on what is plainly no number, which SQLite would silently make one of.
func respellSum(sum *sqlparse.Binary, source dataset.Dialect) error {
	if sum.Operator != sqlparse.Add && sum.Operator != sqlparse.Subtract {
		return nil
	}
	for _, operand := range []sqlparse.Expression{sum.Left, sum.Right} {
		switch kind := plainKind(operand); {
		case kind == engine.Date || kind == engine.Timestamp:
			return fmt.Errorf("%w: arithmetic on dates", ErrUnsupported)
		case kind == engine.Text && source == dataset.SQLServer && sum.Operator == sqlparse.Add:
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

func respell(expression sqlparse.Expression, source dataset.Dialect) sqlparse.Expression {
	switch node := expression.(type) {
	case *sqlparse.Like:
		if node.Operator == "ILIKE" {
			node.Operator = "LIKE"
		}
	case *sqlparse.Binary:
		// These two divide whole numbers without rounding.
		if node.Operator == sqlparse.Divide && (source == dataset.MySQL || source == dataset.Oracle) {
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
func respellCast(cast *sqlparse.Cast, source dataset.Dialect) sqlparse.Expression {
	name, sizes := castType(cast)
	operand := value{Expression: cast.Operand}
	switch {
	case name == "DATE":
		return call("DATE", operand)
	case name == "NUMERIC" && len(sizes) == 2:
		return call("ROUND", operand, numberValue(sizes[1]))
	case name == "NUMERIC" && (sizes != nil || source == dataset.MySQL || source == dataset.SQLServer):
		return call("ROUND", operand)
	case name == "NUMERIC":
		cast.Type = "REAL"
	case dataset.AffinityOf(name) == dataset.Integer:
		if cast.Type = "INTEGER"; source != dataset.SQLServer && plainKind(cast.Operand) == engine.Float {
			cast.Operand = call("ROUND", operand)
		}
	}
	return cast
}

func respellCall(c *sqlparse.Call, source dataset.Dialect) sqlparse.Expression {
	switch count := len(c.Arguments); {
	case dateFields[c.Name] != "" && count == 1:
		return dateField(dateFields[c.Name], c.Arguments[0])
	case sqliteNames[c.Name] != "":
		c.Name, c.Words = sqliteNames[c.Name], nil
	case c.Name == "ISNULL" && count == 2:
		c.Name = "COALESCE"
	case c.Name == "LOG" && count == 1 && (source == dataset.MySQL || source == dataset.SQLServer):
		c.Name = "LN"
	case c.Name == "LOG" && source == dataset.SQLServer: // whose base comes second
		slices.Reverse(c.Arguments)
	case c.Name == "CONCAT" && count > 0 && source == dataset.MySQL: // which does not skip a NULL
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
