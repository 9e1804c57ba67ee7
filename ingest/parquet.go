package ingest

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A parquetColumn is what one leaf column means; rank 0 marks one to skip.
type parquetColumn struct {
	field field
	rank  int8
	list  bool
	// path is that of its cells.
	path string
}

// parquetRecords reads a file of any schema by the names of its columns, and on request keeps every cell.
func parquetRecords(text *textFile, withCells bool) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		info, err := text.file.Stat()
		if err != nil {
			return err
		}
		var reader parquet.Rows
		var names []string
		var columns []parquetColumn
		err = catchDamage(func() error {
			table, err := parquet.OpenFile(text.file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
			if err == nil {
				names, columns = parquetColumns(table.Schema(), text.fields)
				reader = parquet.NewReader(table)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("not a whole Parquet file: %w", err)
		}
		defer reader.Close()
		rows := make([]parquet.Row, 256)
		for number := 1; ; {
			var records []*record
			err := catchDamage(func() error {
				count, err := reader.ReadRows(rows)
				for _, row := range rows[:count] {
					result := &record{unit: "row", place: number, names: names}
					fillFromParquet(result, row, columns)
					if withCells {
						result.cells = parquetCells(row, columns)
					}
					records, number = append(records, result), number+1
				}
				return err
			})
			for _, result := range records {
				if !emit(result) {
					return nil
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
		}
	})
}

// catchDamage makes an error of the panic with which parquet-go meets some wrong lengths and types.
func catchDamage(read func() error) (err error) {
	defer func() {
		if caught := recover(); caught != nil {
			err = fmt.Errorf("the file is damaged: %v", caught)
		}
	}()
	return read()
}

func parquetColumns(schema *parquet.Schema, fields fieldMap) (names []string, columns []parquetColumn) {
	for _, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		column := parquetColumn{list: leaf.MaxRepetitionLevel > 0}
		column.path = strings.NewReplacer(".list.element", "", ".list.item", "").Replace(strings.Join(path, "."))
		switch f, rank := fields.named(path[0]); {
		case fields.maps(column.path):
			column.field, column.rank = fields.named(column.path)
		// Anything deeper is a structure, such as Spider's parsed "sql". A prompt may be a list of chat messages.
		case len(path) == 1, len(path) == 3 && path[1] == "list", f == fieldSchema && column.path == path[0]+".content":
			column.field, column.rank = f, rank
		}
		names, columns = append(names, path[0]), append(columns, column)
	}
	return slices.Compact(names), columns
}

func fillFromParquet(result *record, row parquet.Row, columns []parquetColumn) {
	for index, values := range row.Range {
		switch column := columns[index]; {
		case column.rank == 0:
		case column.list:
			var texts []string
			for _, value := range values {
				if !value.IsNull() {
					texts = append(texts, parquetText(value))
				}
			}
			result.setList(column.field, column.rank, texts)
		default:
			result.set(column.field, column.rank, parquetText(values[0]))
		}
	}
}

func parquetCells(row parquet.Row, columns []parquetColumn) (cells []cell) {
	for index, values := range row.Range {
		column := columns[index]
		chat, isContent := strings.CutSuffix(column.path, ".content")
		if isContent && column.list && slices.ContainsFunc(columns, func(c parquetColumn) bool { return c.path == chat+".role" }) && !strings.HasSuffix(chat, ".message") {
			// Earlier turns are the prompt.
			column.path, values = chat+".assistant.content", values[len(values)-1:]
		}
		for _, value := range values {
			cells = append(cells, cell{column.path, parquetText(value), column.list})
		}
	}
	return cells
}

func parquetText(value parquet.Value) string {
	switch {
	case value.IsNull():
		return ""
	case value.Kind() == parquet.Double: // pandas stores whole numbers so once a column has a gap
		return strconv.FormatFloat(value.Double(), 'f', -1, 64)
	default:
		return value.String()
	}
}
