package labels

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/options"
	"textsql/internal/provenance"
)

// Merge joins the files of all of a run's shards, given in any order, into the
// file that an unsharded run writes. It returns the number of rows.
func Merge(ctx context.Context, out string, shards []string) (rows int, err error) {
	format, err := FormatOf(out)
	if err != nil {
		return 0, err
	}
	if err := atomicfile.CheckNotInput(out, shards...); err != nil {
		return 0, err
	}
	for _, shard := range shards {
		if own, _ := FormatOf(shard); own != format {
			return 0, fmt.Errorf("%s is not a .%s file, as the output is", shard, format)
		}
	}
	record, err := joinRecords(shards)
	if err != nil {
		return 0, err
	}
	columns := shape{dialogue{system: record.Options["system"]}, Trainer(record.Options["trainer"]), record.Options["tokenizer"] != ""}
	read, indexField := parquetReader(func(row Row) Row { return row }), "index"
	switch columns.trainer {
	case TRL:
		read = parquetReader(trlRow.row)
	case Verl:
		read, indexField = parquetReader(verlRow.row), "extra_info.index"
	}
	err = provenance.WriteFile(out, func(writer io.Writer) (dataset.Provenance, error) {
		if format == Parquet {
			return record, pipeline[Row]{
				inputs:  interleave(shards, read, func(row Row) int { return row.Index }),
				row:     func(_ context.Context, row Row) (Row, error) { return row, nil },
				items:   func(row Row) int { return len(row.Items) },
				written: func(batch Summary) { rows += batch.Examples },
			}.write(ctx, writer, Parquet, columns)
		}
		for line, err := range interleave(shards, readLines, func(line string) int { return int(gjson.Get(line, indexField).Int()) }) {
			if err = errors.Join(err, ctx.Err()); err != nil {
				return record, err
			}
			if _, err := io.WriteString(writer, line); err != nil {
				return record, err
			}
			rows++
		}
		return record, nil
	})
	return rows, err
}

// joinRecords checks that the files are each shard of one run, once.
func joinRecords(shards []string) (dataset.Provenance, error) {
	var joined dataset.Provenance
	paths, total := map[int]string{}, 0
	for i, path := range shards {
		record, err := provenance.ReadBeside(path)
		if err != nil {
			return joined, err
		}
		shard, err := ingest.ParseShard(record.Options["shard"])
		if err != nil {
			return joined, fmt.Errorf("%s was not written with --shard", path)
		}
		delete(record.Options, "shard")
		if i == 0 {
			joined, total = record, shard.Count
		}
		switch difference := differenceOf(record, joined); {
		case shard.Count != total:
			return joined, fmt.Errorf("%s is one of %d shards, but %s is one of %d", path, shard.Count, shards[0], total)
		case difference != "":
			return joined, fmt.Errorf("%s and %s are from different runs: %s", path, shards[0], difference)
		case paths[shard.Index] != "":
			return joined, fmt.Errorf("shard %s is given twice: %s and %s", shard, paths[shard.Index], path)
		}
		paths[shard.Index] = path
		joined.Inputs = append(joined.Inputs, record.Inputs...)
	}
	for index := range total {
		if paths[index] == "" {
			return joined, fmt.Errorf("shard %d/%d is missing", index, total)
		}
	}
	slices.SortFunc(joined.Inputs, func(a, b dataset.Input) int { return strings.Compare(a.Path, b.Path) })
	joined.Inputs = slices.Compact(joined.Inputs)
	return joined, nil
}

// differenceOf names what tells the runs of two shards apart, or returns "".
func differenceOf(one, other dataset.Provenance) string {
	inOptions := options.Difference(one.Options, other.Options, &FileOptions{}, &ingest.Options{})
	// The data set's name is recorded among the options, but nothing declares it.
	one.Options = map[string]string{"dataset": one.Options["dataset"]}
	other.Options = map[string]string{"dataset": other.Options["dataset"]}
	return cmp.Or(inOptions, provenance.Difference(one, other))
}

// interleave merges files that are each in the order of their rows' indexes.
func interleave[T any](paths []string, read func(*os.File) iter.Seq2[T, error], index func(T) int) iter.Seq2[T, error] {
	type head struct {
		path  string
		next  func() (T, error, bool)
		row   T
		index int
	}
	return func(yield func(T, error) bool) {
		var heads []head // by index
		advance := func(h head) bool {
			row, err, more := h.next()
			if err != nil {
				yield(row, fmt.Errorf("cannot read %s: %w", h.path, err))
			} else if more {
				h.row, h.index = row, index(row)
				at, _ := slices.BinarySearchFunc(heads, h, func(a, b head) int { return a.index - b.index })
				heads = slices.Insert(heads, at, h)
			}
			return err == nil
		}
		for _, path := range paths {
			file, err := os.Open(path)
			if err != nil {
				yield(*new(T), err)
				return
			}
			defer file.Close()
			next, stop := iter.Pull2(read(file))
			defer stop()
			if !advance(head{path: path, next: next}) {
				return
			}
		}
		for len(heads) > 0 {
			first := heads[0]
			heads = slices.Delete(heads, 0, 1)
			if !yield(first.row, nil) || !advance(first) {
				return
			}
		}
	}
}

func readLines(file *os.File) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for reader := bufio.NewReader(file); ; {
			line, err := reader.ReadString('\n')
			if errors.Is(err, io.EOF) {
				if line == "" {
					return
				}
				err = io.ErrUnexpectedEOF
			}
			if !yield(line, err) || err != nil {
				return
			}
		}
	}
}

func parquetReader[Record any](convert func(Record) Row) func(*os.File) iter.Seq2[Row, error] {
	return func(file *os.File) iter.Seq2[Row, error] { return readParquet(file, convert) }
}

func readParquet[Record any](file *os.File, convert func(Record) Row) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		size, err := file.Seek(0, io.SeekEnd)
		var opened *parquet.File
		if err == nil {
			opened, err = parquet.OpenFile(file, size)
		}
		if err != nil {
			yield(Row{}, err)
			return
		}
		reader := parquet.NewGenericReader[Record](opened)
		defer reader.Close()
		for range opened.NumRows() {
			var row [1]Record // Fresh each time, since the reader reuses a row's slices.
			count, err := reader.Read(row[:])
			if count == 0 || err != nil && !errors.Is(err, io.EOF) {
				yield(Row{}, cmp.Or(err, io.ErrUnexpectedEOF))
				return
			}
			if !yield(convert(row[0]), nil) {
				return
			}
		}
	}
}
