package evaluate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/engine"
)

// Spider 2.0's scorer reads every result from CSV with pandas, and sorts each column by how
// Python prints its cells. So its verdicts depend on pandas' types, which this file reproduces.

// A frame is a result whose cells are nil, bool, int64, *big.Int, float64 or string.
type frame struct {
	*engine.Result
	kinds []columnKind
}

type columnKind int

const (
	integers columnKind = iota
	unsignedIntegers
	floats64
	objects
)

var (
	missingTexts = []string{
		"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null",
	}
	floatText = regexp.MustCompile(`^(\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*|(?i)[+-]?inf(inity)?)$`)
)

// newFrame gives each column the first type that all of its cells have.
func newFrame(header []string, texts [][]string) *frame {
	f := &frame{Result: &engine.Result{Columns: header, Rows: make([]row, len(texts))}}
	for i := range f.Rows {
		f.Rows[i] = make(row, len(header))
	}
	for column := range header {
		f.kinds = append(f.kinds, f.fillColumn(column, texts))
	}
	return f
}

func (f *frame) fillColumn(column int, texts [][]string) columnKind {
	// fill reports whether every cell that is not missing can be parsed.
	gaps := false
	fill := func(parse func(string) (dataset.Value, bool)) bool {
		for i, cells := range texts {
			f.Rows[i][column] = nil
			if slices.Contains(missingTexts, cells[column]) {
				gaps = true
				continue
			}
			value, fits := parse(cells[column])
			if !fits {
				return false
			}
			f.Rows[i][column] = value
		}
		return true
	}
	var sizes integerSizes
	whole := fill(sizes.parse)
	switch {
	case whole && sizes.huge:
		return objects
	case whole && sizes.unsigned && (gaps || sizes.negative):
		// No type of numbers holds these, and pandas then keeps even the missing cells as text.
		for i, cells := range texts {
			f.Rows[i][column] = cells[column]
		}
		return objects
	case whole && sizes.unsigned:
		return unsignedIntegers
	case whole && !gaps:
		return integers
	case !sizes.huge && fill(parseFloat):
		return floats64
	case !fill(parseBool):
		fill(func(text string) (dataset.Value, bool) { return text, true })
	}
	return objects
}

// integerSizes tells what integers have been seen: unsigned ones need all 64 bits, and huge ones more.
type integerSizes struct{ negative, unsigned, huge bool }

func (s *integerSizes) parse(text string) (dataset.Value, bool) {
	text = strings.Trim(text, " \t\n\v\f\r")
	small, err := strconv.ParseInt(text, 10, 64)
	if !errors.Is(err, strconv.ErrRange) {
		s.negative = s.negative || strings.HasPrefix(text, "-")
		return small, err == nil
	}
	// Python refuses longer integers, which are slow to read.
	const mostDigits = 4300
	if len(text) > mostDigits {
		return nil, false
	}
	large, isInteger := new(big.Int).SetString(text, 10)
	s.unsigned = s.unsigned || isInteger && large.IsUint64()
	s.huge = s.huge || isInteger && !large.IsUint64()
	return large, isInteger
}

func parseFloat(text string) (dataset.Value, bool) {
	if !floatText.MatchString(text) {
		return nil, false
	}
	// Past the range of floats, a number is infinite.
	number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, true
}

func parseBool(text string) (dataset.Value, bool) {
	truth := strings.EqualFold(text, "true")
	return truth, truth || strings.EqualFold(text, "false")
}

// frameOf types a query's result as if it had been written to CSV and read again.
func frameOf(result *engine.Result) *frame {
	texts := make([][]string, len(result.Rows))
	for i, cells := range result.Rows {
		for _, cell := range cells {
			texts[i] = append(texts[i], pythonText(cell))
		}
	}
	return newFrame(result.Columns, texts)
}

// pythonText is Python's str of a cell, but empty for NULL.
func pythonText(cell dataset.Value) string {
	switch cell := cell.(type) {
	case nil:
		return ""
	case string:
		return cell
	case bool:
		if cell {
			return "True"
		}
		return "False"
	case []byte:
		return pythonBytes(cell)
	case float64:
		if math.IsInf(cell, 0) {
			return strings.TrimPrefix(strings.ToLower(fmt.Sprint(cell)), "+")
		} else if size := math.Abs(cell); size != 0 && (size < 1e-4 || size >= 1e16) {
			return strconv.FormatFloat(cell, 'e', -1, 64)
		} else if cell == math.Trunc(cell) {
			return strconv.FormatFloat(cell, 'f', 1, 64)
		}
		return strconv.FormatFloat(cell, 'f', -1, 64)
	}
	return fmt.Sprint(cell)
}

func pythonBytes(blob []byte) string {
	quote := byte('\'')
	if slices.Contains(blob, '\'') && !slices.Contains(blob, '"') {
		quote = '"'
	}
	text := []byte{'b', quote}
	for _, next := range blob {
		switch control := strings.IndexByte("\t\n\r", next); {
		case next == quote || next == '\\':
			text = append(text, '\\', next)
		case control >= 0:
			text = append(text, '\\', "tnr"[control])
		case next < ' ' || next > '~':
			text = fmt.Appendf(text, `\x%02x`, next)
		default:
			text = append(text, next)
		}
	}
	return string(append(text, quote))
}

// A vectorCell is a cell as the scorer compares it. An empty one is the number 0.
type vectorCell struct {
	text     string
	number   float64
	isNumber bool
}

// vectors returns the columns at some positions, or all of them. Unless ordered, each is sorted on its own.
func (f *frame) vectors(positions []int, ordered bool) [][]vectorCell {
	if len(positions) == 0 {
		positions = window(len(f.Columns), len(f.Columns), 0)
	}
	// Turning a frame on its side makes floats of all its cells, if they are numbers of several types.
	kinds := map[columnKind]bool{}
	for _, position := range positions {
		kinds[f.kinds[position]] = true
	}
	allFloats := len(kinds) > 1 && !kinds[objects]
	vectors := make([][]vectorCell, len(positions))
	for i, position := range positions {
		vector := make([]vectorCell, len(f.Rows))
		for at, cells := range f.Rows {
			vector[at] = newVectorCell(cells[position], allFloats)
		}
		if !ordered {
			slices.SortFunc(vector, func(a, b vectorCell) int {
				return cmp.Or(cmp.Compare(a.text, b.text), cmp.Compare(fraction(a.isNumber), fraction(b.isNumber)))
			})
		}
		vectors[i] = vector
	}
	return vectors
}

func newVectorCell(cell dataset.Value, allFloats bool) vectorCell {
	var number float64
	switch value := cell.(type) {
	case nil:
		return vectorCell{"0", 0, true}
	case string:
		return vectorCell{text: value}
	case bool:
		number = fraction(value)
	case float64:
		number = value
	case int64:
		number = float64(value)
	case *big.Int:
		number, _ = value.Float64()
	}
	if allFloats {
		cell = number
	}
	return vectorCell{pythonText(cell), number, true}
}

// The tolerances of the scorer's math.isclose.
const (
	spider2Absolute = 0.01
	spider2Relative = 1e-9
)

func (a vectorCell) equals(b vectorCell) bool {
	if !a.isNumber || !b.isNumber {
		return a == b
	}
	distance := math.Abs(a.number - b.number)
	return a.number == b.number ||
		!math.IsInf(distance, 0) && distance <= max(spider2Absolute, spider2Relative*max(math.Abs(a.number), math.Abs(b.number)))
}
