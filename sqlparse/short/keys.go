package short

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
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
				name = strings.TrimSuffix(strings.ToLower(table.Name), "s") + "_id"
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
			reachedBy[next] = cmp.Or(f.firstKey(k.child, k.parent), k)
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

func (f *Form) firstKey(child, parent *dataset.Table) *key {
	for _, k := range f.keys[child] {
		if k.parent == parent {
			return k
		}
	}
	return nil
}

// Join adds to a block's FROM the wanted tables that keys lead to, with those on the way.
func (f *Form) Join(selection *sqlparse.Select, wanted []*dataset.Table) {
	var present []*dataset.Table
	called := map[*dataset.Table]sqlparse.Name{}
	for _, source := range listed(selection.From) {
		if table := f.table(source.Name); table != nil && !slices.Contains(present, table) {
			present = append(present, table)
			called[table] = source.Called()
		}
	}
	for _, next := range f.route(present, wanted) {
		source := sqlparse.TableNameIn(next.table, f.dialect)
		called[next.table] = source.Name
		join := &sqlparse.Join{Kind: sqlparse.InnerJoin, Left: selection.From, Right: source}
		for i := range next.from {
			var equality sqlparse.Expression = &sqlparse.Binary{
				Operator: sqlparse.Equal,
				Left:     &sqlparse.Column{Table: called[next.parent], Name: sqlparse.NameIn(next.to[i], f.dialect)},
				Right:    &sqlparse.Column{Table: called[next.child], Name: sqlparse.NameIn(next.from[i], f.dialect)},
			}
			if join.On != nil {
				equality = &sqlparse.Binary{Operator: sqlparse.And, Left: join.On, Right: equality}
			}
			join.On = equality
		}
		selection.From = join
	}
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
