// Package ingest reads benchmarks as their publishers ship them, and users' own
// files, as examples and schemas. It also reads and writes predictions.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"textsql/dataset"
	"textsql/internal/hashkey"
)

// A Source is an open dataset: its examples, and the Catalog of its databases.
// It is safe for concurrent use.
type Source struct {
	*Catalog
	// Path is the file or folder that was opened.
	Path string
	// Name is a short name for tables, such as "spider/dev".
	Name      string
	Benchmark dataset.Benchmark
	// Dialect is that of the golds.
	Dialect dataset.Dialect

	ctx        context.Context
	options    Options
	file       string // holds the examples
	dialogues  bool
	fieldNames []string
	fields     fieldMap
	// carriesSchemas says that the schema field holds databases, even in a row where it creates nothing.
	carriesSchemas bool
	// implied is the db_id of examples that give none.
	implied string
	tied    map[tiedKey][]string
	// stored is set for a folder that WriteFolder wrote.
	stored *manifest
	// joined is set for a file that a Join wrote.
	joined *joinManifest
	// databaseIDs are kept from a pass over the selected examples, which spares DatabaseIDs its own.
	databaseIDs atomic.Pointer[[]string]
}

// Open recognises the dataset at path from its first record and its
// surroundings. Examples and schemas are read when they are asked for; reading
// examples stops once ctx is cancelled.
func Open(ctx context.Context, path string, options Options) (*Source, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	catalog, err := OpenCatalog(options)
	if err != nil {
		return nil, err
	}
	return catalog.open(ctx, path, options)
}

func (c *Catalog) open(ctx context.Context, path string, options Options) (*Source, error) {
	fields, err := parseFields(options.Fields)
	if err != nil {
		return nil, err
	}
	source := &Source{Catalog: c, Path: path, ctx: ctx, options: options, file: path, fields: fields}
	c.selectedIDs = source.unshardedIDs
	switch info, statErr := os.Stat(path); {
	case statErr != nil:
		err = statErr
	case info.IsDir():
		err = source.openFolder()
	case !info.Mode().IsRegular():
		err = errors.New("a dataset is read more than once, so it cannot be a pipe: save it to a file")
	default:
		err = source.recognise()
	}
	if err != nil {
		return nil, inFile(path, err)
	}
	if err := source.findJoin(); err != nil {
		return nil, err
	}
	if err := source.checkFields(); err != nil {
		return nil, err
	}
	source.findSchemas()
	source.opened = append(source.opened, source.file)
	source.Dialect = options.goldDialect(source.Dialect)
	if options.TiedGolds {
		if err := source.readTiedGolds(); err != nil {
			return nil, err
		}
	}
	return source, nil
}

// ShipsDatabases is false for a set that comes without any database and has
// been given none, so that it can only be scored on text.
func (s *Source) ShipsDatabases() bool {
	return !Describe(s.Benchmark).withoutDatabases || !s.Locate(s.implied).Missing
}

// A Selection is the examples that the options chose.
type Selection struct {
	Examples []dataset.Example
	// Total counts the examples of the whole file.
	Total int
	// Input is read for the prediction file "-"; nil means standard input.
	Input io.Reader

	// The rest describes the examples left out, which a prediction file may cover too.
	unsharded      []int
	dialogueStarts map[int]bool
	databases      map[string]bool
	identities     []identity
	// fieldNames are those of the question file's first record.
	fieldNames []string

	// field is Options.PredictionField.
	field     string
	benchmark dataset.Benchmark
}

// A Row is an example with what else its record holds.
type Row struct {
	dataset.Example
	// Statements build its database, if the row carries that.
	Statements string
	// Reasoning is the text that leads to the gold, in a set that has one.
	Reasoning string
}

// Rows streams the selected rows in file order. Each loop reads the file anew.
func (s *Source) Rows() iter.Seq2[Row, error] {
	return produce(func(emit func(Row) bool) error {
		return s.scanRows(func(row Row, position int) bool {
			if position >= 0 && s.options.Shard.holds(position) && !emit(row) {
				return false
			}
			return s.options.Limit == 0 || position+1 < s.options.Limit
		})
	})
}

// Examples streams the examples of Rows.
func (s *Source) Examples() iter.Seq2[dataset.Example, error] {
	return func(yield func(dataset.Example, error) bool) {
		s.Rows()(func(row Row, err error) bool { return yield(row.Example, err) })
	}
}

// Load reads the selected examples into memory.
func (s *Source) Load() (*Selection, error) {
	selection := &Selection{
		Input: s.options.Input, field: s.options.PredictionField, fieldNames: s.fieldNames, benchmark: s.Benchmark,
		dialogueStarts: map[int]bool{}, databases: map[string]bool{},
	}
	err := s.scan(func(example dataset.Example, position int) bool {
		selection.Total++
		selection.databases[example.DatabaseID] = true
		selection.databases[DeclaredID(example.DatabaseID)] = true
		keeps := position >= 0 && s.options.Shard.holds(position)
		// While every example is kept, their identities can be worked out when they are needed.
		if !keeps || selection.identities != nil {
			selection.identities = append(selection.allIdentities(), identityOf(example))
		}
		if example.Turn == 1 {
			selection.dialogueStarts[example.Index] = true
		}
		if position >= 0 {
			selection.unsharded = append(selection.unsharded, example.Index)
			if keeps {
				// Each text is a slice of its whole record, which it would keep alive.
				for _, text := range []*string{&example.Question, &example.Evidence, &example.SQL, &example.Difficulty} {
					*text = strings.Clone(*text)
				}
				selection.Examples = append(selection.Examples, example)
			}
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	if s.stored != nil {
		selection.Total = s.stored.Total
	}
	return selection, nil
}

func (s *Source) scan(visit func(example dataset.Example, position int) bool) error {
	return s.scanRows(func(row Row, position int) bool { return visit(row.Example, position) })
}

// scanRows visits every row with its position among those selected before
// sharding, or -1, until visit returns false.
func (s *Source) scanRows(visit func(row Row, position int) bool) error {
	survey := newSurvey()
	defer survey.report(s)
	selected := 0
	var ids []string
	used := map[uint64]bool{}
	splits := map[string]bool{}
	for record, err := range s.records() {
		var row Row
		if err == nil {
			row, err = s.row(record, survey.examples)
		}
		if err != nil {
			return inFile(s.file, err)
		}
		if err := s.ctx.Err(); err != nil {
			return err
		}
		survey.add(&row.Example)
		for _, split := range record.splits {
			splits[split] = true
		}
		position := -1
		if s.options.takesDatabase(row.DatabaseID) &&
			(s.options.Split == "" || slices.Contains(record.splits, s.options.Split)) &&
			(s.options.Limit == 0 || selected < s.options.Limit) {
			position = selected
			selected++
			if key := hashkey.Quick(row.DatabaseID); s.options.Shard.holds(position) && !used[key] {
				used[key] = true
				ids = append(ids, row.DatabaseID)
			}
		}
		if !visit(row, position) {
			if s.options.Limit > 0 && selected == s.options.Limit {
				s.databaseIDs.Store(&ids)
			}
			return nil
		}
	}
	if survey.examples > 0 && len(survey.withoutGold) == survey.examples && !s.options.GoldsOptional {
		return fmt.Errorf("%s has no gold SQL: only predict and export work without", s.Path)
	}
	if s.options.Split != "" && !splits[s.options.Split] {
		return fmt.Errorf("%s has no split %q; it has %s", s.Path, s.options.Split, cmp.Or(listed(slices.Sorted(maps.Keys(splits))), "none"))
	}
	for _, id := range s.options.OnlyDatabases {
		if !slices.ContainsFunc(survey.databases, func(other string) bool { return namesDatabase(id, other) }) {
			return fmt.Errorf("%s has no example on the database %q; it has %s", s.Path, id, listed(slices.Sorted(slices.Values(survey.databases))))
		}
	}
	s.databaseIDs.Store(&ids)
	return nil
}

func (s *Source) questionHeader() headerTest {
	return func(h *header) bool {
		return h.has(fieldQuestion) && (h.has(fieldSQL) || h.has(fieldDatabase) || h.has(fieldSchema) && h.has(fieldAnswer) || s.options.GoldsOptional && (len(h.names) > 1 || strings.EqualFold(h.names[0], "question")))
	}
}

// records yields the records of the question file that are not empty.
func (s *Source) records() iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		text, err := openText(s.file)
		if err != nil {
			return err
		}
		defer text.Close()
		text.fields = s.fields
		var records iter.Seq2[*record, error]
		switch format := text.format(s.questionHeader()); {
		case text.isZip():
			records = s.workbookRecords()
		case format == formatParquet:
			records = parquetRecords(text, false)
		case format == formatJSON:
			records = jsonExamples(text)
		case format == formatCSV:
			records = csvRecords(text, "question and sql (or query)", stopAtMisshapenRow, s.questionHeader())
		default:
			records = goldRecords(text, s.dialogues)
		}
		for record, err := range records {
			if err != nil {
				return err
			}
			if !record.has(fieldSQL) && record.has(fieldSchema) {
				record.set(fieldSQL, record.ranks[fieldAnswer], record.values[fieldAnswer])
			}
			known := record.has(fieldSQL) || record.has(fieldQuestion) || len(record.names) == 0
			if empty := known && record.values == [fieldCount]string{}; !empty && !emit(record) {
				break
			}
		}
		return nil
	})
}

func (s *Source) row(r *record, index int) (row Row, err error) {
	id := cmp.Or(strings.TrimSpace(r.values[fieldDatabase]), s.implied)
	if r.values[fieldDatabase], row.Statements, err = s.placeRow(r, id); err != nil {
		return row, err
	}
	r.isLiteral = row.Statements != "" || s.joined != nil
	row.Reasoning = r.values[fieldReasoning]
	row.Example, err = s.example(r, index)
	return row, err
}

func (s *Source) example(r *record, index int) (dataset.Example, error) {
	example := dataset.Example{
		Index:        index,
		ID:           r.values[fieldID],
		DatabaseID:   cmp.Or(strings.TrimSpace(r.values[fieldDatabase]), s.implied),
		Question:     r.values[fieldQuestion],
		Evidence:     r.values[fieldEvidence],
		SQL:          r.values[fieldSQL],
		Alternatives: r.golds,
		Difficulty:   r.values[fieldDifficulty],
		Earlier:      r.earlier,
	}
	switch {
	case !r.has(fieldQuestion) || !r.has(fieldSQL) && !s.options.GoldsOptional:
		return example, r.errorf("an example needs question and sql (or query) as text, and this one has: %s (--field ROLE=NAME maps other names)", listed(r.names))
	case s.options.QuestionsNeeded && strings.TrimSpace(example.Question) == "":
		return example, r.errorf("the example has no question; a gold file has none, so give the question file, such as dev.json")
	case example.DatabaseID == "" && !r.createsTables && !s.options.DatabasesOptional:
		return example, r.errorf("the example has no db_id, and no schema with a CREATE statement")
	}
	if s.stored != nil || s.dialogues {
		example.Turn, _ = strconv.Atoi(r.values[fieldTurn])
		example.LastTurn = r.values[fieldLastTurn] == "true"
	}
	if s.stored != nil {
		example.Index, _ = strconv.Atoi(r.values[fieldIndex])
	} else if s.Benchmark == dataset.Custom && !r.isLiteral {
		golds, err := expandGolds(example.SQL, s.Dialect)
		if err != nil {
			return example, r.errorf("%w", err)
		}
		example.SQL, example.Alternatives = golds[0], slices.Concat(golds[1:], example.Alternatives)
	}
	if s.tied != nil {
		// BIRD's gold file has no ids, and its question file numbers them by position.
		key := tiedKey{example.DatabaseID, cmp.Or(example.ID, strconv.Itoa(index))}
		example.Alternatives = append(example.Alternatives, s.tied[key]...)
	}
	return example, r.checkEncoding()
}

// Options returns the options that the source was opened with.
func (s *Source) Options() Options { return s.options }

// Shard returns the part of the selection that the source was opened on.
func (s *Source) Shard() Shard { return s.options.Shard }

// Unsharded reads the examples of all the shards together.
func (s *Source) Unsharded() ([]dataset.Example, error) {
	return s.collect(func(position int) bool { return position >= 0 })
}

// Whole reads every example of the file, selected or not.
func (s *Source) Whole() ([]dataset.Example, error) {
	return s.collect(func(int) bool { return true })
}

func (s *Source) collect(keep func(position int) bool) ([]dataset.Example, error) {
	var examples []dataset.Example
	err := s.scan(func(example dataset.Example, position int) bool {
		if keep(position) {
			examples = append(examples, example)
		}
		return true
	})
	return examples, err
}
