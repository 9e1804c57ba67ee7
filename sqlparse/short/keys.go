package short

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/internal/english"
	"textsql/sqlparse"
)

// A key says how a child table is joined to its parent.
type key struct {
	child, parent *dataset.Table
	from, to      []string
}

func (k *key) across(table *dataset.Table) *dataset.Table {
	if table == k.child {
		return k.parent
	}
	return k.child
}

func (f *Form) keysBetween(one, other *dataset.Table) (keys []*key) {
	for _, k := range f.keys[one] {
		if k.across(one) == other {
			keys = append(keys, k)
		}
	}
	return keys
}

func (f *Form) addKey(k *key) {
	isSame := func(other *key) bool {
		return other.child == k.child && slices.EqualFunc(other.from, k.from, strings.EqualFold)
	}
	fits := len(k.from) > 0 && len(k.from) == len(k.to) && k.child.Positions(k.from) != nil && k.parent.Positions(k.to) != nil
	if fits && k.child != k.parent && !slices.ContainsFunc(f.keysBetween(k.child, k.parent), isSame) {
		f.keys[k.child] = append(f.keys[k.child], k)
		// Children come first, so that a search goes through a table of pairs rather than a common parent.
		f.keys[k.parent] = slices.Insert(f.keys[k.parent], 0, k)
	}
}

// findKeys takes the declared keys and, between tables that have none, a column that is named for another table's key.
func (f *Form) findKeys() {
	byKeyName := map[string][]*dataset.Table{}
	for i := range f.schema.Tables {
		table := &f.schema.Tables[i]
		for _, declared := range table.ForeignKeys {
			if parent := f.schema.Parent(declared); parent != nil {
				f.addKey(&key{table, parent, declared.Columns, declared.ParentColumns})
			}
		}
		if len(table.PrimaryKey) == 1 {
			name := strings.ToLower(table.PrimaryKey[0])
			if name == "id" {
				name = english.Singular(strings.ToLower(table.Name)) + "_id"
			}
			byKeyName[name] = append(byKeyName[name], table)
		}
	}
	for i := range f.schema.Tables {
		table := &f.schema.Tables[i]
		for _, column := range table.Columns {
			parents := byKeyName[strings.ToLower(column.Name)]
			if len(parents) == 1 && f.keysBetween(table, parents[0]) == nil {
				f.addKey(&key{table, parents[0], []string{column.Name}, parents[0].PrimaryKey})
			}
		}
	}
}

// A step joins one more table.
type step struct {
	*key
	table *dataset.Table
}

// route joins the wanted tables to the present ones, the nearest first. One that no key leads to is left out.
func (f *Form) route(present, wanted []*dataset.Table) (steps []step) {
	present = slices.Clone(present)
	for {
		path := f.nearest(present, wanted)
		if path == nil {
			return steps
		}
		for _, next := range path {
			present = append(present, next.table)
		}
		steps = append(steps, path...)
	}
}

func (f *Form) nearest(present, wanted []*dataset.Table) (path []step) {
	if !slices.ContainsFunc(wanted, func(table *dataset.Table) bool { return !slices.Contains(present, table) }) {
		return nil
	}
	reachedBy := map[*dataset.Table]*key{}
	for queue := slices.Clone(present); len(queue) > 0; queue = queue[1:] {
		for _, k := range f.keys[queue[0]] {
			next := k.across(queue[0])
			if reachedBy[next] != nil || slices.Contains(present, next) {
				continue
			}
			// Of several keys between two tables, the first that was declared is taken.
			reachedBy[next] = f.keys[k.child][slices.IndexFunc(f.keys[k.child], func(other *key) bool { return other.parent == k.parent })]
			queue = append(queue, next)
			if slices.Contains(wanted, next) {
				for ; reachedBy[next] != nil; next = reachedBy[next].across(next) {
					path = slices.Insert(path, 0, step{reachedBy[next], next})
				}
				return path
			}
		}
	}
	return nil
}

// present returns the schema's tables in a FROM clause, and what each is called there.
func (f *Form) present(from sqlparse.Source) (tables []*dataset.Table, called map[*dataset.Table]sqlparse.Name) {
	called = map[*dataset.Table]sqlparse.Name{}
	for _, source := range listed(from) {
		if table := f.table(source.Name); table != nil && !slices.Contains(tables, table) {
			tables = append(tables, table)
			called[table] = source.Called()
		}
	}
	return tables, called
}

// join takes a step from a FROM clause, and notes what its table is called.
func (f *Form) join(from sqlparse.Source, next step, alias sqlparse.Name, called map[*dataset.Table]sqlparse.Name) *sqlparse.Join {
	source := sqlparse.TableNameOn(f.schema, next.table, f.dialect)
	source.Alias = alias
	called[next.table] = source.Called()
	join := &sqlparse.Join{Kind: sqlparse.InnerJoin, Left: from, Right: source}
	for i := range next.from {
		var equality sqlparse.Expression = &sqlparse.Binary{
			Operator: sqlparse.Equal,
			Left:     &sqlparse.Column{Table: called[next.parent], Name: sqlparse.NameOn(f.schema, next.to[i], f.dialect)},
			Right:    &sqlparse.Column{Table: called[next.child], Name: sqlparse.NameOn(f.schema, next.from[i], f.dialect)},
		}
		if join.On != nil {
			equality = &sqlparse.Binary{Operator: sqlparse.And, Left: join.On, Right: equality}
		}
		join.On = equality
	}
	return join
}

// Joins returns the text that joins the nearest of some tables to a FROM clause, under an alias if one is given. It is empty if no keys lead there.
func (f *Form) Joins(from sqlparse.Source, tables []*dataset.Table, alias sqlparse.Name) string {
	present, called := f.present(from)
	var text strings.Builder
	for _, next := range f.nearest(present, tables) {
		var own sqlparse.Name
		if slices.Contains(tables, next.table) {
			own = alias
		}
		join := f.join(from, next, own, called)
		text.WriteString(" JOIN " + sqlparse.Print(join.Right, f.dialect) + " ON " + sqlparse.Print(join.On, f.dialect))
	}
	return text.String()
}

// WithJoins returns a copy of a schema that also has a key wherever resolved
// queries join two tables that have none. Of several conditions, the commonest counts.
func WithJoins(schema *dataset.Schema, dialect dataset.Dialect, queries []*sqlparse.Query) *dataset.Schema {
	uses := map[equality]int{}
	for _, query := range queries {
		eachBlock(query, nil, func(b block) {
			equalities, _ := joinsOf(b.From)
			for _, joined := range equalities {
				uses[joined]++
			}
		})
	}
	f, wider := New(schema, dialect), *schema
	wider.Tables = slices.Clone(schema.Tables)
	commonestFirst := func(a, b equality) int { return cmp.Or(uses[b]-uses[a], a[0].compare(b[0]), a[1].compare(b[1])) }
	for _, joined := range slices.SortedFunc(maps.Keys(uses), commonestFirst) {
		child, parent := joined[0], joined[1]
		if slices.Equal(child.table.PrimaryKey, []string{child.name}) {
			child, parent = parent, child
		}
		if child.table == parent.table || f.keysBetween(child.table, parent.table) != nil {
			continue
		}
		k := &key{child.table, parent.table, []string{child.name}, []string{parent.name}}
		f.addKey(k)
		table := wider.Table(child.table.FullName())
		table.ForeignKeys = append(slices.Clip(table.ForeignKeys), dataset.ForeignKey{Columns: k.from, ParentSchema: k.parent.Schema, Parent: k.parent.Name, ParentColumns: k.to})
	}
	return &wider
}
