package jolt

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/labels"
	"textsql/sqlparse"
)

// canonical writes a query in one style, so that a small model spends no training on the authors' habits:
// no needless alias, a table's name before a column only where a block has several, and names as declared.
// A query whose names would then mean something else is left as it is.
func canonical(sql string, schema *dataset.Schema, dialect dataset.Dialect) string {
	query, err := sqlparse.ParseResolved(sql, schema, dialect)
	if err != nil {
		return sql
	}
	before := references(query)
	r := &renamer{dialect: dialect, names: map[*sqlparse.Relation]sqlparse.Name{}}
	r.rename(query, nil)
	rewritten := sqlparse.Print(query, dialect)
	again, err := sqlparse.ParseResolved(rewritten, schema, dialect)
	if err != nil || !slices.Equal(references(again), before) {
		return sql
	}
	return rewritten
}

type renamer struct {
	dialect dataset.Dialect
	// names holds what qualifies the columns of each of the schema's tables.
	names map[*sqlparse.Relation]sqlparse.Name
}

func (r *renamer) spell(name string) sqlparse.Name {
	return sqlparse.NameIn(labels.Folded(name, r.dialect), r.dialect)
}

// rename is given the block whose columns need no qualifier.
func (r *renamer) rename(node sqlparse.Node, block *sqlparse.Select) {
	switch node := node.(type) {
	case *sqlparse.Query:
		block, _ = node.Body.(*sqlparse.Select)
	case *sqlparse.Select:
		block = node
		r.dropAliases(node)
	case *sqlparse.Star:
		if node.Table.Text != "" && len(node.Columns) > 0 {
			if name, known := r.names[node.Columns[0].Target.Relation]; known {
				node.Table = name
			}
		}
	case *sqlparse.Column:
		r.renameColumn(node, block)
	}
	sqlparse.Children(node, func(operand *sqlparse.Expression) { r.rename(*operand, block) }, func(part sqlparse.Node) { r.rename(part, block) })
}

func (r *renamer) dropAliases(block *sqlparse.Select) {
	for _, relation := range block.Relations {
		source, isTable := relation.Source.(*sqlparse.TableName)
		if !isTable || relation.Table == nil || source.Columns != nil {
			continue
		}
		source.Name = r.spell(relation.Table.Name)
		isRepeated := slices.ContainsFunc(block.Relations, func(other *sqlparse.Relation) bool {
			return other != relation && other.Table != nil && strings.EqualFold(other.Table.Name, relation.Table.Name)
		})
		if isRepeated && source.Alias.Text != "" {
			r.names[relation] = source.Alias
		} else {
			r.names[relation] = source.Name
			source.Alias = sqlparse.Name{}
		}
	}
}

func (r *renamer) renameColumn(column *sqlparse.Column, block *sqlparse.Select) {
	relation, declared := column.Target.Relation, column.Target.Declaration()
	qualifier, known := r.names[relation]
	if !known || declared == nil {
		return
	}
	if relation.Select == block && len(block.Relations) == 1 {
		qualifier = sqlparse.Name{}
	}
	column.Table = qualifier
	column.Name = r.spell(declared.Name)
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
