package labels

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"textsql/internal/jsonlines"
	"textsql/internal/parallel"
)

// A Format is a kind of output file.
type Format string

// The formats.
const (
	Parquet   Format = "parquet"
	JSONLines Format = "jsonl"
	// Chat is JSON Lines of messages, which most fine-tuning tools read.
	Chat Format = "chat"
)

// FormatOf tells a file's format from its extension.
func FormatOf(path string) (Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".parquet":
		return Parquet, nil
	case ".jsonl":
		return JSONLines, nil
	default:
		return "", fmt.Errorf("%s must end in .parquet or .jsonl", path)
	}
}

// Work is cut by the rows' schema items, so that a wide schema takes no more memory than a usual one.
const (
	// A row counts as at least this many.
	leastItems = 128
	// A worker compresses a whole row group, so this sets the grain of the work too.
	itemsPerGroup = 1024 * leastItems
	// Rows are held uncompressed only this many at a time on each core.
	itemsPerStep = 64 * leastItems
)

// A pipeline turns inputs into the rows of a file on all cores. The file's bytes
// depend on the rows alone, which lets merged shards equal an unsharded run.
type pipeline[In any] struct {
	inputs iter.Seq2[In, error]
	row    func(context.Context, In) (Row, error)
	// items returns the number of items in an input's row.
	items func(In) int
	// written is told of each batch, in order, from one goroutine.
	written func(Summary)
}

func (p pipeline[In]) batches(inputs iter.Seq2[In, error], items int) iter.Seq2[[]In, error] {
	return parallel.WeighedBatches(inputs, items, func(input In) int { return max(p.items(input), leastItems) })
}

// A chunk is an encoded batch of rows.
type chunk struct {
	encoded bytes.Buffer
	summary Summary
}

// A shape says which columns a file has.
type shape struct {
	dialogue
	trainer Trainer
	tokens  bool
}

func (p pipeline[In]) write(ctx context.Context, out io.Writer, format Format, s shape) error {
	if s.trainer != "" {
		// These rows do not say how many items they have, and a merge must cut them as a whole run does.
		p.items = func(In) int { return 4 * leastItems }
	}
	switch {
	case format == Chat:
		return writeLines(ctx, p, out, s.chat)
	case s.trainer == TRL:
		return writeAs(ctx, format, p, out, s.trl)
	case s.trainer == Verl:
		return writeAs(ctx, format, p, out, s.verl)
	case s.tokens || format == JSONLines:
		return writeAs(ctx, format, p, out, func(row Row) Row { return row })
	default:
		return writeParquet(ctx, p, out, func(row Row) TextColumns { return row.TextColumns })
	}
}

func writeAs[In, Record any](ctx context.Context, format Format, p pipeline[In], out io.Writer, convert func(Row) Record) error {
	if format == Parquet {
		return writeParquet(ctx, p, out, convert)
	}
	return writeLines(ctx, p, out, convert)
}

// records makes the rows of a batch, counts them, and converts them for a file.
func records[In, Record any](ctx context.Context, p pipeline[In], batch []In, summary *Summary, convert func(Row) Record) ([]Record, error) {
	converted := make([]Record, len(batch))
	for i, input := range batch {
		row, err := p.row(ctx, input)
		if err != nil {
			return nil, err
		}
		summary.count(row)
		converted[i] = convert(row)
	}
	return converted, ctx.Err()
}

func writeLines[In, Record any](ctx context.Context, p pipeline[In], out io.Writer, convert func(Row) Record) error {
	encode := func(ctx context.Context, batch []In) (*chunk, error) {
		var result chunk
		lines, err := records(ctx, p, batch, &result.summary, convert)
		if err != nil {
			return nil, err
		}
		encoder := jsonlines.NewEncoder(&result.encoded)
		for i := range lines {
			if err := encoder.Encode(&lines[i]); err != nil {
				return nil, err
			}
		}
		return &result, nil
	}
	for result, err := range parallel.Map(ctx, 0, p.batches(p.inputs, itemsPerStep), encode) {
		if err != nil {
			return err
		}
		if _, err := result.encoded.WriteTo(out); err != nil {
			return err
		}
		p.written(result.summary)
	}
	return nil
}

// writeParquet has each worker write a one-group file in memory, whose
// compressed pages the library then copies as they are.
func writeParquet[In, Record any](ctx context.Context, p pipeline[In], out io.Writer, convert func(Row) Record) error {
	options := []parquet.WriterOption{
		parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}),
		// Neighbouring rows repeat a schema, which zstd finds best in plain pages.
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.DataPageStatistics(false),
	}
	for _, column := range parquet.SchemaOf(new(Record)).Columns() {
		if column[0] != "index" && column[0] != "db_id" { // Nobody filters by the bounds of the rest.
			options = append(options, parquet.SkipPageBounds(column...))
		}
	}
	encode := func(ctx context.Context, batch []In) (*chunk, error) {
		var result chunk
		writer := parquet.NewGenericWriter[Record](&result.encoded, options...)
		for step := range p.batches(parallel.Values(batch), itemsPerStep) {
			rows, err := records(ctx, p, step, &result.summary, convert)
			if err != nil {
				return nil, err
			}
			if _, err := writer.Write(rows); err != nil {
				return nil, err
			}
		}
		return &result, writer.Close()
	}
	writer := parquet.NewGenericWriter[Record](out, options...)
	for result, err := range parallel.Map(ctx, 0, p.batches(p.inputs, itemsPerGroup), encode) {
		if err != nil {
			return err
		}
		file, err := parquet.OpenFile(bytes.NewReader(result.encoded.Bytes()), int64(result.encoded.Len()))
		if err != nil {
			return err
		}
		for _, group := range file.RowGroups() {
			if _, err := writer.WriteRowGroup(group); err != nil {
				return err
			}
		}
		p.written(result.summary)
	}
	return writer.Close()
}
