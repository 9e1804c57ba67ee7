package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/tidwall/gjson"
)

// MaxJSONDepth bounds the nesting of a JSON record.
const MaxJSONDepth = 1000

// A jsonValue is one record of a JSON file, and the line on which it starts.
type jsonValue struct {
	gjson.Result
	line int
}

// jsonValues streams the elements of a top-level array, or the values of a
// JSON Lines file.
func jsonValues(reader io.Reader) iter.Seq2[jsonValue, error] {
	return produce(func(emit func(jsonValue) bool) error {
		splitter := jsonSplitter{line: 1}
		scanner := bufio.NewScanner(reader)
		scanner.Buffer(make([]byte, 4*headBytes), MaxRecordBytes)
		scanner.Split(splitter.split)
		for scanner.Scan() {
			text := scanner.Text()
			if !gjson.Valid(text) {
				// The standard decoder is several times slower, but it says what is wrong.
				return atLine(splitter.start, fmt.Errorf("the record is not valid JSON: %w", json.Unmarshal(scanner.Bytes(), new(any))))
			}
			if !emit(jsonValue{gjson.Parse(text), splitter.start}) {
				return nil
			}
		}
		if err := scanner.Err(); err != nil {
			return atLine(splitter.line, err)
		}
		if splitter.inArray {
			return errors.New("the JSON array is not closed: the file is cut short")
		}
		return nil
	})
}

// A jsonSplitter cuts a stream into records. encoding/json can do that, but
// takes longer over Spider's indented parse trees than scoring a system does.
type jsonSplitter struct {
	line, start int
	inArray     bool
	record      []byte
}

func (s *jsonSplitter) split(data []byte, atEnd bool) (int, []byte, error) {
	for i, next := range data {
		switch {
		case next == '\n':
			s.line++
		case next == ' ' || next == '\t' || next == '\r' || next == ',':
		case next == '[' && !s.inArray:
			s.inArray = true
		case next == ']' && s.inArray:
			s.inArray = false
		case next == '{' || next == '"':
			length, err := s.copyRecord(data[i:])
			if length == 0 {
				if err == nil && atEnd {
					err = errors.New("the record is not closed: a quote or bracket is missing, or the file is cut short")
				}
				return i, nil, err
			}
			s.start = s.line
			s.line += bytes.Count(data[i:i+length], []byte("\n"))
			return i + length, s.record, nil
		default:
			return 0, nil, fmt.Errorf("expected a JSON object, found %q", data[i:min(i+20, len(data))])
		}
	}
	return len(data), nil, nil
}

// copyRecord copies the value that data starts with, less its indentation, and
// returns its length, or 0 if it does not end within data.
func (s *jsonSplitter) copyRecord(data []byte) (int, error) {
	const indent = "        "
	record, depth := s.record[:0], 0
	for i := 0; i < len(data); {
		next := data[i]
		switch next {
		case '"':
			length := stringLength(data[i:])
			if length == 0 {
				return 0, nil
			}
			record = append(record, data[i:i+length]...)
			i += length
		case '\n':
			record = append(record, next)
			for i++; i+len(indent) <= len(data) && string(data[i:i+len(indent)]) == indent; {
				i += len(indent)
			}
		case 'N':
			// Python writes NaN for the empty cells of a data frame.
			if bytes.HasPrefix(data[i:], []byte("NaN")) {
				record, i = append(record, "null"...), i+len("NaN")
				break
			}
			record, i = append(record, next), i+1
		case '{', '[':
			if depth++; depth > MaxJSONDepth {
				return 0, fmt.Errorf("the record is nested deeper than the limit of %d", MaxJSONDepth)
			}
			record, i = append(record, next), i+1
		case '}', ']':
			depth--
			fallthrough
		default:
			record, i = append(record, next), i+1
		}
		if depth == 0 {
			s.record = record
			return i, nil
		}
	}
	return 0, nil
}

// stringLength measures the JSON string that data starts with, or returns 0 if it is not closed.
func stringLength(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// record picks out the known fields. A bare string is a query.
func (v jsonValue) record() *record {
	result := &record{unit: "line", place: v.line}
	if !v.IsObject() {
		result.set(fieldSQL, 1, v.Str)
		return result
	}
	v.ForEach(func(key, value gjson.Result) bool {
		result.names = append(result.names, key.Str)
		switch f, rank := fieldNamed(key.Str); {
		case rank == 0:
		case value.Type == gjson.Null && result.has(f):
		case value.Type != gjson.JSON || f == fieldLinkScores:
			result.set(f, rank, value.String())
		case value.IsArray(): // An object, such as Spider's parsed "sql", is no text.
			var texts []string
			for _, element := range value.Array() {
				texts = append(texts, element.String())
			}
			result.setList(f, rank, texts)
		}
		return true
	})
	return result
}

func jsonRecords(reader io.Reader) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		for value, err := range jsonValues(reader) {
			if err != nil || !emit(value.record()) {
				return err
			}
		}
		return nil
	})
}
