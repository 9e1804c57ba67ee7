package witness

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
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
	checks     []string
	// real holds the first real rows, with a blank for each cell that a witness cannot have.
	real [][]dataset.Value
}

type column struct {
	*dataset.Column
	definition string
	// formula is the AS clause of a generated column.
	formula string
	form    form
	// values are the distinct real ones. samples are a few, so that values repeat and groups form.
	values, samples []dataset.Value
	hasNulls, isKey bool
}

type reference struct {
	columns, parentColumns []int
	parent                 *dataset.Table
}

const (
	sampledRows      = 200
	samplesPerColumn = 5
	longestSample    = 1000 // bytes
	// Text that differs in each of at least uniqueRows rows, of the first comparedRows, is taken for a key.
	uniqueRows   = 8
	comparedRows = 10_000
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
		if err = g.readKeys(ctx, t, name); err == nil {
			err = g.readColumns(ctx, t)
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
	for _, row := range sample.Rows {
		for position, cell := range row {
			if value, ok := usable(cell); ok {
				row[position] = value
			} else {
				row[position] = blank{}
			}
		}
	}
	t.real = sample.Rows
	for position := range t.Columns {
		c := t.observe(position)
		t.columns = append(t.columns, c)
		if _, isText := c.form.(*words); !isText || c.isKey || len(c.values) < max(uniqueRows, len(t.real)) {
			continue
		}
		repeats, err := g.database.Query(ctx, fmt.Sprintf("SELECT count(v) - count(DISTINCT v) FROM (SELECT %s AS v%sLIMIT %d)", names[position], from, comparedRows), engine.Limits{})
		if err != nil {
			return err
		}
		if c.isKey = repeats.Rows[0][0] == int64(0); c.isKey {
			t.keys = append(t.keys, []int{position})
		}
	}
	t.readConstraints(t.definition)
	t.keep(func(int) bool { return true })
	t.dropUnusableRules(ctx)
	return ctx.Err()
}

// keep chooses the columns that a witness has.
func (t *table) keep(wanted func(position int) bool) {
	var definitions []string
	t.kept = nil
	for position, c := range t.columns {
		if wanted(position) {
			t.kept, definitions = append(t.kept, position), append(definitions, c.definition+c.formula)
		}
	}
	t.definition = "CREATE TABLE " + quote(t.Name) + " (" + strings.Join(append(definitions, t.checks...), ", ") + ")"
}

// usable returns a real cell as a witness holds it, unless a script could not spell it in a few lines.
func usable(cell dataset.Value) (dataset.Value, bool) {
	switch cell := cell.(type) {
	case []byte:
		return blob(cell[:min(len(cell), longestSample/10)]), true
	case string:
		return cell, len(cell) <= longestSample && utf8.ValidString(cell) && !strings.ContainsRune(cell, 0)
	case float64:
		return cell, !math.IsInf(cell, 0)
	}
	return cell, true
}

// observe learns a column from the real rows.
func (t *table) observe(position int) *column {
	c := &column{Column: &t.Columns[position]}
	c.definition = quote(c.Name) + " " + string(dataset.AffinityOf(c.Type))
	c.isKey = slices.ContainsFunc(t.keys, func(key []int) bool { return slices.Equal(key, []int{position}) })
	seen, filled := map[dataset.Value]bool{blank{}: true}, 0
	for _, row := range t.real {
		cell := row[position]
		if cell == nil {
			c.hasNulls = true
			continue
		}
		if cell != (blank{}) {
			filled++
		}
		if !seen[cell] {
			seen[cell] = true
			c.values = append(c.values, cell)
		}
	}
	c.form = formOf(c.Column, c.values, filled, c.isKey)
	c.samples = slices.Clone(c.values[:min(len(c.values), samplesPerColumn)])
	random := rand.New(rand.NewPCG(uint64(position), 0))
	for tries := 0; len(c.samples) < 3 && tries < 10; tries++ {
		if value := c.form.invent(random, 0); !slices.Contains(c.samples, value) {
			c.samples = append(c.samples, value)
		}
	}
	return c
}

// readKeys takes a partial index for a whole one, and an index of expressions for one of the columns that it names.
func (g *Generator) readKeys(ctx context.Context, t *table, name string) error {
	indexes, err := g.database.Query(ctx, `SELECT list.name, info.name, (SELECT sql FROM sqlite_master WHERE name = list.name)
		FROM pragma_index_list(`+name+`) AS list, pragma_index_info(list.name) AS info WHERE list."unique" ORDER BY list.seq, info.seqno`, engine.Limits{})
	if err != nil {
		return err
	}
	keys := [][]int{t.Positions(t.PrimaryKey)}
	for i, row := range indexes.Rows {
		if i == 0 || row[0] != indexes.Rows[i-1][0] {
			keys = append(keys, nil)
		}
		key := &keys[len(keys)-1]
		if columnName, ok := row[1].(string); ok {
			*key = append(*key, t.Positions([]string{columnName})...)
		} else {
			statement, _ := row[2].(string)
			_, expressions, _ := strings.Cut(statement, "(")
			*key = append(*key, t.namedIn(expressions)...)
		}
	}
	t.keys = slices.DeleteFunc(keys, func(key []int) bool { return len(key) == 0 })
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

// write adds the SQL that makes the table with these rows.
func (t *table) write(script *strings.Builder, rows [][]dataset.Value) {
	script.WriteString(t.definition + ";\n")
	stored := slices.DeleteFunc(slices.Clone(t.kept), func(position int) bool { return t.columns[position].formula != "" })
	writeRows(script, t.Name, rows, stored...)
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
			case blob:
				fmt.Fprintf(script, "x'%x'", string(cell))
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
