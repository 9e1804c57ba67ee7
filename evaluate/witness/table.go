package witness

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"textsql/dataset"
	"textsql/engine"
	"textsql/sqlparse"
)

// A table is what a witness keeps of a real one.
type table struct {
	*dataset.Table
	definition string
	columns    []*column
	// kept holds the positions of the columns that a witness has.
	kept []int
	// keys hold the positions of each unique key.
	keys       [][]int
	references []reference
}

type column struct {
	*dataset.Column
	definition string
	samples    []dataset.Value
	hasNulls   bool
}

type reference struct {
	columns, parentColumns []int
	parent                 *dataset.Table
}

const (
	sampledRows      = 200
	samplesPerColumn = 5
	longestSample    = 200 // bytes
)

func quote(name string) string { return engine.QuoteName(dataset.SQLite, name) }

func (g *Generator) table(ctx context.Context, origin *dataset.Table) (*table, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if known := g.tables[origin]; known != nil {
		return known, nil
	}
	t := &table{Table: origin}
	name := sqlparse.QuoteString(origin.Name, dataset.SQLite)
	stored, err := g.database.Query(ctx, "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name = "+name, engine.Limits{})
	if err == nil && len(stored.Rows) > 0 {
		t.definition, _ = stored.Rows[0][0].(string)
	}
	if err == nil && !origin.View {
		if err = g.readColumns(ctx, t); err == nil {
			err = g.readKeys(ctx, t, name)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot sample the table %s: %w", origin.Name, err)
	}
	g.tables[origin] = t
	return t, nil
}

func (g *Generator) readColumns(ctx context.Context, t *table) error {
	var names []string
	for _, origin := range t.Columns {
		names = append(names, "t."+quote(origin.Name))
	}
	from := " FROM " + quote(t.Name) + " AS t "
	sample, err := g.database.Query(ctx, "SELECT "+strings.Join(names, ", ")+from+"LIMIT "+strconv.Itoa(sampledRows), engine.Limits{})
	if err != nil {
		return err
	}
	mayIgnoreCase := strings.Contains(strings.ToUpper(t.definition), "NOCASE")
	for position := range t.Columns {
		c := &column{Column: &t.Columns[position]}
		c.definition = quote(c.Name) + " " + string(dataset.AffinityOf(c.Type))
		if mayIgnoreCase {
			// No pragma gives a column's collation, but a set operation takes that of its first arm.
			probe, err := g.database.Query(ctx, "SELECT "+names[position]+from+"WHERE 0 UNION SELECT 'a' UNION SELECT 'A'", engine.Limits{})
			if err != nil {
				return err
			} else if len(probe.Rows) == 1 {
				c.definition += " COLLATE NOCASE"
			}
		}
		for _, row := range sample.Rows {
			c.observe(row[position])
		}
		for n := int64(1); len(c.samples) < 3; n++ {
			if value := c.invent(n); !slices.Contains(c.samples, value) {
				c.samples = append(c.samples, value)
			}
		}
		t.columns = append(t.columns, c)
	}
	t.keep(func(int) bool { return true })
	return nil
}

// keep chooses the columns that a witness has.
func (t *table) keep(wanted func(position int) bool) {
	var definitions []string
	t.kept = nil
	for position, c := range t.columns {
		if wanted(position) {
			t.kept, definitions = append(t.kept, position), append(definitions, c.definition)
		}
	}
	t.definition = "CREATE TABLE " + quote(t.Name) + " (" + strings.Join(definitions, ", ") + ")"
}

func (c *column) observe(cell dataset.Value) {
	switch cell := cell.(type) {
	case nil:
		c.hasNulls = true
		return
	case []byte:
		return
	case string:
		if len(cell) > longestSample || !utf8.ValidString(cell) || strings.ContainsRune(cell, 0) {
			return
		}
	case float64:
		if math.IsInf(cell, 0) {
			return
		}
	}
	if len(c.samples) < samplesPerColumn && !slices.Contains(c.samples, cell) {
		c.samples = append(c.samples, cell)
	}
}

// invent makes a value that looks like the column's own: a number, unless those are words.
func (c *column) invent(n int64) dataset.Value {
	holdsWords := dataset.AffinityOf(c.Type) == dataset.Text
	if len(c.samples) > 0 {
		_, isNumber := readNumber(fmt.Sprint(c.samples[0]))
		holdsWords = !isNumber
	}
	if holdsWords {
		return fmt.Sprintf("%s %d", c.Name, n)
	}
	return n
}

func (g *Generator) readKeys(ctx context.Context, t *table, name string) error {
	indexes, err := g.database.Query(ctx, `SELECT list.name, info.name FROM pragma_index_list(`+name+`) AS list,
		pragma_index_info(list.name) AS info WHERE list."unique" AND NOT list.partial ORDER BY list.seq, info.seqno`, engine.Limits{})
	if err != nil {
		return err
	}
	keys := [][]string{t.PrimaryKey}
	for i, row := range indexes.Rows {
		if i == 0 || row[0] != indexes.Rows[i-1][0] {
			keys = append(keys, nil)
		}
		columnName, _ := row[1].(string) // an expression has none
		keys[len(keys)-1] = append(keys[len(keys)-1], columnName)
	}
	for _, key := range keys {
		if found := t.Positions(key); found != nil {
			t.keys = append(t.keys, found)
		}
	}
	for _, key := range t.ForeignKeys {
		if parent := g.schema.Table(key.Parent); parent != nil && !parent.View {
			found := reference{t.Positions(key.Columns), parent.Positions(key.ParentColumns), parent}
			if found.columns != nil && len(found.columns) == len(found.parentColumns) {
				t.references = append(t.references, found)
			}
		}
	}
	return nil
}

func writeRows(script *strings.Builder, table string, rows [][]dataset.Value, positions ...int) {
	opening := "INSERT INTO " + quote(table) + " VALUES\n  ("
	for _, row := range rows {
		script.WriteString(opening)
		for i, position := range positions {
			if i > 0 {
				script.WriteString(", ")
			}
			switch cell := row[position].(type) {
			case string:
				script.WriteString(sqlparse.QuoteString(cell, dataset.SQLite))
			case nil:
				script.WriteString("NULL")
			default:
				fmt.Fprint(script, cell)
			}
		}
		opening = "),\n  ("
	}
	if len(rows) > 0 {
		script.WriteString(");\n")
	}
}

func readNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}
