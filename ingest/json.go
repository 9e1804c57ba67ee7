package ingest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/bits"

	"github.com/tidwall/gjson"
)

// MaxJSONDepth bounds the nesting of a JSON record.
const MaxJSONDepth = 1000

// A jsonValue is one record of a JSON file, and the line on which it starts.
type jsonValue struct {
	gjson.Result
	line int
}

// A containerFilter is given a quoted key, and the bracket that opens its value.
type containerFilter func(key string, bracket byte) bool

func everyContainer(string, byte) bool { return true }

var knownContainers = fieldMap(nil).keeps

// jsonValues streams the elements of a top-level array, or the values of a
// JSON Lines file. A record's arrays and objects come back as {} unless keep wants them.
func jsonValues(reader io.Reader, keep containerFilter) iter.Seq2[jsonValue, error] {
	return produce(func(emit func(jsonValue) bool) error {
		splitter := jsonSplitter{keep: keep, line: 1}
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
	keep        containerFilter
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
		case s.inArray && bytes.HasPrefix(data[i:], []byte("null")): // Python's None in a list of queries
			s.start = s.line
			return i + len("null"), []byte(`""`), nil
		case s.inArray && !atEnd && bytes.HasPrefix([]byte("null"), data[i:]):
			return i, nil, nil
		case next == '{' || next == '"' || next == '[' && s.keep("", next): // An inner list holds candidates.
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

// copyRecord copies the value that data starts with and returns its length, or
// 0 if it does not end within data.
func (s *jsonSplitter) copyRecord(data []byte) (int, error) {
	record, depth := s.record[:0], 0
	var key []byte
	for i := 0; i < len(data); {
		next, length := data[i], 1
		switch {
		case next == '"':
			length = stringLength(data[i:])
			key = data[i : i+length]
			record = append(record, key...)
		case next == 'N' && bytes.HasPrefix(data[i:], []byte("NaN")): // Python writes it for a data frame's empty cells.
			record, length = append(record, "null"...), len("NaN")
		case (next == '{' || next == '[') && depth == 1 && !s.keep(string(key), next):
			record, length = append(record, "{}"...), containerLength(data[i:])
		case next == '{' || next == '[':
			if depth++; depth > MaxJSONDepth {
				return 0, fmt.Errorf("the record is nested deeper than the limit of %d", MaxJSONDepth)
			}
			record = append(record, next)
		case next == '}' || next == ']':
			record, depth = append(record, next), depth-1
		default:
			record = append(record, next)
		}
		if length == 0 {
			break
		}
		if i += length; depth == 0 {
			s.record = record
			return i, nil
		}
	}
	return 0, nil
}

// containerLength measures the array or object that data starts with, or returns 0 if it is not closed.
func containerLength(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\n':
			i += indentLength(data[i+1:])
		case '"':
			length := stringLength(data[i:])
			if length == 0 {
				return 0
			}
			i += length - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// indentLength counts leading spaces eight at a time, as they are most of an indented file.
func indentLength(data []byte) int {
	const spaces = 0x2020202020202020
	length := 0
	for ; length+8 <= len(data); length += 8 {
		if others := binary.LittleEndian.Uint64(data[length:]) ^ spaces; others != 0 {
			return length + bits.TrailingZeros64(others)/8
		}
	}
	return length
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
func (v jsonValue) record() *record { return v.recordOf(nil) }

func (v jsonValue) recordOf(fields fieldMap) *record {
	result := &record{unit: "line", place: v.line}
	if !v.IsObject() {
		result.set(fieldSQL, 1, v.Str)
		return result
	}
	v.ForEach(func(key, value gjson.Result) bool {
		result.names = append(result.names, key.Str)
		result.setJSON(fields, key.Str, value)
		return true
	})
	return result
}

func (r *record) setJSON(fields fieldMap, path string, value gjson.Result) {
	switch f, rank := fields.named(path); {
	case value.IsObject() && fields.leadsInto(path):
		for key, inner := range value.ForEach {
			innerPath := path + "." + key.Str
			if fields.maps(innerPath) || fields.leadsInto(innerPath) {
				r.setJSON(fields, innerPath, inner)
			}
		}
	case rank == 0:
	case value.Type == gjson.Null && r.has(f):
	case value.Type != gjson.JSON:
		r.set(f, rank, value.String())
	case value.IsArray():
		var texts []string
		for _, element := range value.Array() {
			if f == fieldSchema && element.IsObject() { // A prompt may be a list of chat messages.
				element = element.Get("content")
			}
			texts = append(texts, element.String())
		}
		r.setList(f, rank, texts)
	}
}

func jsonRecords(text *textFile) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		for value, err := range jsonValues(text, text.fields.keeps) {
			if err != nil || !emit(value.recordOf(text.fields)) {
				return err
			}
		}
		return nil
	})
}
