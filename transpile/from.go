package transpile

import (
	"cmp"
	"context"
	"fmt"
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
			err = cmp.Or(err, respellCast(node))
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

// respellCast names types as SQLite does, which would take any unknown one for NUMERIC.
func respellCast(cast *sqlparse.Cast) error {
	name, _, _ := strings.Cut(strings.ToUpper(cast.Type), "(")
	switch name = strings.TrimSpace(name); name {
	case "NUMERIC", "DECIMAL", "NUMBER":
		cast.Type = "REAL"
	case "SIGNED", "UNSIGNED":
		cast.Type = "INTEGER"
	case "DATE":
	default:
		if dataset.AffinityOf(name) == dataset.Numeric || name == "INTERVAL" {
			return fmt.Errorf("%w: a cast to %s", ErrUnsupported, cast.Type)
		}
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
	case *sqlparse.Keyword, *sqlparse.TypedLiteral:
		return engine.Date
	case *sqlparse.Literal:
		if node.Kind == sqlparse.StringLiteral {
			return engine.Text
		}
	case *sqlparse.Binary:
		if node.Operator == sqlparse.Add && (plainKind(node.Left) == engine.Text || plainKind(node.Right) == engine.Text) {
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
		if strings.EqualFold(node.Type, "DATE") {
			return &sqlparse.Call{Name: "DATE", Arguments: []sqlparse.Expression{node.Operand}}
		}
	case *sqlparse.Extract:
		if format, known := dateFields[strings.ToUpper(node.Field)]; known {
			return dateField(format, node.Operand)
		}
	case *sqlparse.Call:
		if format, known := dateFields[node.Name]; known && len(node.Arguments) == 1 {
			return dateField(format, node.Arguments[0])
		} else if name, known := sqliteNames[node.Name]; known {
			node.Name, node.Words = name, nil
		} else if node.Name == "ISNULL" && len(node.Arguments) == 2 {
			node.Name = "COALESCE"
		}
	}
	return expression
}

func dateField(format string, moment sqlparse.Expression) sqlparse.Expression {
	arguments := []sqlparse.Expression{&sqlparse.Literal{Kind: sqlparse.StringLiteral, Value: format}, moment}
	return &sqlparse.Cast{Operand: &sqlparse.Call{Name: "STRFTIME", Arguments: arguments}, Type: "INTEGER"}
}
