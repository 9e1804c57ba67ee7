package ingest

import (
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"textsql/dataset"
)

// A Benchmark describes a family of question files: how to tell one, what its
// publisher puts around it, and how it is scored. Each has a file benchmark_NAME.go.
type Benchmark struct {
	Name dataset.Benchmark
	// Rule names the rule under which its figures are published; empty means the strict one.
	Rule string
	// Metrics names those that it is scored on under any rule, beyond what every data set gets.
	Metrics []string
	// DatabasesOptional marks a set whose published metrics need only its tables file.
	DatabasesOptional bool

	recognises func(file questionFile) bool
	// imitated marks a layout that other benchmarks copy. They are asked first.
	imitated bool
	// ownsLayout knows by its start a JSON file whose values are not one example each, and records reads it.
	ownsLayout func(head []byte) bool
	records    func(text *textFile) iter.Seq2[*record, error]
	// fields are its own names for fields, in lower case and without punctuation. They outrank the usual names.
	fields map[string]field
	// dialect tells that of the golds; nil or an empty result means SQLite.
	dialect func(file questionFile) dataset.Dialect
	// addSideFiles adds the databases and schemas that do not lie beside the question file.
	addSideFiles func(source *Source)
	// check refuses a download that lacks what the job needs.
	check func(source *Source) error
	// readSchema reads the file ID/ID+schemaExtension of a folder of databases. It returns nil for a file of another kind.
	readSchema      func(path, id string) (*dataset.Schema, error)
	schemaExtension string
	// withoutDatabases marks a set that is published without any, and so is scored on text.
	withoutDatabases bool
}

var (
	benchmarks []*Benchmark
	// benchmarkFields joins the fields of all, since a record is read before its benchmark is known.
	benchmarkFields = map[string]field{}
)

func register(benchmark Benchmark) {
	benchmarks = append(benchmarks, &benchmark)
	maps.Copy(benchmarkFields, benchmark.fields)
}

// Describe returns a benchmark's description. That of an unknown one has only its name.
func Describe(name dataset.Benchmark) Benchmark {
	for _, benchmark := range benchmarks {
		if benchmark.Name == name && name != dataset.Custom {
			return *benchmark
		}
	}
	return Benchmark{Name: name}
}

// Reports says whether a metric is among the Metrics of the source's benchmark.
func (s *Source) Reports(metric string) bool {
	return slices.Contains(Describe(s.Benchmark).Metrics, metric)
}

func benchmarkOf(file questionFile) Benchmark {
	for _, imitated := range []bool{false, true} {
		for _, benchmark := range benchmarks {
			if benchmark.imitated == imitated && benchmark.recognises(file) {
				return *benchmark
			}
		}
	}
	return Benchmark{Name: dataset.Custom}
}

// jsonExamples reads a JSON file in a benchmark's own layout, or else a record from each value.
func jsonExamples(text *textFile) iter.Seq2[*record, error] {
	for _, benchmark := range benchmarks {
		if benchmark.ownsLayout != nil && benchmark.ownsLayout(text.head()) {
			return benchmark.records(text)
		}
	}
	return jsonRecords(text)
}

// A questionFile is what a benchmark is recognised by.
type questionFile struct {
	path        string
	format      format
	first       *record
	tablesFiles []string
}

// hasKeys reports whether the records are objects with all of these keys. A CSV file's rows are not.
func (f questionFile) hasKeys(keys ...string) bool {
	return f.format != formatCSV && f.hasNames(keys...)
}

// hasNames reports whether the first record has all of these keys or columns.
func (f questionFile) hasNames(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(f.first.names, name) })
}

// hasTablesFile reports whether a tables file of this name was given or found.
func (f questionFile) hasTablesFile(name string) bool {
	return slices.ContainsFunc(f.tablesFiles, func(path string) bool { return filepath.Base(path) == name })
}
