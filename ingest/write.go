package ingest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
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
