package sqlparse

import (
	"cmp"
	"slices"
	"strings"
)

// source adds the relations of a FROM clause to the block.
func (r *resolver) source(source Source, within *scope) {
	switch source := source.(type) {
	case *Join:
		first := len(within.block.Relations)
		r.source(source.Left, within)
		middle := len(within.block.Relations)
		r.source(source.Right, within)
		share(source, within.block.Relations[first:middle], within.block.Relations[middle:])
	case *TableName:
		source.Relation = r.table(source, within)
		source.Relation.Partial = source.Relation.Partial || source.Only || source.Partitions != nil || source.Sample != nil
		within.add(source.Relation, source, source.Alias, source.Columns)
	case *DerivedTable:
		if source.Lateral {
			r.query(source.Query, within)
		} else {
			r.query(source.Query, within.outer)
		}
		source.Relation = r.derive(source.Query)
		within.add(source.Relation, source, source.Alias, source.Columns)
	case *TableFunction:
		r.parts(source.Call, within)
		source.Relation = r.function(source)
		within.add(source.Relation, source, source.Alias, source.Columns)
	}
}

// function gives a table function the columns that are known of it.
func (r *resolver) function(source *TableFunction) *Relation {
	relation := &Relation{Name: source.Call.Name, open: len(source.Columns) == 0 && source.Defined == nil}
	for _, name := range source.Defined {
		relation.names = append(relation.names, name.Text)
	}
	for _, name := range r.functionColumns[source.Call.Name] {
		relation.names = append(relation.names, cmp.Or(name, source.Alias.Text, source.Call.Name))
	}
	if source.Ordinality && relation.names != nil {
		relation.names = append(relation.names, "ordinality")
	}
	return relation
}

func (s *scope) add(relation *Relation, source Source, alias Name, columns []Name) {
	relation.Source, relation.Select = source, s.block
	if alias != (Name{}) {
		relation.Name = alias.Text
	}
	relation.rename(columns, source)
	if s.block.Relations == nil {
		s.block.Relations = make([]*Relation, 0, 4)
	}
	s.block.Relations = append(s.block.Relations, relation)
}

// rename gives new names to the first columns.
func (r *Relation) rename(columns []Name, at Node) {
	if len(columns) == 0 {
		return
	}
	if len(columns) > r.Width() && (r.Table != nil || r.Query != nil && !r.open) {
		fail(at.Position().Start, "%s has %d columns, but %d are named", r.Name, r.Width(), len(columns))
	}
	names := make([]string, max(len(columns), r.Width()))
	for i := range names {
		if i < len(columns) {
			names[i] = columns[i].Text
		} else {
			names[i] = r.ColumnName(i)
		}
	}
	r.names = names
}

func (r *resolver) derive(query *Query) *Relation {
	relation := &Relation{Query: query}
	for _, output := range r.outputs(query) {
		relation.names = append(relation.names, output.Name)
		if field, ok := output.Expression.(*Field); ok && field.Name == (Name{}) {
			relation.open = true
		}
	}
	if block, ok := Arms(query)[0].(*Select); ok {
		relation.open = relation.open || slices.ContainsFunc(block.Relations, func(inner *Relation) bool { return inner.open }) &&
			slices.ContainsFunc(block.Items, func(item *SelectItem) bool { _, isStar := item.Expression.(*Star); return isStar })
	}
	r.spend(len(relation.names), query)
	return relation
}

func (r *resolver) spend(columns int, at Node) {
	r.expanded += columns
	if r.expanded > maxExpanded {
		failAtLimit(at.Position().Start, "the query's stars and subqueries have more than a million columns")
	}
}

func (r *resolver) table(table *TableName, within *scope) *Relation {
	name := table.Name.Text
	for s := within; s != nil && table.Schema == (Name{}); s = s.outer {
		if s.with == nil {
			continue
		}
		for _, common := range s.with.With {
			if !s.with.Recursive && !r.implicitRecursion && len(s.active) > 0 && common == s.active[len(s.active)-1] {
				break // a definition sees only the earlier ones
			}
			if sameName(common.Name.Text, name) {
				return r.commonTable(common, table, s)
			}
		}
	}
	if relation := r.schemaTable(table); relation != nil {
		return relation
	}
	if catalog := r.catalogTable(table); catalog != nil {
		return catalog
	}
	if r.anyTable {
		return &Relation{Name: name, open: true}
	}
	fail(table.Start, "no such table: %s%s", spelling(table.Schema, table.Name), r.whereabouts(table))
	return nil
}

// catalogTable returns the engine's own tables, which no schema lists.
func (r *resolver) catalogTable(table *TableName) *Relation {
	switch name := strings.ToLower(table.Name.Text); {
	case name == "dual" && r.dual:
		return &Relation{Name: name}
	case slices.Contains(r.catalogTables, name), slices.Contains(r.catalogSchemas, strings.ToLower(table.Schema.Text)),
		r.catalogPrefix != "" && strings.HasPrefix(name, r.catalogPrefix):
		return &Relation{Name: name, open: true}
	}
	return nil
}

// commonTable resolves a definition at its first use, in the scope of its WITH clause.
func (r *resolver) commonTable(common *CommonTable, use *TableName, with *scope) *Relation {
	if index := slices.Index(with.active, common); index >= 0 {
		// The first arm, which names the columns, is resolved by now unless it is the one that recurs.
		_, isOperation := common.Query.Body.(*SetOperation)
		if first := Arms(common.Query)[0]; index < len(with.active)-1 || !isOperation || contains(first, use) {
			fail(use.Start, "circular reference: %s", use.Name.Text)
		}
		common.SelfReferring = true
	} else if !common.Used {
		if len(with.active) > MaxDepth {
			failAtLimit(use.Start, "the common tables refer to each other more deeply than the limit")
		}
		common.Used = true
		with.active = append(with.active, common)
		r.query(common.Query, with)
		with.active = with.active[:len(with.active)-1]
	}
	relation := r.derive(common.Query)
	relation.Name, relation.Common = use.Name.Text, common
	relation.rename(common.Columns, common)
	for _, name := range common.Added {
		relation.names = append(relation.names, name.Text)
	}
	return relation
}

func contains(whole, part Node) (found bool) {
	Walk(whole, func(node Node) bool {
		found = found || node == part
		return !found
	})
	return found
}

// share finds the columns that a USING or NATURAL join equates.
func share(join *Join, left, right []*Relation) {
	join.Shared = nil
	names := join.Using
	if join.Natural {
		names = nil
		for _, relation := range right {
			for position := range relation.Width() {
				if name := relation.ColumnName(position); !relation.isMerged(position) && firstColumn(left, name) != nil {
					names = append(names, Name{Text: name})
				}
			}
		}
	}
	for _, name := range names {
		pair := [2]*Column{firstColumn(left, name.Text), firstColumn(right, name.Text)}
		if pair[0] == nil || pair[1] == nil {
			fail(join.Right.Position().Start, "cannot join using %s: it is not a column of both sides", name.Text)
		}
		merged := pair[1].Target
		if merged.Relation.merged == nil {
			merged.Relation.merged = make([]bool, merged.Relation.Width())
		}
		merged.Relation.merged[merged.Position] = true
		join.Shared = append(join.Shared, pair)
	}
}

func firstColumn(relations []*Relation, name string) *Column {
	for _, relation := range relations {
		if position := relation.find(name); position >= 0 {
			return relation.Reference(position)
		}
	}
	return nil
}

func (r *resolver) star(star *Star, within *scope) {
	star.Columns = nil
	found := false
	for s := within; s != nil && !found; s = s.outer {
		if s.block == nil {
			continue
		}
		for _, relation := range s.block.Relations {
			qualified := star.Table != (Name{})
			if qualified && !r.isCalled(relation, star.Schema, star.Table) {
				continue
			}
			found = true
			for position := range relation.Width() {
				if qualified || !relation.isMerged(position) {
					star.Columns = append(star.Columns, relation.Reference(position))
				}
			}
		}
		if !found && star.Table == (Name{}) {
			fail(star.Start, "* needs a FROM clause")
		}
	}
	if !found {
		fail(star.Start, "no such table: %s", spelling(star.Schema, star.Table))
	}
	r.spend(len(star.Columns), star)
}
