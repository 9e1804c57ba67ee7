package ingest

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A cell is one value of a record, under the dotted path that leads to it. The
// elements of a list share a path.
type cell struct {
	path, text string
	inList     bool
}

// keyPath is the path of a record's key in an object, or of its file's name in a folder.
const keyPath = "(key)"

// entries yields the records of a prediction file or folder with all their cells.
func (s *Selection) entries(path string) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		if isFolder(path) {
			return folderEntries(path, emit)
		}
		text, err := openText(path)
		if err != nil {
			return err
		}
		defer text.Close()
		var records iter.Seq2[*record, error]
		switch text.format(s.predictionHeader()) {
		case formatJSON:
			return s.jsonEntries(text, emit)
		case formatParquet:
			records = parquetRecords(text, true)
		default:
			records = csvRecords(text, "the predictions, such as sql (--prediction-field names another column)", stopAtMisshapenRow, s.predictionHeader())
		}
		for record, err := range records {
			if err != nil || !emit(record) {
				return err
			}
		}
		return nil
	})
}

// predictionHeader knows a header by a name for an answer, or by one for the example among several names.
func (s *Selection) predictionHeader() headerTest {
	return func(h *header) bool {
		if slices.ContainsFunc(h.names, func(name string) bool { return name != s.field && !columnName.MatchString(name) }) && !h.has(fieldSQL) && !h.has(fieldPrediction) {
			return false
		}
		return slices.ContainsFunc(h.names, func(name string) bool {
			role := roleOf(name)
			return s.field != "" && name == s.field || role >= roleQuery && !strings.Contains(name, " ") ||
				columnsName().MatchString(name) || linksName().MatchString(name) ||
				len(h.names) > 1 && (role == roleID || role == roleIndex)
		}) || h.has(fieldSQL) || h.has(fieldPrediction)
	}
}

func folderEntries(folder string, emit func(*record) bool) error {
	files, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	count := 0
	for _, file := range files {
		name := file.Name()
		if !strings.EqualFold(filepath.Ext(name), ".sql") || name[0] == '.' {
			continue
		}
		text, err := openText(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		query, err := io.ReadAll(io.LimitReader(text, MaxRecordBytes+1))
		if err := errors.Join(err, text.Close()); err != nil {
			return err
		} else if len(query) > MaxRecordBytes {
			return inFile(name, errRecordTooLong)
		}
		count++
		if !emit(&record{unit: "file", place: count, cells: []cell{{path: keyPath, text: stem(name)}, {path: "sql", text: string(query)}}}) {
			return nil
		}
	}
	if count == 0 {
		return errors.New("the folder holds no ID.sql file")
	}
	return nil
}

func (s *Selection) jsonEntries(text *textFile, emit func(*record) bool) error {
	inArray := strings.HasPrefix(strings.TrimSpace(string(text.head())), "[")
	// A value waits for the next, which tells whether it is alone in its file.
	var waiting jsonValue
	count := 0
	for value, err := range jsonValues(s.enclosingLists(text), everyContainer) {
		if err != nil || count > 0 && !s.emitValue(waiting, false, emit) {
			return err
		}
		waiting = value
		count++
	}
	if count > 0 {
		s.emitValue(waiting, count == 1 && !inArray, emit)
	}
	return nil
}

func (s *Selection) emitValue(value jsonValue, alone bool, emit func(*record) bool) bool {
	var rows iter.Seq2[string, gjson.Result]
	if value.IsObject() {
		rows = s.rowsWithin(value.Result, alone)
	}
	if rows == nil {
		return alone && value.Raw == "{}" || emit(s.jsonEntry("line", value.line, "", value.Result))
	}
	count := 0
	for key, row := range rows {
		if count++; !emit(s.jsonEntry("entry", count, key, row)) {
			return false
		}
	}
	return true
}

// rowsWithin yields the keys and records of an object that holds many, and is nil for an object that is one record.
// Only an object that is alone in its file may be a table, in one of the orients of pandas, or wrap a list of records.
func (s *Selection) rowsWithin(object gjson.Result, alone bool) iter.Seq2[string, gjson.Result] {
	var names []string
	var values, lists []gjson.Result
	numbered, named, flat, identified := true, false, false, false
	for key, value := range object.ForEach {
		_, isNumber := wholeNumber(key.Str)
		if numbered = numbered && isNumber; !numbered && !alone {
			return nil
		}
		names, values = append(names, key.Str), append(values, value)
		role := roleOf(key.Str)
		// A key such as "query_12" is an id, whatever its word.
		isName := role != roleUnknown && !strings.ContainsAny(key.Str, "0123456789 ") || key.Str == s.field
		named = named || isName || value.IsArray() && value.Get("0").IsObject()
		flat = flat || value.Type != gjson.JSON
		identified = identified || isName && value.Type != gjson.JSON && (role >= roleID || key.Str == s.field)
		if value.IsArray() && (value.Get("0").IsObject() && !value.Get("0.role").Exists() || strings.EqualFold(key.Str, "predictions")) {
			lists = append(lists, value)
		}
	}
	keyed := func(keys []string, rows []gjson.Result) iter.Seq2[string, gjson.Result] {
		return func(yield func(string, gjson.Result) bool) {
			for i, row := range rows {
				key := ""
				if i < len(keys) {
					key = keys[i]
				}
				if !yield(key, row) {
					return
				}
			}
		}
	}
	switch {
	case len(names) == 0 || identified:
		return nil
	case numbered:
		return keyed(names, values)
	case object.Get("columns").IsArray() && object.Get("data.0").IsArray():
		columns := convert(object.Get("columns").Array(), gjson.Result.String)
		rows := convert(object.Get("data").Array(), func(row gjson.Result) gjson.Result { return objectOf(columns, row.Array()) })
		return keyed(convert(object.Get("index").Array(), gjson.Result.String), rows)
	case len(lists) == 1 && s.isCovering(int(lists[0].Get("#").Int())) && !object.Get("choices").Exists() && (flat || lists[0].Get("0").IsObject()):
		return keyed(nil, lists[0].Array())
	case !named:
		return keyed(names, values)
	case !flat:
		if keys, rows := transpose(names, values); rows != nil {
			return keyed(keys, rows)
		}
	}
	return nil
}

// transpose makes rows of columns, which are lists or objects from a row's label to its value.
func transpose(names []string, columns []gjson.Result) (labels []string, rows []gjson.Result) {
	var table [][]gjson.Result
	for i, column := range columns {
		row := 0
		for key, value := range column.ForEach {
			if i == 0 {
				labels, table = append(labels, key.Str), append(table, nil)
			}
			if row >= len(labels) || labels[row] != key.Str || column.IsObject() && roleOf(key.Str) >= roleID && !strings.ContainsAny(key.Str, "0123456789") {
				return nil, nil
			}
			table[row] = append(table[row], value)
			row++
		}
		if row != len(labels) {
			return nil, nil
		}
	}
	return labels, convert(table, func(values []gjson.Result) gjson.Result { return objectOf(names, values) })
}

func objectOf(names []string, values []gjson.Result) gjson.Result {
	var members []string
	for i := range min(len(names), len(values)) {
		members = append(members, string(gjson.AppendJSONString(nil, names[i]))+":"+values[i].Raw)
	}
	return gjson.Parse("{" + strings.Join(members, ",") + "}")
}

var bracketsToDots = strings.NewReplacer("[", ".", "]", "")

func (s *Selection) jsonEntry(unit string, place int, key string, value gjson.Result) *record {
	entry := &record{unit: unit, place: place}
	if key != "" {
		entry.cells = append(entry.cells, cell{path: keyPath, text: key})
	}
	if !value.IsObject() {
		if value.Type == gjson.Number { // Like BIRD's scorer, take a number for no answer.
			value = gjson.Result{}
		}
		entry.flatten("sql", value, false)
		return entry
	}
	entry.flatten("", value, false)
	// A path that counts within a list, as choices[1].text does, is no cell's.
	if s.field != "" && !slices.ContainsFunc(entry.cells, func(c cell) bool { return c.path == s.field }) {
		if chosen := value.Get(bracketsToDots.Replace(s.field)); chosen.Exists() {
			entry.flatten(s.field, chosen, false)
		}
	}
	return entry
}

func (r *record) flatten(path string, value gjson.Result, inList bool) {
	switch {
	case value.IsObject() && path == "link_scores":
		r.cells = append(r.cells, cell{path: path, text: value.Raw})
	case value.IsObject():
		for key, member := range value.ForEach {
			if path != "" {
				key.Str = path + "." + key.Str
			}
			r.flatten(key.Str, member, inList)
		}
	case value.IsArray():
		elements := value.Array()
		if len(elements) == 0 {
			r.cells = append(r.cells, cell{path: path, inList: true})
		}
		for i, element := range elements {
			switch speaker := cmp.Or(element.Get("role").Str, element.Get("from").Str); {
			case !element.IsObject() || speaker == "":
				r.flatten(path, element, true)
			case i == len(elements)-1 && isModel(speaker): // Earlier turns are the prompt.
				r.flatten(path+".assistant", element, true)
			default:
				var turn record
				turn.flatten("", element, true)
				r.turns = append(r.turns, convert(turn.cells, func(c cell) string { return c.text })...)
			}
		}
	default:
		r.cells = append(r.cells, cell{path, value.String(), inList})
	}
}

func isModel(speaker string) bool {
	return slices.Contains([]string{"assistant", "gpt", "model", "ai"}, strings.ToLower(speaker))
}

// wholeNumber also reads 3.0, which is how pandas and spreadsheets may write 3.
func wholeNumber(text string) (int, bool) {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	if whole == "" || whole[0] < '0' || whole[0] > '9' {
		return 0, false
	}
	number, err := strconv.Atoi(whole)
	return number, err == nil && strings.Trim(fraction, "0") == ""
}
