package orm

import (
	"slices"
	"strconv"
	"strings"

	"textsql/sqlparse"
)

// A source is an item of FROM: a table, a subquery, a common table, an alias of one of these, or a join.
type source struct {
	// name qualifies the columns.
	name   string
	fields []field
	// mapped says that the fields are attributes, as on a class, and not only members of .c.
	mapped bool
	// class is set for a table and its aliases, query for a subquery or common table.
	class *class
	query *statement
	// common is set for a common table, in all its versions and aliases.
	common *commonTable
	join   *join
	// function is set for a call in FROM.
	function *tableFunction
	// lateral lets a subquery read the sources before it.
	lateral bool
}

// A commonTable is the identity that a CTE keeps when union_all() restates it.
type commonTable struct {
	name      string
	recursive bool
}

// A field is a column of a source.
type field struct {
	// attribute is what code calls the column, synonym what it may also call it, and name what SQL does.
	attribute, synonym, name string
	*valueType
	// origin is the expression behind a subquery's column.
	origin *element
}

type join struct {
	kind        sqlparse.JoinKind
	left, right *source
	// on is nil until it has been inferred from a foreign key.
	on     *element
	offset int32
}

// A columnSet is the .c of a source or the .selected_columns of a statement.
type columnSet struct {
	source   *source
	selected *statement
}

func (s *source) describe() string {
	switch {
	case s.class != nil:
		return "class " + s.class.name
	case s.join != nil:
		return "a join"
	}
	return "a subquery"
}

// field returns the position of the column that code calls name, or -1.
func (s *source) field(name string) int { return findField(s.fields, name) }

func findField(fields []field, name string) int {
	for i := range fields {
		if fields[i].attribute == name {
			return i
		}
	}
	for i := range fields {
		if fields[i].synonym == name || fields[i].name == name {
			return i
		}
	}
	return -1
}

// is reports whether SQL would take the two for one.
func (s *source) is(other *source) bool {
	return s == other || s.common != nil && s.common == other.common && s.name == other.name
}

// appendLeaves appends the source, or what it joins.
func (in *interpreter) appendLeaves(leaves []*source, s *source) []*source {
	in.spend(1)
	if s.join == nil {
		return append(leaves, s)
	}
	return in.appendLeaves(in.appendLeaves(leaves, s.join.left), s.join.right)
}

// holds reports whether s is or joins leaf.
func (in *interpreter) holds(s, leaf *source) bool {
	in.spend(1)
	return s.is(leaf) || s.join != nil && (in.holds(s.join.left, leaf) || in.holds(s.join.right, leaf))
}

func (in *interpreter) anyHolds(sources []*source, leaf *source) bool {
	return slices.ContainsFunc(sources, func(s *source) bool { return in.holds(s, leaf) })
}

// source converts a value to an item of FROM.
func (in *interpreter) source(v value) *source {
	switch v := v.(type) {
	case *source:
		return v
	case *statement:
		if v.implicit == nil {
			v.implicit = in.derive(v, nil)
		}
		return v.implicit
	case *element:
		if v.kind == functionElement && in.native {
			return in.tableValued(v, arguments{name: "alias"}).(*source)
		}
		if v.kind == fragmentElement {
			if class := in.model.classOf(in.model.schema.Table(strings.TrimSpace(v.name))); class != nil {
				return class.source
			}
		}
	}
	in.fail("expected a class or a subquery, found %s; the classes have no relationships, so write join(class, condition)", describe(v))
	return nil
}

func (in *interpreter) sources(values []value) []*source {
	sources := make([]*source, len(values))
	for i, v := range values {
		sources[i] = in.source(v)
	}
	return sources
}

// aliasName returns the name given, or makes one up from base.
func (in *interpreter) aliasName(given value, base string) string {
	if given != nil {
		return in.name(given)
	}
	for {
		in.aliases++
		if name := base + "_" + strconv.Itoa(in.aliases); in.model.schema.Table(name) == nil {
			return name
		}
	}
}

func (in *interpreter) alias(s *source, name value) *source {
	if s.join != nil {
		in.fail("a join has no alias; make a subquery of it")
	}
	alias, base := *s, "anon"
	in.require(s.function == nil || !s.function.scalar, "a second alias of a function")
	if s.class != nil {
		base = s.class.name
	}
	alias.name = in.aliasName(name, base)
	return &alias
}

// derive makes a subquery of a statement.
func (in *interpreter) derive(query *statement, name value) *source {
	return &source{name: in.aliasName(name, "anon"), query: query, fields: in.outputs(query)}
}

// outputs names the columns of a statement, each differently. As in SQLAlchemy,
// code finds a second id under id_1, and an unlabelled function under its name.
func (in *interpreter) outputs(query *statement) []field {
	columns := query.first().columns
	fields := make([]field, 0, len(columns))
	for _, column := range columns {
		output := field{attribute: "anon", name: "anon", valueType: column.valueType, origin: column}
		named := column
		for named.kind == castElement || named.kind == distinctElement {
			in.spend(1)
			named = named.operands[0]
		}
		switch named.kind {
		case columnElement, labelElement, functionElement, fragmentElement, starElement:
			output.attribute, output.name = named.name, named.name
			if named.source != nil {
				position := slices.IndexFunc(named.source.fields, func(f field) bool { return f.name == named.name })
				output.attribute, output.synonym = named.source.fields[position].attribute, named.source.fields[position].synonym
			}
		}
		attribute, name := output.attribute, in.spendOn(output.name)
		taken := func(f field) bool { return strings.EqualFold(f.name, output.name) }
		for number := 1; ; number++ {
			in.spend(1 + len(fields)/16)
			if !slices.ContainsFunc(fields, taken) {
				break
			}
			output.name = in.spendOn(name + "_" + strconv.Itoa(number))
			if findField(fields, attribute) >= 0 {
				output.attribute = attribute + "_" + strconv.Itoa(number)
			}
		}
		fields = append(fields, output)
	}
	return fields
}

func (in *interpreter) column(s *source, position int) *element {
	e := in.newElement(columnElement, s.fields[position].valueType, s.fields[position].name, buildColumn)
	e.source = s
	return e
}

func buildColumn(l *lowering, e *element) sqlparse.Expression {
	if !l.visible(l.scope, e.source) {
		l.fail("%s of %s is used, but that is not in the FROM clause here; add it with join() or select_from()", e.name, e.source.describe())
	}
	if e.source.function != nil && e.source.function.scalar {
		return &sqlparse.Column{Name: l.sqlName(e.name)}
	}
	return &sqlparse.Column{Table: l.sqlName(e.source.name), Name: l.sqlName(e.name)}
}

func (in *interpreter) sourceAttribute(s *source, name string) value {
	in.spend(len(s.fields) / 128)
	position := s.field(name)
	switch {
	case position >= 0 && s.mapped:
		return in.column(s, position)
	case name == "c" || name == "columns":
		return columnSet{source: s}
	case name == "column" && s.function != nil && s.function.scalar:
		return in.column(s, 0)
	case name == "__table__":
		return s
	case position >= 0:
		in.fail("the columns of a subquery are under .c; write .c.%s", name)
	}
	return in.member(columnSet{source: s}, name)
}

func (in *interpreter) member(set columnSet, name string) *element {
	if set.selected != nil {
		fields := in.outputs(set.selected)
		return fields[in.mustFind(fields, name, "the select()")].origin
	}
	return in.column(set.source, in.mustFind(set.source.fields, name, set.source.describe()))
}

func (in *interpreter) mustFind(fields []field, name, owner string) int {
	in.spend(len(fields) / 128)
	position := findField(fields, name)
	if position < 0 {
		attributes := make([]string, len(fields))
		for i, field := range fields {
			attributes[i] = field.attribute
		}
		in.fail("%s has no column '%s'; %s", owner, name, suggest(name, attributes))
	}
	return position
}

func (in *interpreter) sourceMethod(s *source, call arguments) value {
	switch call.name {
	case "alias":
		return in.alias(s, in.match(call, 0, "name", "flat")[0])
	case "join", "outerjoin":
		step := in.joinStep(s, call)
		return in.joined(step, s)
	case "lateral":
		in.require(in.native && s.class == nil && s.common == nil, "lateral() here")
		lateral := in.alias(s, in.match(call, 0, "name")[0])
		lateral.lateral = true
		return lateral
	case "render_derived":
		if s.function != nil && !s.function.scalar {
			return in.renderDerived(s, call)
		}
	case "select":
		return in.newSelect(arguments{positional: []value{s}})
	case "as_scalar", "scalar_subquery":
		return in.element(s)
	case "union", "union_all":
		if s.common != nil {
			restated := *s
			restated.query = in.compound(call.name, append([]value{s.query}, in.spread(call)...))
			return &restated
		}
	}
	if s.query != nil {
		in.fail("a subquery has no method '%s'; call it on the select(), before .subquery()", call.name)
	}
	return in.noMethod(s, call)
}
