package ingest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"textsql/dataset"
)

// Linkers agree on no layout. These are the names under which they write what they kept.
const keptPrefix = `(pred|predict|predicted|selected|linked|relevant|related|retrieved|recalled|extracted|filtered|pruned|chosen|kept|used)`

var (
	keptName    = pattern(`(?i)^` + keptPrefix)
	tablesName  = pattern(`(?i)^` + keptPrefix + `?_?(tables|table_?names|table_?list)$`)
	columnsName = pattern(`(?i)^` + keptPrefix + `?_?(columns|cols|column_?names|column_?list)$`)
	linksName   = pattern(`(?i)^(` + keptPrefix + `_?(schema|schema_?items|items)|` + keptPrefix + `?_?(schema_?)?(links|linking)|schema_?link)$`)
	ownerName   = pattern(`(?i)^table(_?name)?$`)
	memberName  = pattern(`(?i)^(column(_?name)?|name)$`)
	// remarkName is that of what a linker says about an item.
	remarkName = pattern(`(?i)^(reason|reasoning|rationale|explanation|description|score|confidence|probability)$`)
	// listedName matches one name of a list that is written as text, as in "[singer.name, singer.id = song.singer]".
	listedName = pattern("(`[^`]*`|\"[^\"]*\"|\\([^()]*\\)|[^,;=\\n\\[\\]])+")
)

// A linkField says what the cells under one path name.
type linkField struct {
	kind linkKind
	// table is the key under which the columns stand, as in {"singer": ["name"]}.
	table string
}

type linkKind int

const (
	linksTables linkKind = iota + 1
	// linksColumns may have tables among them.
	linksColumns
	// An owner and its members share an object, as in {"table": "singer", "columns": ["name"]}.
	linksOwner
	linksMember
)

// linkFieldOf reads the names of a path. Inside says that all of them are within a linker's output.
func linkFieldOf(names []string, inside bool) (field linkField) {
	if inside {
		field.kind = linksColumns
	}
	for _, name := range names {
		switch {
		case field.kind == 0 && roleOfName(name) == roleGold, remarkName().MatchString(name):
			return linkField{}
		case field.table != "" && !columnsName().MatchString(name):
			// A table's name may hold a dot.
			field.table += "." + name
		case field.table != "":
		case tablesName().MatchString(name):
			field.kind = linksTables
		case columnsName().MatchString(name) && field.kind != 0:
			field.kind = linksMember
		case columnsName().MatchString(name), linksName().MatchString(name) && field.kind == 0:
			field.kind = linksColumns
		case field.kind == 0:
		case ownerName().MatchString(name), name == "name" && field.kind == linksTables:
			field.kind = linksOwner
		case memberName().MatchString(name):
			field.kind = linksMember
		default:
			field = linkField{linksColumns, name}
		}
	}
	return field
}

// writesSQL tells a system's answers from the golds, which a linker may copy.
func (c *column) writesSQL() bool {
	return c.hasSQL && (c.role == roleUnknown || c.role >= roleQuery) && (!c.copiesGolds() || c.role >= roleAnswer || c.path == "sql")
}

// linkFields finds the lists of tables and columns in a prediction file, by their paths.
func (s *Selection) linkFields(path string, columns []*column) (map[string]linkField, error) {
	fields := s.namedLinkFields(columns)
	if slices.ContainsFunc(columns, func(c *column) bool { return c.writesSQL() && fields[c.path].kind == 0 && s.withinField(c.path) }) {
		roots := rootsOf(fields, func(linkField) bool { return true })
		paired := slices.Contains(roots, "tables") && slices.Contains(roots, "columns")
		// Beside SQL, "tables" alone may be the prompt's, and "columns" alone the result's.
		maps.DeleteFunc(fields, func(path string, _ linkField) bool {
			root := rootOf(path)
			return (root == "tables" || root == "columns") && !paired || linkFieldOf([]string{root}, false).kind == 0
		})
		if rivals := keepOneLinker(fields); rivals != nil {
			clear(fields)
		}
		return fields, nil
	}
	if len(fields) == 0 || s.field != "" {
		var err error
		if fields, err = s.unnamedLinkFields(path, columns); err != nil {
			return nil, err
		}
	}
	if rivals := keepOneLinker(fields); rivals != nil {
		return nil, fmt.Errorf("the linker's choice could be in any of %s: name its field with --prediction-field", listed(rivals))
	}
	return fields, nil
}

// namedLinkFields goes by the names in each path, and by those beside it.
func (s *Selection) namedLinkFields(columns []*column) map[string]linkField {
	fields := map[string]linkField{}
	for _, c := range columns {
		names := strings.Split(c.path, ".")
		// A record that is a list has the path of a query.
		if slices.Contains(s.fieldNames, names[0]) && names[0] != "sql" {
			continue
		}
		field := linkFieldOf(names, false)
		name := names[len(names)-1]
		parent := strings.TrimSuffix(c.path, name)
		beside := func(pattern *regexp.Regexp) bool {
			return slices.ContainsFunc(columns, func(other *column) bool {
				rest, found := strings.CutPrefix(other.path, parent)
				return found && pattern.MatchString(rest)
			})
		}
		inObject := parent != "" && linkFieldOf(names[:len(names)-1], false).kind == 0 && c.role != roleGold
		switch {
		case !inObject:
		case ownerName().MatchString(name) && (beside(memberName()) || beside(columnsName())):
			field.kind = linksOwner
		case (memberName().MatchString(name) || columnsName().MatchString(name)) && beside(ownerName()):
			field.kind = linksMember
		case field.kind == linksColumns && len(names) == 2 && roleOfName(names[0]) == roleUnknown && !beside(tablesName()):
			field.table = names[0]
		}
		if field.kind != 0 {
			fields[c.path] = field
		}
	}
	return fields
}

func rootOf(path string) string {
	root, _, _ := strings.Cut(path, ".")
	return root
}

func rootsOf(fields map[string]linkField, wanted func(linkField) bool) (roots []string) {
	for path, field := range fields {
		if root := rootOf(path); root != field.table && wanted(field) {
			roots = append(roots, root)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// keepOneLinker drops the lists that stand beside those called a choice, such as all of the schema's
// columns. It returns the fields that are still rivals, which would otherwise be scored as one.
func keepOneLinker(fields map[string]linkField) (rivals []string) {
	isChoice := func(root string) bool { return keptName().MatchString(root) || roleOfName(root) >= roleAnswer }
	for _, ofTables := range []bool{false, true} {
		isWanted := func(field linkField) bool { return (field.kind == linksTables || field.kind == linksOwner) == ofTables }
		roots := rootsOf(fields, isWanted)
		if slices.ContainsFunc(roots, isChoice) {
			maps.DeleteFunc(fields, func(path string, field linkField) bool { return isWanted(field) && !isChoice(rootOf(path)) })
			roots = rootsOf(fields, isWanted)
		}
		if len(roots) > 1 && !ofTables {
			return roots
		}
	}
	return nil
}

// withinField reports whether a path is, or leads through, the prediction field. Without one, all do.
func (s *Selection) withinField(path string) bool {
	return s.field == "" || strings.HasPrefix(path+".", s.field+".")
}

// unnamedLinkFields is for a file without SQL whose records, or whose prediction fields, are themselves lists of names.
func (s *Selection) unnamedLinkFields(path string, columns []*column) (map[string]linkField, error) {
	fields := map[string]linkField{}
	if slices.ContainsFunc(columns, func(c *column) bool { return c.path == "link_scores" || c.copiesGolds() && c.path == s.field }) {
		return fields, nil
	}
	// A record that is an object by table has no place for a query.
	byTable := !slices.ContainsFunc(columns, func(c *column) bool { return c.copiesGolds() || c.path == "sql" || c.role == roleDecisive })
	for entry, err := range s.entries(path) {
		if err != nil {
			return nil, err
		}
		for _, cell := range entry.cells {
			root := rootOf(cell.path)
			isList := cell.inList || cell.text == keepAll || printedList().MatchString(cell.text)
			if !isList || cell.text == "" || fields[cell.path].kind != 0 || !s.withinField(cell.path) || slices.Contains(s.fieldNames, root) && root != "sql" {
				continue
			}
			names := strings.Split(cell.path, ".")
			switch named := linkFieldOf(names, false); {
			case named.kind != 0:
				fields[cell.path] = named
			case s.field != "":
				fields[cell.path] = linkFieldOf(names[strings.Count(s.field, ".")+1:], true)
			case qualifiedName().MatchString(cell.text) && roleOf(cell.path) == roleGold:
			case qualifiedName().MatchString(cell.text) && (!byTable || !strings.EqualFold(rootOf(cell.text), root)):
				fields[cell.path] = linkField{kind: linksColumns}
			case len(names) == 2 && roleOfName(root) >= roleAnswer && roleOfName(names[1]) < roleQuery && !samplesPath().MatchString(root):
				fields[cell.path] = linkFieldOf(names[1:], true)
			case byTable && len(names) == 1 && !samplesPath().MatchString(root) && roleOf(root) < roleAnswer:
				fields[cell.path] = linkField{linksColumns, root}
			}
		}
	}
	return fields, nil
}

var qualifiedName = pattern("^\\[?['\"`]?[\\pL_][\\pL\\pN_]*['\"`\\]]?\\.['\"`\\[\\pL_*]")

// keepAll is MAC-SQL's word for all of a table's columns.
const keepAll = "keep_all"

// linkLists collects what a record's link fields name.
func (r *answerReader) linkLists(entry *record) *dataset.LinkLists {
	lists := &dataset.LinkLists{Tables: []string{}}
	for _, field := range r.links {
		if field.kind == linksColumns || field.kind == linksMember {
			lists.Columns = []string{}
			break
		}
	}
	// Members wait for their owner where it comes after them, as with sorted keys.
	var waiting []string
	owner := ""
	ownerLeads := true
	for _, cell := range entry.cells {
		field := r.links[cell.path]
		if field.kind == 0 {
			continue
		}
		names := namesIn(cell, field)
		switch {
		case field.kind == linksTables:
			lists.Tables = append(lists.Tables, names...)
		case field.kind == linksOwner && len(names) > 0:
			owner = names[0]
			lists.Tables = append(lists.Tables, owner)
			lists.Columns = append(lists.Columns, qualify(owner, waiting)...)
			waiting = nil
		case field.kind == linksMember && (owner == "" || !ownerLeads):
			ownerLeads = false
			waiting = append(waiting, names...)
		case field.kind == linksMember:
			lists.Columns = append(lists.Columns, qualify(owner, names)...)
		default:
			if field.table != "" && (cell.inList || len(names) > 0) && !slices.Contains(lists.Tables, field.table) {
				lists.Tables = append(lists.Tables, field.table)
			}
			lists.Columns = append(lists.Columns, qualify(field.table, names)...)
		}
	}
	lists.Columns = append(lists.Columns, waiting...)
	return lists
}

func namesIn(c cell, field linkField) []string {
	var names []string
	c.text = strings.ReplaceAll(c.text, "\u00a0", " ")
	switch {
	case c.inList || field.kind == linksOwner:
		names = []string{c.text}
	case printedList().MatchString(c.text):
		names = convert(printedElement().FindAllString(c.text, -1), unquoteElement)
	case c.text == keepAll:
		names = []string{"*"}
	case field.table == "":
		names = listedName().FindAllString(c.text, -1)
		isBare := func(name string) bool { return !qualifiedName().MatchString(strings.TrimSpace(name)) }
		if qualified := slices.DeleteFunc(slices.Clone(names), isBare); len(qualified) > 0 && field.kind == linksColumns {
			// DIN-SQL lists the question's values after the columns.
			names = qualified
		}
	}
	names = convert(names, func(name string) string { return strings.Clone(strings.TrimSpace(name)) })
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func qualify(table string, columns []string) []string {
	return convert(columns, func(column string) string {
		if table == "" || strings.HasPrefix(strings.ToLower(column), strings.ToLower(table)+".") {
			return column
		}
		return table + "." + column
	})
}
