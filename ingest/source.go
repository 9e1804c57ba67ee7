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
	// implied is the db_id of examples that give none.
	implied string
	tied    map[tiedKey][]string
	// stored is set for a folder that WriteFolder wrote.
	stored *manifest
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
	source := &Source{Catalog: catalog, Path: path, ctx: ctx, options: options, file: path}
	catalog.selectedIDs = source.unshardedIDs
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
	field string
}

// Examples streams the selected examples in file order. Each loop reads the file anew.
func (s *Source) Examples() iter.Seq2[dataset.Example, error] {
	return produce(func(emit func(dataset.Example) bool) error {
		return s.scan(func(example dataset.Example, position int) bool {
			if position >= 0 && s.options.Shard.holds(position) && !emit(example) {
				return false
			}
			return s.options.Limit == 0 || position+1 < s.options.Limit
		})
	})
}

// Load reads the selected examples into memory.
func (s *Source) Load() (*Selection, error) {
	selection := &Selection{
		Input: s.options.Input, field: s.options.PredictionField, fieldNames: s.fieldNames,
		dialogueStarts: map[int]bool{}, databases: map[string]bool{},
	}
	err := s.scan(func(example dataset.Example, position int) bool {
		selection.Total++
		selection.databases[example.DatabaseID] = true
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

// scan visits every example with its position among those selected before
// sharding, or -1, until visit returns false.
func (s *Source) scan(visit func(example dataset.Example, position int) bool) error {
	survey := survey{databases: map[string]string{}, ids: map[string]int{}}
	defer survey.report(s)
	index, selected := 0, 0
	var ids []string
	used := map[string]bool{}
	splits := map[string]bool{}
	for record, err := range s.records() {
		var example dataset.Example
		if err == nil {
			example, err = s.example(record, index)
		}
		if err != nil {
			return inFile(s.file, err)
		}
		if err := s.ctx.Err(); err != nil {
			return err
		}
		index++
		survey.add(&example)
		for _, split := range record.splits {
			splits[split] = true
		}
		position := -1
		if (len(s.options.OnlyDatabases) == 0 || slices.Contains(s.options.OnlyDatabases, example.DatabaseID)) &&
			(s.options.Split == "" || slices.Contains(record.splits, s.options.Split)) &&
			(s.options.Limit == 0 || selected < s.options.Limit) {
			position = selected
			selected++
			if s.options.Shard.holds(position) && !used[example.DatabaseID] {
				used[example.DatabaseID] = true
				ids = append(ids, example.DatabaseID)
			}
		}
		if !visit(example, position) {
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
		if _, found := survey.databases[id]; !found {
			return fmt.Errorf("%s has no example on the database %q; it has %s", s.Path, id, listed(slices.Sorted(maps.Keys(survey.databases))))
		}
	}
	s.databaseIDs.Store(&ids)
	return nil
}

func (s *Source) questionHeader() headerTest {
	return func(h *header) bool {
		return h.has(fieldQuestion) && (h.has(fieldSQL) || h.has(fieldDatabase) || s.options.GoldsOptional && (len(h.names) > 1 || strings.EqualFold(h.names[0], "question")))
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
		var records iter.Seq2[*record, error]
		switch format := text.format(s.questionHeader()); {
		case text.isZip():
			records = s.workbookRecords()
		case format == formatParquet:
			records = parquetRecords(text.file, false)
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
			known := record.has(fieldSQL) || record.has(fieldQuestion) || len(record.names) == 0
			if empty := known && record.values == [fieldCount]string{}; !empty && !emit(record) {
				break
			}
		}
		return nil
	})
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
		return example, r.errorf("an example needs question and sql (or query) as text, and this one has: %s", listed(r.names))
	case s.options.QuestionsNeeded && strings.TrimSpace(example.Question) == "":
		return example, r.errorf("the example has no question; a gold file has none, so give the question file, such as dev.json")
	case example.DatabaseID == "":
		return example, r.errorf("the example has no db_id")
	}
	if s.stored != nil || s.dialogues {
		example.Turn, _ = strconv.Atoi(r.values[fieldTurn])
		example.LastTurn = r.values[fieldLastTurn] == "true"
	}
	if s.stored != nil {
		example.Index, _ = strconv.Atoi(r.values[fieldIndex])
	} else if s.Benchmark == dataset.Custom {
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

// A survey collects what is worth a warning during one pass over the examples.
type survey struct {
	databases   map[string]string
	ids         map[string]int
	repeated    []string
	withoutGold []string
	// withoutQuestion counts as a fault only beside examples that have one: gold files have none.
	withoutQuestion int
	examples        int
}

func (s *survey) add(example *dataset.Example) {
	// Values are slices of their record's text, which a map key would keep alive.
	if id, seen := s.databases[example.DatabaseID]; seen {
		example.DatabaseID = id
	} else {
		example.DatabaseID = strings.Clone(example.DatabaseID)
		s.databases[example.DatabaseID] = example.DatabaseID
	}
	if example.ID != "" {
		example.ID = strings.Clone(example.ID)
		if s.ids[example.ID]++; s.ids[example.ID] == 2 {
			s.repeated = append(s.repeated, example.ID)
		}
	}
	if s.examples++; strings.TrimSpace(example.Question) == "" {
		s.withoutQuestion++
	}
	if strings.TrimSpace(example.SQL) == "" {
		s.withoutGold = append(s.withoutGold, strconv.Itoa(example.Index))
	}
}

func (s *survey) report(source *Source) {
	if len(s.repeated) > 0 {
		source.warnf("%s has repeated ids, and every example is kept: %s", source.Path, listed(s.repeated))
	}
	if 0 < s.withoutQuestion && s.withoutQuestion < s.examples {
		source.warnf("%s has an empty question in %d of %d examples", source.Path, s.withoutQuestion, s.examples)
	}
	if len(s.withoutGold) > 0 && !source.options.GoldsOptional {
		source.warnf("%s has no gold SQL at index %s", source.Path, listed(s.withoutGold))
	}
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
