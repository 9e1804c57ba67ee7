package labels

import (
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/sqlparse"
)

// A style is how one schema format is written.
type style struct {
	write func(*schemaWriter)
	// afterHeader and afterFooter end those elements, and a line end any other.
	afterHeader, afterFooter string
	// endsLastLine keeps the end of the last element too.
	endsLastLine bool
	// oneLine puts no line end between a table's columns.
	oneLine bool
}

var styles = map[SchemaFormat]style{
	JOLT:    {write: writeJOLT, afterFooter: "\n\n", endsLastLine: true}, // The first column shares the header's line.
	DDL:     {write: writeDDL, afterHeader: "\n", afterFooter: "\n\n"},
	OmniSQL: {write: writeOmniSQL, afterHeader: "\n", afterFooter: "\n\n"},
	MSchema: {write: writeMSchema, afterHeader: "\n", afterFooter: "\n"},
	Compact: {write: writeCompact, afterFooter: "\n", oneLine: true},
}

// writeJOLT follows JOLT-SQL's released data.
func writeJOLT(w *schemaWriter) {
	for _, table := range w.tables {
		w.add(Header, table, w.opening(table, w.spell))
		for i := range table.Columns {
			column := &table.Columns[i]
			declared := upperType(column.Type)
			// The affinity of no type, BLOB, would mislead: such columns hold anything.
			if w.dialect == dataset.SQLite && declared != "" {
				declared = string(dataset.AffinityOf(declared))
			}
			w.addColumn(table, i, "  "+joined(", ",
				joined(" ", w.spell(column.Name), declared),
				prefixed("Description: ", w.notes(column, declared)),
				prefixed("Example: ", w.pythonList(column))), "")
		}
		w.addPrimaryKey(table, "  ", w.spell)
		for _, key := range table.ForeignKeys {
			w.add(ForeignKey, table, "  "+foreignKey(key, "", w.spell))
		}
		w.add(Footer, table, ");")
	}
}

// writeDDL shows what Dialect-SQL's classes do, so that its baselines are compared on equal knowledge.
func writeDDL(w *schemaWriter) {
	const longest = 80
	w.commas = true
	for _, table := range w.tables {
		w.add(Header, table, w.opening(table, w.spell))
		for i := range table.Columns {
			column := &table.Columns[i]
			spoken, first := w.cells(column, 1)
			comment := joined("; ", w.notes(column, column.Type), prefixed("e.g. ", w.sqlList(spoken, first, longest)))
			w.addColumn(table, i, "  "+strings.TrimSpace(w.spell(column.Name)+" "+column.Type), prefixed(" -- ", comment))
		}
		w.addPrimaryKey(table, "  ", w.spell)
		for _, key := range table.ForeignKeys {
			w.add(ForeignKey, table, "  "+foreignKey(key, " ", w.spell))
		}
		w.add(Footer, table, ");")
	}
}

// writeOmniSQL follows the prompts on which OmniSQL was trained (Li et al. 2025).
func writeOmniSQL(w *schemaWriter) {
	w.commas = true
	spell := func(name string) string { return omniName(w.dialect, name) }
	for _, table := range w.tables {
		w.add(Header, table, w.opening(table, spell))
		for i := range table.Columns {
			column := &table.Columns[i]
			declared := column.Type
			if w.dialect == dataset.SQLite {
				declared = spiderType(declared)
			}
			comment := joined(", ", w.notes(column, declared), prefixed("example: ", w.pythonList(column)))
			w.addColumn(table, i, "    "+joined(" ", spell(column.Name), declared), prefixed(" -- ", comment))
		}
		w.addPrimaryKey(table, "    ", spell)
		position := func(key dataset.ForeignKey) []int { return table.Positions(key.Columns) }
		byColumn := func(a, b dataset.ForeignKey) int { return slices.Compare(position(a), position(b)) }
		for _, key := range slices.SortedStableFunc(slices.Values(table.ForeignKeys), byColumn) {
			name := strings.ToLower("fk_" + table.Name + "_" + strings.Join(key.Columns, "_"))
			w.add(ForeignKey, table, "    CONSTRAINT "+strings.ReplaceAll(name, " ", "_")+" "+foreignKey(key, " ", spell))
		}
		w.add(Footer, table, ");")
	}
}

// standardWords are reserved by the SQL standard, though the engines take them as names.
var standardWords = strings.Fields(`AVG BIT BOOLEAN COUNT DAY END FILTER GLOBAL HOLD HOUR LANGUAGE LOCAL MAX MIN MINUTE MODULE MONTH
	NEW NO OLD POSITION ROLE SUBSTRING SUM TIME TIMESTAMP UNKNOWN VALUE YEAR ZONE`)

func omniName(dialect dataset.Dialect, name string) string {
	if sqlparse.NameIn(name, dialect).Quote == 0 && !slices.Contains(standardWords, strings.ToUpper(name)) {
		return name
	}
	if dialect == dataset.SQLite {
		dialect = dataset.MySQL // SQLite reads back quotes too.
	}
	return engine.QuoteName(dialect, name)
}

// spiderType sorts a declared type into the five of Spider's tables file.
func spiderType(declared string) string {
	upper := strings.ToUpper(declared)
	switch affinity := dataset.AffinityOf(declared); {
	case affinity == dataset.Text || declared == "":
		return "text"
	case affinity == dataset.Blob:
		return "others"
	case strings.Contains(upper, "DATE") || strings.Contains(upper, "TIME") || upper == "YEAR":
		return "time"
	case strings.HasPrefix(upper, "BOOL"):
		return "boolean"
	}
	return "number"
}

// writeMSchema follows XiYan-SQL's M-Schema (Gao et al. 2024).
func writeMSchema(w *schemaWriter) {
	w.add(Heading, schemaTable{}, "【DB_ID】 "+ingest.DeclaredID(w.schema.ID)+"\n【Schema】")
	tables := slices.SortedStableFunc(slices.Values(w.tables), func(a, b schemaTable) int { return strings.Compare(a.FullName(), b.FullName()) })
	w.commas = true
	for _, table := range tables {
		kind := strings.ToLower(w.kind(table))
		if kind == "table" {
			kind = ""
		}
		w.add(Header, table, "# Table: "+joined(", ", table.FullName(), kind, w.description(table.Description))+"\n[")
		primary := table.Positions(table.PrimaryKey)
		for i := range table.Columns {
			column := &table.Columns[i]
			declared, key := reflectedType(w.dialect, column.Type), ""
			if slices.Contains(primary, i) {
				key = "Primary Key"
			}
			w.addColumn(table, i, "("+joined(", ", column.Name+":"+declared, w.notes(column, declared), key, prefixed("Examples: ", w.bareList(column)))+")", "")
		}
		w.add(Footer, table, "]")
	}
	w.commas = false
	if slices.ContainsFunc(tables, func(table schemaTable) bool { return len(table.ForeignKeys) > 0 }) {
		w.add(Heading, schemaTable{}, "【Foreign keys】")
	}
	for _, table := range tables {
		for _, key := range table.ForeignKeys {
			parent := dataset.Table{Schema: key.ParentSchema, Name: key.Parent}
			var pairs []string
			for i, column := range key.Columns {
				target := parent.FullName()
				if i < len(key.ParentColumns) {
					target += "." + key.ParentColumns[i]
				}
				pairs = append(pairs, table.FullName()+"."+column+"="+target)
			}
			w.add(ForeignKey, table, strings.Join(pairs, "\n"))
		}
	}
}

// reflectedType names a type as SQLAlchemy does, through which M-Schema's authors read a database. It has no length.
func reflectedType(dialect dataset.Dialect, declared string) string {
	name, rest, _ := strings.Cut(declared, "(")
	name = upperType(strings.TrimSpace(name) + rest[strings.LastIndex(rest, ")")+1:])
	known := []string{"BIGINT", "BOOLEAN", "CHAR", "DATE", "DATETIME", "DECIMAL", "DOUBLE", "FLOAT", "JSON", "NCHAR", "NVARCHAR", "SMALLINT", "TIME", "TIMESTAMP", "VARCHAR"}
	switch {
	case dialect != dataset.SQLite || slices.Contains(known, name):
		return name
	case name == "":
		return "NULL"
	case name == "BOOL":
		return "BOOLEAN"
	}
	return string(dataset.AffinityOf(name))
}

// upperType leaves alone a type with labels or a quoted name, whose case matters.
func upperType(declared string) string {
	if strings.ContainsAny(declared, `'"`) {
		return declared
	}
	return strings.ToUpper(declared)
}
