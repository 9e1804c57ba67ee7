package sqlparse

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/testcases"
)

// dump writes a tree without what depends on spelling: positions, source text and kinds of quote.
func dump(out *strings.Builder, value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !value.IsNil() {
			dump(out, value.Elem())
		}
	case reflect.Slice:
		for i := range value.Len() {
			dump(out, value.Index(i))
			out.WriteString(",")
		}
	case reflect.Struct:
		out.WriteString(value.Type().Name() + "{")
		for i := range value.NumField() {
			if name := value.Type().Field(i).Name; name != "Span" && name != "Quote" && (name != "Text" || value.Type().Name() != "SelectItem") {
				dump(out, value.Field(i))
				out.WriteString(";")
			}
		}
		out.WriteString("}")
	default:
		fmt.Fprintf(out, "%#v", value)
	}
}

func checkRoundTrip(t *testing.T, query *Query, dialect dataset.Dialect) {
	t.Helper()
	printed := Print(query, dialect)
	again, err := Parse(printed, dialect)
	if errors.Is(err, ErrLimit) {
		return // added parentheses may pass the limit
	}
	if err != nil {
		t.Fatalf("%s: %s\n%v", dialect, printed, err)
	}
	var before, after strings.Builder
	dump(&before, reflect.ValueOf(query))
	dump(&after, reflect.ValueOf(again))
	if before.String() != after.String() {
		t.Fatalf("%s: the tree changed\n%s\n%s\n%s\n%s", dialect, printed, Print(again, dialect), &before, &after)
	}
}

// A generator builds random trees out of what every dialect can write.
type generator struct {
	*rand.Rand
	dialect dataset.Dialect
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func several[T any](g generator, least int, one func() T) (items []T) {
	for range least + g.IntN(3) {
		items = append(items, one())
	}
	return items
}

func (g generator) flip() bool { return g.IntN(2) == 0 }

func (g generator) name() Name {
	return NameOf(pick(g, "a", "B_2", "order", "left", "top", "date", "x y", "q\"`]'", "é"))
}

func (g generator) maybe(depth int) Expression {
	if g.flip() {
		return nil
	}
	return g.expression(depth)
}

func (g generator) expression(depth int) Expression {
	if depth <= 0 {
		return pick[Expression](g, &Column{Name: g.name()}, &Column{Table: g.name(), Name: g.name()}, &Literal{},
			&Literal{Kind: NumberLiteral, Value: "1.5"}, &Literal{Kind: StringLiteral, Value: pick(g, "", `it's \ --`, "é")})
	}
	next := func() Expression { return g.expression(depth - 1 - g.IntN(2)) }
	switch g.IntN(14) {
	case 0:
		return &Unary{Operator: pick(g, Not, Subtract, "~"), Operand: next()}
	case 1:
		return &Like{Operator: "LIKE", Not: g.flip(), Operand: next(), Pattern: next(), Escape: g.maybe(depth - 1)}
	case 2:
		return &Between{Not: g.flip(), Operand: next(), Low: next(), High: next()}
	case 3:
		return &In{Not: g.flip(), Operand: next(), List: several(g, 2, next)}
	case 4:
		return pick[Expression](g, &In{Operand: next(), Query: g.query(depth - 2)}, &Subquery{Query: g.query(depth - 2)})
	case 5:
		return &Case{Operand: g.maybe(depth - 1), Whens: several(g, 1, func() When { return When{next(), next()} }), Else: g.maybe(depth - 1)}
	case 6:
		return pick[Expression](g, &Cast{Operand: next(), Type: "DECIMAL(5, 2)"}, &Collate{Operand: next(), Collation: g.name()})
	case 7:
		return &Call{Name: "F", Arguments: several(g, 0, next), Over: pick(g, nil, &Window{PartitionBy: several(g, 0, next)})}
	}
	operator := pick(g, Or, And, Equal, NotEqual, Less, Is, IsNot, Add, Subtract, Multiply, Divide, Modulo, "&", "|", Concatenate)
	if operator == Concatenate && g.dialect == dataset.MySQL {
		operator = "XOR"
	}
	return &Binary{Operator: operator, Left: next(), Right: next()}
}

func (g generator) source(depth int) Source {
	switch {
	case depth <= 0:
		return &TableName{Name: g.name(), Alias: pick(g, Name{}, g.name())}
	case g.IntN(3) == 0:
		return &DerivedTable{Query: g.query(depth - 1), Alias: g.name()}
	}
	join := &Join{Kind: pick(g, CommaJoin, InnerJoin, LeftJoin, FullJoin, CrossJoin), Left: g.source(depth - 1), Right: g.source(depth - 1 - g.IntN(2))}
	if join.Kind != CommaJoin {
		join.On = g.maybe(depth - 1)
	}
	return join
}

func (g generator) body(depth int) Body {
	if depth > 0 && g.IntN(3) == 0 {
		return &SetOperation{Operator: pick(g, Union, Intersect, Except), All: g.flip(), Left: g.body(depth - 1), Right: g.body(depth - 1)}
	}
	return &Select{
		Distinct: g.flip(), From: g.source(depth - 1), Where: g.maybe(depth), Having: g.maybe(depth - 2),
		Items: several(g, 1, func() *SelectItem {
			return &SelectItem{Expression: g.expression(depth), Alias: pick(g, Name{}, g.name())}
		}),
	}
}

func (g generator) query(depth int) *Query {
	query := &Query{Body: g.body(depth), Limit: g.maybe(0), Offset: g.maybe(0)}
	query.OrderBy = several(g, 0, func() *Ordering {
		return &Ordering{Expression: g.expression(depth - 1), Descending: g.flip(), Nulls: pick(g, NullsDefault, NullsFirst, NullsLast)}
	})
	if depth > 0 && g.IntN(4) == 0 {
		query.With = []*CommonTable{{Name: g.name(), Columns: several(g, 0, g.name), Query: g.query(depth - 2)}}
	}
	return query
}

func TestPrintThenParseGivesTheSameTree(t *testing.T) {
	for _, dialect := range dataset.Dialects {
		g := generator{rand.New(rand.NewPCG(1, 2)), dialect}
		for range 300 {
			checkRoundTrip(t, g.query(3), dialect)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range []string{"testdata/print.txt", "testdata/errors.txt"} {
		for _, c := range testcases.Read(f, path) {
			f.Add(c.Input)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range dataset.Dialects {
			Split(text, dialect)
			if line, _ := OneLine(text, dialect); strings.ContainsAny(line, lineBreakers) {
				t.Fatalf("%s: not one line: %q", dialect, line)
			}
			if query, err := Parse(text, dialect); err == nil {
				checkRoundTrip(t, query, dialect)
				if Resolve(query, smallSchema, dialect) == nil {
					LinksOf(query)
				}
			}
		}
	})
}
