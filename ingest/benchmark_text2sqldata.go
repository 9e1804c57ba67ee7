package ingest

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// The classic sets, such as GeoQuery, in the layout of Finegan-Dollak et al. (2018):
// each entry is a query with variables, and the sentences that ask for it.
func init() {
	register(Benchmark{
		Name:         dataset.Text2SQLData,
		recognises:   func(file questionFile) bool { return file.hasKeys("sentences", "query-split") },
		ownsLayout:   holdsSentences,
		records:      sentenceRecords,
		addSideFiles: addClassicFiles,
	})
}

func holdsSentences(head []byte) bool {
	first := gjson.GetBytes(head, "0")
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) && first.Get("query-split").Exists() && first.Get("sentences").IsArray()
}

// addClassicFiles finds files such as geography-schema.csv and geography-db.added-in-2020.sqlite.
func addClassicFiles(s *Source) {
	folder := listFolder(filepath.Dir(s.file))
	if path := folder.find(stem(s.file) + "-schema.csv"); path != "" {
		s.listings = append(s.listings, func(id string) (*dataset.Schema, error) { return readFieldList(path, id) })
	}
	if s.implied != "" {
		return
	}
	s.implied = stem(s.file)
	for _, name := range folder.names() {
		if strings.HasPrefix(name, s.implied+"-db") && filepath.Ext(name) == ".sqlite" {
			s.roots = append(s.roots, root{path: filepath.Join(folder.path, name), id: s.implied})
		}
	}
}

// readFieldList reads a schema with one column a line. Its cells are never quoted, and a type may hold a bare comma.
func readFieldList(path, id string) (*dataset.Schema, error) {
	text, err := readText(path, MaxRecordBytes)
	if err != nil {
		return nil, inFile(path, err)
	}
	schema := &dataset.Schema{ID: id}
	var header []string
	for line := range strings.Lines(text) {
		cells := convert(strings.Split(line, ", "), strings.TrimSpace)
		if header == nil {
			header = cells
			continue
		}
		cell := func(name string) string {
			if position := slices.Index(header, name); position >= 0 && position < len(cells) {
				return cells[position]
			}
			return ""
		}
		name := cell("Table Name")
		if name == "" || name == "-" || cmp.Or(cell("Database name"), id) != id {
			continue
		}
		if schema.Table(name) == nil {
			schema.Tables = append(schema.Tables, dataset.Table{Name: name})
		}
		table := schema.Table(name)
		declared, _, _ := strings.Cut(strings.TrimSuffix(cell("Type"), ","), " ")
		table.Columns = append(table.Columns, dataset.Column{Name: cell("Field Name"), Type: declared})
		if slices.Contains([]string{"y", "true", "pri"}, strings.ToLower(cell("Is Primary Key"))) {
			table.PrimaryKey = append(table.PrimaryKey, cell("Field Name"))
		}
	}
	if len(schema.Tables) == 0 {
		return nil, nil
	}
	return schema, nil
}

// sentenceRecords yields a record for each sentence. Its gold is the entry's first query, as in the paper.
func sentenceRecords(text *textFile) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		for entry, err := range jsonValues(text, everyContainer) {
			if err != nil {
				return err
			}
			names := entry.record().names
			for _, sentence := range entry.Get("sentences").Array() {
				variables := variablesOf(entry.Result, sentence)
				row := &record{unit: "line", place: entry.line, names: names}
				row.set(fieldQuestion, benchmarkRank, variables.Replace(sentence.Get("text").Str))
				row.set(fieldSQL, benchmarkRank, variables.Replace(entry.Get("sql.0").Str))
				if database := sentence.Get("database").Str; database != "" {
					row.set(fieldDatabase, benchmarkRank, database)
				}
				row.splits = []string{sentence.Get("question-split").String(), "query-" + entry.Get("query-split").String()}
				if !emit(row) {
					return nil
				}
			}
		}
		return nil
	})
}

// variablesOf gives each variable the sentence's value, or else the entry's example.
func variablesOf(entry, sentence gjson.Result) *strings.Replacer {
	values := map[string]string{}
	for _, variable := range entry.Get("variables").Array() {
		values[variable.Get("name").Str] = variable.Get("example").String()
	}
	for name, value := range sentence.Get("variables").Map() {
		values[name] = cmp.Or(value.String(), values[name])
	}
	delete(values, "")
	var pairs []string
	// Backwards, city10 comes before city1, which it starts with.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(values))) {
		pairs = append(pairs, name, values[name])
	}
	return strings.NewReplacer(pairs...)
}
