package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
)

// A Kind is the type that a SQLite column takes on a server.
type Kind uint8

// The kinds. Text compares and sorts by code point, and tells case apart.
const (
	Text      Kind = iota // also numbers mixed with text
	Integer               // 64 bits; also booleans
	Float                 // 64 bits; also integers mixed with floats
	Date                  // declared as a date or time, and always YYYY-MM-DD
	Timestamp             // declared as a date or time, and always YYYY-MM-DD HH:MM:SS
	Blob                  // also text that is not UTF-8, or holds a NUL
)

func (k Kind) String() string {
	return [...]string{Text: "text", Integer: "integer", Float: "float", Date: "date", Timestamp: "timestamp", Blob: "blob"}[k]
}

// A TablePlan says what a migration makes of a SQLite table or view. It is the
// same for every engine. Names are as declared; see StoredName.
type TablePlan struct {
	Name    string
	Rows    int64
	Columns []ColumnPlan
	// PrimaryKey is empty if the declared key holds NULL, blobs, long text or mixed cells.
	PrimaryKey []string
}

// A ColumnPlan says what a migration makes of one column.
type ColumnPlan struct {
	Name string
	Kind Kind
	// Nulls is whether any cell is NULL.
	Nulls bool
	// Mixed is whether some cells become text or blobs that were not.
	Mixed bool
	// Accented is whether any cell has a letter outside ASCII that has another case.
	Accented bool
	// WholeFloats is whether any cell is a float without a fraction.
	WholeFloats bool
	// Reason says why Kind is not what the declared type suggests, if it is not.
	Reason string

	census
	notNull, indexed bool
}

// A census counts what a column holds.
type census struct {
	integers, floats, texts, blobs int64
	// Of the texts:
	dates, timestamps, unstorable, empty, spaced int64
	// Of the numbers, those that a float column cannot hold.
	huge, infinite int64
	// longest is the size in bytes of the longest text or blob.
	longest int
}

// A rowStreamer is a SQLite database, the only kind that can be migrated.
type rowStreamer interface {
	eachRow(ctx context.Context, sql string, visit rowVisitor) error
}

// PlanTable reads every row of one of a SQLite database's tables, and chooses
// for each column the kind that loses no value.
func PlanTable(ctx context.Context, database Database, table *dataset.Table) (*TablePlan, error) {
	plan := &TablePlan{Name: table.Name, Columns: make([]ColumnPlan, len(table.Columns))}
	temporal := make([]bool, len(table.Columns))
	for i, column := range table.Columns {
		plan.Columns[i] = ColumnPlan{Name: column.Name, notNull: column.NotNull}
		kind := DeclaredKind(column.Type)
		temporal[i] = kind == Date || kind == Timestamp
	}
	err := plan.eachSourceRow(ctx, database, func(row []dataset.Value) error {
		plan.Rows++
		for i, cell := range row {
			plan.Columns[i].count(cell, temporal[i])
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the table %s: %w", table.Name, err)
	}
	for i, column := range table.Columns {
		plan.Columns[i].choose(column.Type, plan.Rows)
	}
	if plan.canIndex(table.PrimaryKey) && !plan.any(table.PrimaryKey, func(column *ColumnPlan) bool { return column.Nulls || column.Mixed }) {
		plan.PrimaryKey = slices.Clone(table.PrimaryKey)
	}
	return plan, nil
}

// NOT INDEXED keeps the table's own order, on which ties in a query's result depend.
func (p *TablePlan) eachSourceRow(ctx context.Context, database Database, visit rowVisitor) error {
	source, ok := database.(rowStreamer)
	if !ok {
		return fmt.Errorf("only a SQLite database can be migrated, and this one is on %s", database.Dialect().Title())
	}
	// Unqualified, a name that the table lacks would be read as a string.
	columns := p.columnNames()
	for i, name := range columns {
		columns[i] = "t." + QuoteName(dataset.SQLite, name)
	}
	return source.eachRow(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+QuoteName(dataset.SQLite, p.Name)+" AS t NOT INDEXED", visit)
}

// HasAccents reports a letter outside ASCII that has another case. Servers fold such letters, and SQLite does not.
func HasAccents(text string) bool {
	return utf8.RuneCountInString(text) < len(text) &&
		strings.ContainsFunc(text, func(letter rune) bool { return letter > unicode.MaxASCII && unicode.SimpleFold(letter) != letter })
}

func (c *ColumnPlan) count(cell dataset.Value, temporal bool) {
	switch cell := cell.(type) {
	case int64:
		c.integers++
		c.huge += truth(cell > 1<<53 || cell < -1<<53)
	case float64:
		c.floats++
		c.WholeFloats = c.WholeFloats || cell == math.Trunc(cell)
		c.infinite += truth(math.IsInf(cell, 0))
	case []byte:
		c.blobs++
		c.longest = max(c.longest, len(cell))
		c.empty += truth(len(cell) == 0)
	case string:
		c.texts++
		c.Accented = c.Accented || HasAccents(cell)
		c.longest = max(c.longest, len(cell))
		c.unstorable += truth(!utf8.ValidString(cell) || strings.IndexByte(cell, 0) >= 0)
		c.empty += truth(cell == "")
		c.spaced += truth(strings.HasSuffix(cell, " "))
		if temporal {
			_, isDate := parseMoment(Date, cell)
			_, isTimestamp := parseMoment(Timestamp, cell)
			c.dates += truth(isDate)
			c.timestamps += truth(isTimestamp)
		}
	}
}

// parseMoment accepts only text that a server would give back unchanged. Oracle's
// calendar lacks some days of 1582, and MySQL's starts in the year 1000.
func parseMoment(kind Kind, text string) (time.Time, bool) {
	layout := time.DateOnly
	if kind == Timestamp {
		layout = time.DateTime
	}
	// Parse also takes an hour of one digit, after any number of spaces.
	if kind != Date && kind != Timestamp || len(text) != len(layout) || kind == Timestamp && (text[11] == ' ' || text[13] != ':') {
		return time.Time{}, false
	}
	moment, err := time.Parse(layout, text)
	return moment, err == nil && moment.Year() > 1582
}

// DeclaredKind is what a column of the declared type becomes when its cells give no reason for another kind.
func DeclaredKind(declared string) Kind {
	upper := strings.ToUpper(declared)
	switch affinity := dataset.AffinityOf(declared); {
	case affinity == dataset.Integer, strings.Contains(upper, "BOOL"), upper == "BIT", upper == "YEAR":
		return Integer
	case affinity == dataset.Text, upper == "":
		return Text
	case affinity == dataset.Blob:
		return Blob
	case strings.Contains(upper, "TIME"):
		return Timestamp
	case strings.Contains(upper, "DATE"):
		return Date
	default:
		return Float
	}
}

func (c *ColumnPlan) choose(declared string, rows int64) {
	numbers := c.integers + c.floats
	cells := numbers + c.texts + c.blobs
	expected := DeclaredKind(declared)
	switch {
	case cells == 0:
		c.Kind = expected
	case c.blobs > 0, c.unstorable > 0:
		c.Kind, c.Mixed = Blob, c.blobs < cells
	case c.integers == cells:
		c.Kind = Integer
	case numbers == cells && c.huge+c.infinite == 0:
		c.Kind = Float
	case c.dates == cells:
		c.Kind = Date
	case c.timestamps == cells:
		c.Kind = Timestamp
	default:
		c.Kind, c.Mixed = Text, numbers > 0
	}
	c.Nulls = cells < rows
	// A column that declares no type, or a vague one such as NUMERIC, promises little.
	vague := declared == "" || dataset.AffinityOf(declared) == dataset.Numeric && expected == Float && c.Kind == Integer
	if c.Mixed || c.Kind != expected && !vague {
		c.Reason = c.describe(expected)
	}
}

func (c *census) describe(expected Kind) string {
	var parts []string
	add := func(count int64, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, what))
		}
	}
	other := "text"
	if expected == Date || expected == Timestamp {
		other = "text in another form"
	}
	add(c.integers, "integer")
	add(c.floats-c.infinite, "float")
	add(c.infinite, "infinite")
	add(c.dates, "YYYY-MM-DD")
	add(c.timestamps, "YYYY-MM-DD HH:MM:SS")
	add(c.texts-c.dates-c.timestamps-c.unstorable, other)
	add(c.unstorable, "text with a NUL or invalid UTF-8")
	add(c.blobs, "blob")
	return "its cells are " + strings.Join(parts, ", ")
}

// convert gives a cell its column's kind.
func (c *ColumnPlan) convert(cell dataset.Value) dataset.Value {
	switch number, isInteger := cell.(int64); {
	case c.Kind == Float && isInteger:
		return float64(number)
	case !c.Mixed, cell == nil:
		return cell
	case c.Kind == Blob:
		return []byte(cellText(cell))
	default:
		return cellText(cell)
	}
}

// cellText writes a cell in full: unlike SQLite's own, a float's text keeps all its digits.
func cellText(cell dataset.Value) string {
	switch cell := cell.(type) {
	case int64:
		return strconv.FormatInt(cell, 10)
	case float64:
		if size := math.Abs(cell); size >= 1e15 || size != 0 && size < 1e-4 {
			return strings.TrimPrefix(strconv.FormatFloat(cell, 'e', -1, 64), "+")
		} else if cell == math.Trunc(cell) {
			return strconv.FormatFloat(cell, 'f', 1, 64)
		}
		return strconv.FormatFloat(cell, 'f', -1, 64)
	case []byte:
		return string(cell)
	default:
		return asText(cell)
	}
}

// maxKeyWidth is the most characters that every engine can index.
const maxKeyWidth = 420

// width is the length to declare for text, with room for any number's digits.
func (c *ColumnPlan) width() int { return max(c.longest, 64) }

func (p *TablePlan) column(name string) *ColumnPlan {
	names := p.columnNames()
	if found, ok := findName(names, name); ok {
		return &p.Columns[slices.Index(names, found)]
	}
	return nil
}

func (p *TablePlan) any(names []string, test func(*ColumnPlan) bool) bool {
	return slices.ContainsFunc(names, func(name string) bool { return test(p.column(name)) })
}

func (p *TablePlan) canIndex(names []string) bool {
	const mostColumns, fixedWidth = 16, 4
	width := 0
	for _, name := range names {
		switch column := p.column(name); {
		case column == nil, column.Kind == Blob:
			return false
		case column.Kind == Text:
			width += column.width()
		default:
			width += fixedWidth
		}
	}
	return len(names) > 0 && len(names) <= mostColumns && width <= maxKeyWidth
}

func (p *TablePlan) columnNames() []string {
	names := make([]string, len(p.Columns))
	for i, column := range p.Columns {
		names[i] = column.Name
	}
	return names
}

func (p *TablePlan) types(choose func(ColumnPlan) string) []string {
	types := make([]string, len(p.Columns))
	for i, column := range p.Columns {
		types[i] = choose(column)
	}
	return types
}
