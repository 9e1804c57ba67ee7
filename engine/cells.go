package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"textsql/dataset"
)

const (
	// LongestCell is the most bytes of a text that TextCells reports. Nobody types a longer one into a question.
	LongestCell = 255
	// searchedRows bounds what is read of a view, which may have no end, and of a server's column.
	searchedRows = 100_000
)

// A cellVisitor is given a cell and the position of its column. The cell shares its memory with others.
type cellVisitor = func(column int, cell string)

type cellReader interface {
	textCells(ctx context.Context, table *dataset.Table, visit cellVisitor) (complete bool, err error)
}

// TextCells visits a table's text cells, repeats included, and reports whether those were
// all. It reads the whole of a SQLite table, but only the start of a view or of a server's table.
// A table that cannot be computed is no error, but one that takes too long gives ErrTimeout.
func TextCells(ctx context.Context, database Database, table *dataset.Table, visit func(column int, cell string)) (complete bool, err error) {
	source, ok := database.(cellReader)
	if !ok {
		return false, fmt.Errorf("cannot read the cells of a %T", database)
	}
	complete, err = source.textCells(ctx, table, func(column int, cell string) {
		if len(cell) <= LongestCell {
			visit(column, cell)
		}
	})
	if errors.Is(err, ErrUnavailable) || errors.Is(err, ErrTimeout) {
		return false, err
	}
	return complete && err == nil, ctx.Err()
}

func (d *sqliteDatabase) textCells(ctx context.Context, table *dataset.Table, visit cellVisitor) (bool, error) {
	cells := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		// Any column may hold text, whatever it declares.
		cells[i] = fmt.Sprintf("CASE WHEN typeof(t.%[1]s) = 'text' AND length(t.%[1]s) <= %[2]d THEN t.%[1]s END", QuoteName(dataset.SQLite, column.Name), LongestCell)
	}
	sql := "SELECT " + strings.Join(cells, ", ") + " FROM " + QuoteName(dataset.SQLite, table.Name) + " AS t"
	visitRow := func(row []dataset.Value) error {
		for column, cell := range row {
			if text, isText := cell.(string); isText {
				visit(column, text)
			}
		}
		return nil
	}
	if !table.View {
		return true, d.eachRow(ctx, sql, visitRow)
	}
	result, err := d.Query(ctx, fmt.Sprint(sql, " LIMIT ", searchedRows), Limits{})
	if err != nil {
		return false, err
	}
	for _, row := range result.Rows {
		_ = visitRow(row) // It never fails.
	}
	return len(result.Rows) < searchedRows, nil
}

func (d *serverDatabase) textCells(ctx context.Context, table *dataset.Table, visit cellVisitor) (bool, error) {
	complete := true
	for position := range table.Columns {
		column := &table.Columns[position]
		// A sampled cell tells whether a column is of text, whatever its type is called.
		if len(column.Examples) > 0 {
			if _, isText := column.Examples[0].(string); !isText {
				continue
			}
		}
		rows, err := d.firstRows(ctx, table, []*dataset.Column{column}, searchedRows)
		if errors.Is(err, ErrUnavailable) || errors.Is(err, ErrTimeout) || ctx.Err() != nil {
			return false, err
		}
		complete = complete && err == nil && len(rows) < searchedRows
		for _, row := range rows {
			if text, isText := row[0].(string); isText {
				visit(position, text)
			}
		}
	}
	return complete, nil
}

// FileVersion returns the path of a SQLite file, and a text that differs after any change
// of it. Both are empty for a database in memory, and for a server, which tells nobody of changes.
func FileVersion(database Database) (path, version string) {
	file, isFile := database.(*sqliteDatabase)
	if !isFile || file.path == "" {
		return "", ""
	}
	content, changed := versionOf(file.path)
	// SQLite sets the log's owner whenever it opens it, which counts as a change.
	log, _ := versionOf(file.path + "-wal")
	return file.path, content + changed + log
}

// versionOf describes a file by its header, where SQLite counts commits, its size and its time.
// It also gives the time of its last change, which no program can set back.
func versionOf(path string) (content, changed string) {
	var status unix.Stat_t
	file, err := os.Open(path)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	header, _ := io.ReadAll(io.LimitReader(file, 100))
	if unix.Stat(path, &status) != nil || status.Size == 0 {
		return "", ""
	}
	// A second change within one tick of the file system's clock would leave the time as it is.
	tick := 20 * time.Millisecond
	if status.Ctim.Nsec == 0 {
		tick = settleTime
	}
	time.Sleep(min(tick, tick-time.Since(time.Unix(status.Ctim.Unix()))))
	return fmt.Sprintf("%d %d %v %x;", status.Ino, status.Size, status.Mtim, header), fmt.Sprint(status.Ctim)
}
