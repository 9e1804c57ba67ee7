package ingest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/internal/atomicfile"
	"textsql/internal/jsonlines"
	"textsql/internal/parallel"
	"textsql/sqlparse"
)

// A PredictionFormat is a layout in which predictions can be written.
type PredictionFormat string

// The formats of WritePredictions.
const (
	// SpiderLines is one query a line, with a blank line between dialogues.
	SpiderLines PredictionFormat = "spider"
	// BIRDObject is a JSON object from position to query and db_id.
	BIRDObject PredictionFormat = "bird"
	// JSONLines has one dataset.Prediction a line.
	JSONLines PredictionFormat = "jsonl"
)

// ParsePredictionFormat reads a format's name.
func ParsePredictionFormat(name string) (PredictionFormat, error) {
	format := PredictionFormat(strings.ToLower(name))
	if format != SpiderLines && format != BIRDObject && format != JSONLines {
		return "", fmt.Errorf("unknown format %q: use spider, bird or jsonl", name)
	}
	return format, nil
}

// Set reads a format as ParsePredictionFormat does.
func (f *PredictionFormat) Set(name string) (err error) {
	*f, err = ParsePredictionFormat(name)
	return err
}

// ExportOptions say how and where Export writes.
type ExportOptions struct {
	// Format defaults to JSONLines.
	Format PredictionFormat `option:"format" help:"the <layout> to write: spider, bird or jsonl"`
	// Out is empty for the writer that Export is given.
	Out string `option:"out,operational" help:"the <file> to write (default: standard output)"`
}

// Export writes one system's predictions, from one file or from its shards, in
// another format. It returns their number. A file is written whole or not at all.
func (s *Source) Export(writer io.Writer, paths []string, options ExportOptions) (int, error) {
	if err := s.CheckOutput(options.Out, paths...); err != nil {
		return 0, err
	}
	selection, err := s.Load()
	if err != nil {
		return 0, err
	}
	system, err := MergePredictions(paths, selection)
	if err != nil {
		return 0, err
	}
	if slices.ContainsFunc(system.Predictions, func(p dataset.Prediction) bool { return p.ResultFile != "" && p.SQL == "" }) {
		return 0, fmt.Errorf("%s holds results, and only queries can be exported", listed(paths))
	}
	write := func(writer io.Writer) error {
		return WritePredictions(writer, cmp.Or(options.Format, JSONLines), selection, system, s.Dialect)
	}
	if options.Out == "" {
		return len(system.Predictions), write(writer)
	}
	return len(system.Predictions), atomicfile.Write(options.Out, write)
}

// noAnswer fills the place of a missing answer. A blank would start a new
// dialogue in Spider's scorer, and match any empty result in BIRD's; this fails
// in both, and ExtractSQL reads it back as no answer.
const noAnswer = "NO ANSWER"

// WritePredictions writes a system's answers to the selected examples, which are in the given dialect.
func WritePredictions(writer io.Writer, format PredictionFormat, selection *Selection, system dataset.System, dialect dataset.Dialect) error {
	if len(system.Predictions) != len(selection.Examples) {
		return fmt.Errorf("%s has %d predictions for %d examples", system.Name, len(system.Predictions), len(selection.Examples))
	}
	// A bufio.Writer keeps its first error for Flush.
	buffered := bufio.NewWriter(writer)
	switch format {
	case SpiderLines:
		for i, prediction := range system.Predictions {
			if i > 0 && selection.Examples[i].Turn == 1 {
				fmt.Fprintln(buffered)
			}
			line, err := sqlparse.OneLine(prediction.SQL, dialect)
			if err != nil {
				return fmt.Errorf("the prediction at index %d does not fit on one line: %w", prediction.Index, err)
			}
			fmt.Fprintln(buffered, cmp.Or(line, noAnswer))
		}
	case BIRDObject:
		// The official scorer pairs by position, so a map's sorted keys ("0", "1", "10") would misalign it.
		fmt.Fprint(buffered, "{")
		for i, prediction := range system.Predictions {
			if i > 0 {
				fmt.Fprint(buffered, ",")
			}
			value := cmp.Or(strings.TrimSpace(prediction.SQL), noAnswer) + birdSeparator + selection.Examples[i].DatabaseID
			fmt.Fprintf(buffered, "\n    \"%d\": %s", selection.Examples[i].Index, gjson.AppendJSONString(nil, value))
		}
		fmt.Fprint(buffered, "\n}\n")
	case JSONLines:
		return jsonlines.Write(writer, parallel.Values(system.Predictions))
	default:
		return fmt.Errorf("unknown format %q", format)
	}
	return buffered.Flush()
}
