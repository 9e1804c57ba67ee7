package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// Where Spider 2.0-lite keeps its parts, from the folder of its question file.
const (
	spider2Golds     = "evaluation_suite/gold"
	spider2Standards = "spider2lite_eval.jsonl"
	spider2Results   = "exec_result"
	spider2Databases = "resource/databases"
	spider2Documents = "resource/documents"
)

// Spider 2.0-lite publishes gold results for all of its questions, and gold SQL for only some.
func init() {
	register(Benchmark{
		Name:         dataset.Spider2,
		Rule:         "spider2",
		recognises:   func(file questionFile) bool { return file.format == formatJSON && namesInstance(file.first.names) },
		ownsLayout:   holdsInstances,
		records:      instanceRecords,
		addSideFiles: addSpider2Files,
		check:        checkDocuments,
	})
}

func holdsInstances(head []byte) bool {
	first := gjson.ParseBytes(head)
	if first.IsArray() {
		first = first.Get("0")
	}
	var names []string
	for key := range first.ForEach {
		names = append(names, key.Str)
	}
	return namesInstance(names)
}

// namesInstance is false for a file that has Spider 2.0's keys beside golds of its own.
func namesInstance(names []string) bool {
	holdsGold := slices.ContainsFunc(names, func(name string) bool {
		named, _ := fieldNamed(name)
		return named == fieldSQL
	})
	return !holdsGold && slices.Contains(names, "instance_id") && slices.Contains(names, "external_knowledge") && slices.Contains(names, "db")
}

// Warehouse names the service that holds the database of a Spider 2.0 question. It is empty for SQLite.
func Warehouse(id string) string {
	switch {
	case strings.HasPrefix(id, "sf"):
		return "Snowflake"
	case strings.HasPrefix(id, "bq"), strings.HasPrefix(id, "ga"):
		return "BigQuery"
	}
	return ""
}

func instanceRecords(text *textFile) iter.Seq2[*record, error] {
	folder := filepath.Dir(text.file.Name())
	documents := listFolder(filepath.Join(folder, spider2Documents))
	queries := listFolder(filepath.Join(folder, spider2Golds, "sql"))
	return produce(func(emit func(*record) bool) error {
		for entry, err := range jsonValues(text, knownContainers) {
			if err != nil {
				return err
			}
			row := entry.record()
			id := row.values[fieldID]
			row.splits = []string{strings.ToLower(cmp.Or(Warehouse(id), "sqlite"))}
			row.set(fieldSQL, 1, row.values[fieldSQL])
			if path := queries.find(id + ".sql"); path != "" {
				sql, err := readText(path, MaxRecordBytes)
				if err != nil {
					return inFile(path, err)
				}
				row.set(fieldSQL, benchmarkRank, strings.TrimSpace(sql))
			}
			if path := documents.find(entry.Get("external_knowledge").Str); path != "" {
				document, err := readText(path, MaxRecordBytes)
				if err != nil {
					return inFile(path, err)
				}
				row.set(fieldEvidence, benchmarkRank, strings.TrimSpace(document))
			}
			if !emit(row) {
				break
			}
		}
		return nil
	})
}

// checkDocuments keeps a model from being asked without the document that a question needs. Scoring needs none.
func checkDocuments(s *Source) error {
	if !s.options.QuestionsNeeded {
		return nil
	}
	text, err := openText(s.file)
	if err != nil {
		return err
	}
	defer text.Close()
	documents := listFolder(filepath.Join(filepath.Dir(s.file), spider2Documents))
	for entry, err := range jsonValues(text, knownContainers) {
		if err != nil {
			return err
		}
		if name := entry.Get("external_knowledge").Str; filepath.Ext(name) == ".md" && documents.find(name) == "" {
			return atLine(entry.line, fmt.Errorf("the document %q is not in %s", name, documents.path))
		}
	}
	return nil
}

// readText reads a whole file of at most limit bytes.
func readText(path string, limit int64) (string, error) {
	text, err := openText(path)
	if err != nil {
		return "", err
	}
	defer text.Close()
	var content strings.Builder
	length, err := io.Copy(&content, io.LimitReader(text, limit+1))
	if length > limit {
		return "", fmt.Errorf("the file is longer than the limit of %d MiB", limit>>20)
	}
	return content.String(), err
}

func addSpider2Files(s *Source) {
	s.options.GoldsOptional = true
	folder := filepath.Dir(s.file)
	databases := filepath.Join(folder, spider2Databases)
	// The README puts the files in the first folder, and the scorer looks in the second.
	s.addFolder(filepath.Join(databases, "spider2-localdb"))
	s.addFolder(databases)
	s.listings = append(s.listings, func(id string) (*dataset.Schema, error) { return describedSchema(databases, id) })
	for _, part := range []string{spider2Golds, spider2Documents} {
		if path := filepath.Join(folder, part); isFolder(path) {
			s.opened = append(s.opened, path)
		}
	}
}

// describedSchema reads the folder that has a JSON file for each table of a database.
func describedSchema(databases, id string) (*dataset.Schema, error) {
	own := findDescribed(filepath.Join(databases, "sqlite"), id)
	if own == "" {
		for _, warehouse := range []string{"BigQuery", "Snowflake"} {
			if findDescribed(filepath.Join(databases, strings.ToLower(warehouse)), id) != "" {
				return nil, fmt.Errorf("the database %q is on %s, for which textsql has no dialect: take the other questions with --split sqlite", id, warehouse)
			}
		}
		return nil, nil
	}
	schema := &dataset.Schema{ID: id}
	for _, name := range listFolder(own).names() {
		if filepath.Ext(name) != ".json" || name[0] == '.' || strings.HasPrefix(name, "sqlite_") {
			continue
		}
		path := filepath.Join(own, name)
		content, err := readText(path, MaxRecordBytes)
		if err != nil {
			return nil, inFile(path, err)
		}
		entry := gjson.Parse(content)
		table := dataset.Table{Name: entry.Get("table_name").Str}
		types := entry.Get("column_types").Array()
		names := entry.Get("column_names").Array()
		if table.Name == "" || len(types) != len(names) {
			return nil, inFile(path, errors.New("expected table_name, and as many column_types as column_names"))
		}
		for i, column := range names {
			table.Columns = append(table.Columns, dataset.Column{Name: column.Str, Type: types[i].Str})
		}
		schema.Tables = append(schema.Tables, table)
	}
	return schema, nil
}

// findDescribed allows for the spelling of the folders, such as DB_IMDB for Db-IMDB.
func findDescribed(parent, id string) string {
	folder := listFolder(parent)
	return cmp.Or(folder.find(id), folder.find(strings.ReplaceAll(id, "-", "_")))
}

// A Standard is what the result of one Spider 2.0 question is held against.
type Standard struct {
	// Results are the gold results, of which any will do.
	Results []GoldResult
	Ordered bool
}

// A GoldResult is a CSV file with a right answer.
type GoldResult struct {
	Path string
	// Required lists the positions of the columns that an answer must hold. Empty means all.
	Required []int
	// Unlisted marks a result for which the standard has no list of columns, though it has for others.
	Unlisted bool
}

// goldFolder is empty for a data set that has no gold results.
func (s *Source) goldFolder() (string, error) {
	switch {
	case s.stored != nil:
		return s.stored.GoldResults, nil
	case s.Benchmark == dataset.Spider2:
		return filepath.Abs(filepath.Join(filepath.Dir(s.file), spider2Golds))
	}
	return "", nil
}

var goldResultName = pattern(`^(.*)_[a-z]\.csv$`)

// Standards returns the standard of each question by its id. It is nil for a data set whose golds are queries.
func (s *Source) Standards() (map[string]Standard, error) {
	folder, err := s.goldFolder()
	if folder == "" {
		return nil, err
	}
	path := filepath.Join(folder, spider2Standards)
	text, err := openText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot find the gold results: keep the question file beside evaluation_suite, as it is downloaded: %w", inFile(path, err))
	} else if err != nil {
		return nil, inFile(path, err)
	}
	defer text.Close()
	results := listFolder(filepath.Join(folder, spider2Results))
	lettered := map[string][]string{}
	for _, name := range results.names() {
		if match := goldResultName().FindStringSubmatch(name); match != nil {
			lettered[match[1]] = append(lettered[match[1]], filepath.Join(results.path, name))
		}
	}
	if len(results.names()) == 0 {
		return nil, cmp.Or(results.err, fmt.Errorf("%s holds no gold result", results.path))
	}
	standards := map[string]Standard{}
	for entry, err := range jsonValues(text, everyContainer) {
		if err != nil {
			return nil, inFile(path, err)
		}
		id := entry.Get("instance_id").Str
		standard := Standard{Ordered: !entry.Get("ignore_order").Bool()}
		columns := entry.Get("condition_cols")
		if sole := results.find(id + ".csv"); sole != "" {
			standard.Results = []GoldResult{{Path: sole, Required: requiredColumns(columns)}}
		} else {
			standard.Results = letteredResults(lettered[id], columns)
		}
		standards[id] = standard
	}
	return standards, nil
}

// letteredResults gives each of ID_a.csv, ID_b.csv and so on its columns, as the official scorer does.
func letteredResults(paths []string, columns gjson.Result) []GoldResult {
	lists := columns.Array()
	forAll := len(lists) == 0 || len(lists) == 1 && len(lists[0].Array()) == 0 || len(paths) > 1 && !lists[0].IsArray()
	var results []GoldResult
	for i, path := range paths {
		result := GoldResult{Path: path}
		switch {
		case forAll:
			result.Required = requiredColumns(columns)
		case i >= len(lists):
			result.Unlisted = true
		case lists[i].Raw != "0":
			// Beside a lone file, the scorer takes a plain list's first number for the whole list, and 0 for all columns.
			result.Required = requiredColumns(lists[i])
		}
		results = append(results, result)
	}
	return results
}

func requiredColumns(list gjson.Result) (positions []int) {
	for _, position := range list.Get("@flatten").Array() {
		if position.Type == gjson.Number {
			positions = append(positions, int(position.Int()))
		}
	}
	return positions
}

// submittedAnswers reads a folder of ID.csv and ID.sql, which need not answer every question.
// Where a question has both, the result counts, and the query is only shown.
func (s *Selection) submittedAnswers(path string, from *origin) ([]answer, error) {
	folder := listFolder(path)
	ids := sortedFingerprints(s.allIdentities(), func(i identity) uint64 { return i.id })
	extensions := map[string]bool{}
	for _, name := range folder.names() {
		if ids.has(idFingerprint(strings.ToLower(stem(name)))) {
			extensions[strings.ToLower(filepath.Ext(name))] = true
		}
	}
	if !extensions[".csv"] && !extensions[".sql"] {
		return nil, cmp.Or(folder.err, errors.New("the folder holds no ID.csv or ID.sql whose name is the instance_id of a question"))
	}
	from.unit = "file"
	answers := make([]answer, len(s.Examples))
	for i, example := range s.Examples {
		next := answer{origin: from, number: i + 1}
		next.Index = example.Index
		next.ResultFile = folder.find(example.ID + ".csv")
		if query := folder.find(example.ID + ".sql"); query != "" {
			var err error
			if next.SQL, err = readText(query, MaxRecordBytes); err != nil {
				return nil, inFile(query, err)
			}
		} else if next.ResultFile == "" {
			next.Error = "the folder has no file for " + example.ID
			if !extensions[".sql"] {
				// So even a shard without any file knows that this system's queries are not run.
				next.ResultFile = filepath.Join(path, example.ID+".csv")
			}
		}
		answers[i] = next
	}
	return answers, nil
}
