package short

import (
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A style says how names are written. Neither has a needless alias.
type style bool

const (
	// ordinary has names as declared, and a table's name before a column only where a block has several.
	ordinary style = false
	// qualified has it before every column, and names in lower case.
	qualified style = true
)

func (f *Form) spell(name string, s style) sqlparse.Name {
	if s == qualified {
		name = sqlparse.LowerName(name, f.dialect)
	}
	return sqlparse.NameOn(f.schema, name, f.dialect)
}

// IsOrdinary reports whether a query is written just as Expand writes, but for case and the order of its joins.
func (f *Form) IsOrdinary(sql string) bool {
	spelled := func(sql string) (words []string) {
		tokens, _ := sqlparse.Tokenize(sql, f.dialect)
		for _, token := range tokens {
			if !token.Is(";") {
				words = append(words, strings.ToLower(token.Value))
			}
		}
		return words
	}
	return slices.Equal(spelled(sql), spelled(f.Expand(sql)))
}

// renamed returns a resolved query in a style or, if its names would then mean something else, as it was.
func (f *Form) renamed(query *sqlparse.Query, s style) *sqlparse.Query {
	original, meant := sqlparse.Print(query, f.dialect), references(query)
	r := &renamer{Form: f, style: s, names: map[*sqlparse.Relation]sqlparse.Name{}}
	r.rename(query, nil)
	again, err := sqlparse.ParseResolved(sqlparse.Print(query, f.dialect), f.schema, f.dialect)
	if err != nil || !slices.Equal(references(again), meant) {
		again, err = sqlparse.ParseResolved(original, f.schema, f.dialect)
	}
	if err != nil {
		return query // Printing keeps a tree whole, so this does not happen.
	}
	return again
}

type renamer struct {
	*Form
	style
	// names holds what qualifies the columns of each of the schema's tables.
	names map[*sqlparse.Relation]sqlparse.Name
}

// rename is given the block that the node is a part of.
func (r *renamer) rename(node sqlparse.Node, block *sqlparse.Select) {
	switch node := node.(type) {
	case *sqlparse.Query:
		block, _ = node.Body.(*sqlparse.Select)
	case *sqlparse.Select:
		block = node
		r.dropAliases(node)
	case *sqlparse.SelectItem:
		if star, ok := node.Expression.(*sqlparse.Star); ok && len(star.Columns) > 0 && (star.Table.Text != "" || len(block.Relations) == 1) {
			if qualifier, known := r.qualifier(star.Columns[0].Target.Relation, block); known {
				star.Schema, star.Table = sqlparse.Name{}, qualifier
			}
		}
	case *sqlparse.Column:
		if qualifier, known := r.qualifier(node.Target.Relation, block); known && node.Target.Declaration() != nil {
			node.Schema, node.Table = sqlparse.Name{}, qualifier
			node.Name = r.spell(node.Target.Declaration().Name, r.style)
		}
	}
	sqlparse.Children(node, func(operand *sqlparse.Expression) { r.rename(*operand, block) }, func(part sqlparse.Node) { r.rename(part, block) })
}

func (r *renamer) qualifier(relation *sqlparse.Relation, block *sqlparse.Select) (name sqlparse.Name, known bool) {
	name, known = r.names[relation]
	if known && r.style == ordinary && relation.Select == block && len(block.Relations) == 1 {
		return sqlparse.Name{}, true
	}
	return name, known
}

func (r *renamer) dropAliases(block *sqlparse.Select) {
	for _, relation := range block.Relations {
		source, isTable := relation.Source.(*sqlparse.TableName)
		if !isTable || relation.Table == nil || relation.Partial || source.Columns != nil {
			continue
		}
		source.Name = r.spell(relation.Table.Name, r.style)
		isRepeated := slices.ContainsFunc(block.Relations, func(other *sqlparse.Relation) bool {
			return other != relation && other.Table != nil && strings.EqualFold(other.Table.Name, relation.Table.Name)
		})
		if !isRepeated {
			source.Alias = sqlparse.Name{}
		}
		r.names[relation] = source.Called()
	}
}

// references lists what each column means, as the number of its relation and its position there.
func references(query *sqlparse.Query) (meant [][2]int) {
	numbers := map[*sqlparse.Relation]int{}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Select:
			for _, relation := range node.Relations {
				numbers[relation] = len(numbers) + 1
			}
		case *sqlparse.Column:
			meant = append(meant, [2]int{numbers[node.Target.Relation], node.Target.Position})
		}
		return true
	})
	return meant
}
