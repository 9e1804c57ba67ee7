package labels

import (
	"bytes"
	"context"
	"testing"

	"github.com/parquet-go/parquet-go"

	"textsql/internal/parallel"
)

func TestWideRowsMakeSmallerGroups(t *testing.T) {
	for items, want := range map[int]int{10: 1, itemsPerGroup / 10: 3} {
		var out bytes.Buffer
		err := pipeline[Row]{
			inputs:  parallel.Values(make([]Row, 30)),
			row:     func(_ context.Context, row Row) (Row, error) { return row, nil },
			items:   func(Row) int { return items },
			written: func(Summary) {},
		}.write(t.Context(), &out, Parquet, shape{})
		if err != nil {
			t.Fatal(err)
		}
		file, err := parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if err != nil {
			t.Fatal(err)
		}
		if len(file.RowGroups()) != want || file.NumRows() != 30 {
			t.Errorf("%d items: %d rows in %d groups, want 30 in %d", items, file.NumRows(), len(file.RowGroups()), want)
		}
	}
}
