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
		addSideFiles: addClassicDatabase,
	})
}

func holdsSentences(head []byte) bool {
	first := gjson.GetBytes(head, "0")
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) && first.Get("query-split").Exists() && first.Get("sentences").IsArray()
}

// addClassicDatabase finds a file such as geography-db.added-in-2020.sqlite.
func addClassicDatabase(s *Source) {
	if s.implied != "" {
		return
	}
	s.implied = stem(s.file)
	folder := listFolder(filepath.Dir(s.file))
	for _, name := range folder.names() {
		if strings.HasPrefix(name, s.implied+"-db") && filepath.Ext(name) == ".sqlite" {
			s.roots = append(s.roots, root{path: filepath.Join(folder.path, name), id: s.implied})
		}
	}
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
