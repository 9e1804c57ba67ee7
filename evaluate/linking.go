package evaluate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A LinkOutcome is what a linker's choice for one example leaves to the model after it.
type LinkOutcome struct {
	// LinksListed marks a linker that gave lists. Its LinkScores are then 1 or 0, and cover only columns.
	LinksListed bool `json:"links_listed,omitempty"`
	// LinksMissed has the gold's columns that were left out, and TablesMissed its tables of which nothing was kept.
	LinksMissed  []string `json:"links_missed"`
	TablesMissed []string `json:"tables_missed"`
	// SchemaKept is the share of the schema's columns that were kept.
	SchemaKept float64 `json:"schema_kept"`
}

// A linking is what has been seen of one system's links. It is nil for a system that gives none.
type linking struct {
	listed bool
	// alone marks a system that writes no SQL.
	alone   bool
	known   atomic.Bool
	unknown atomic.Pointer[string]
}

func newLinking(predictions []dataset.Prediction) *linking {
	scored := slices.ContainsFunc(predictions, func(prediction dataset.Prediction) bool { return prediction.LinkScores != nil })
	if !scored && !slices.ContainsFunc(predictions, func(prediction dataset.Prediction) bool { return prediction.Links != nil }) {
		return nil
	}
	answers := slices.ContainsFunc(predictions, func(prediction dataset.Prediction) bool { return prediction.SQL != "" })
	return &linking{listed: !scored, alone: !answers}
}

// LinksOnly reports whether the system scores links and writes no SQL.
func (s System) LinksOnly() bool {
	// The records of a large run may come without their texts, so the verdict counts too.
	answered := func(record Record) bool {
		return record.Prediction != "" || (record.Verdict != NoAnswer && record.Verdict != GoldError)
	}
	return !slices.ContainsFunc(s.Records, answered) && slices.ContainsFunc(s.Records, func(record Record) bool { return record.LinkScores != nil })
}

// checkLinking keeps items that are spelled in another way from passing for a linker that finds nothing.
func (e *evaluation) checkLinking() error {
	for s, seen := range e.linking {
		if seen == nil || seen.known.Load() || seen.unknown.Load() == nil || seen.listed && !seen.alone {
			continue
		}
		field := "link_scores"
		if seen.listed {
			field = "lists"
		}
		return fmt.Errorf("no item in the %s of %s is in a schema, such as %q: name columns as table.column", field, e.run.Systems[s].Name, *seen.unknown.Load())
	}
	return nil
}

// scoreLinks gives every item of the schema a score, so that a system cannot
// raise its recall by leaving out the items or the examples that it missed.
func (e *evaluation) scoreLinks(ctx context.Context, position int) error {
	example := e.run.Examples[position]
	var items *schemaItems
	for s, system := range e.run.Systems {
		seen := e.linking[s]
		if seen == nil {
			continue
		}
		if example.Gold == "" {
			e.warn("link metrics leave out the examples that have no gold SQL")
			return nil
		}
		if items == nil {
			schema, err := e.source.Schema(ctx, example.DatabaseID)
			if err != nil {
				return err
			}
			if example.GoldLinks, err = sqlparse.Links(example.Gold, schema, e.source.Dialect); err != nil {
				e.warn("link metrics leave out example %d, whose gold cannot be linked: %v", example.Index, err)
				return nil
			}
			items, _ = e.items.Get(example.DatabaseID, func() (*schemaItems, error) { return newSchemaItems(schema), nil })
		}
		prediction := e.predictions[s][position]
		given := prediction.LinkScores
		if seen.listed {
			given = items.scoresOf(prediction.Links)
		}
		scores := make(map[string]float64, len(items.tableOf))
		for item := range items.tableOf {
			scores[item] = 0
		}
		for item, score := range given {
			if items.tableOf[item] == "" {
				item = strings.ToLower(item)
			}
			if items.tableOf[item] != "" {
				seen.known.Store(true)
			} else {
				seen.unknown.Store(&item)
				e.warn("%s links items that are not in the schema; they count as false links", system.Name)
			}
			scores[item] = score
		}
		record := &system.Records[position]
		record.LinkScores = scores
		record.LinkOutcome = items.outcome(scores, example.GoldLinks, e.LinkThreshold)
		if seen.listed {
			// A list names a table beside its columns, whereas a gold links it only in their place.
			record.LinksListed = true
			for table := range items.columnsOf {
				delete(scores, table)
			}
		}
	}
	return nil
}

// schemaItems are those of sqlparse.Items, arranged for finding them by name.
type schemaItems struct {
	// tableOf has every item. A table is its own.
	tableOf   map[string]string
	columnsOf map[string][]string
	// spelled finds an item by its plainName, and named finds the columns that have one bare name.
	spelled map[string]string
	named   map[string][]string
}

func newSchemaItems(schema *dataset.Schema) *schemaItems {
	items := &schemaItems{map[string]string{}, map[string][]string{}, map[string]string{}, map[string][]string{}}
	names := sqlparse.Items(schema)
	for _, table := range schema.Tables {
		own := names[:len(table.Columns)+1]
		names = names[len(own):]
		name := own[len(table.Columns)]
		items.columnsOf[name] = own[:len(table.Columns)]
		for i, item := range own {
			items.tableOf[item] = name
			items.spelled[plainName(item)] = item
			if item != name {
				bare := plainName(table.Columns[i].Name)
				items.named[bare] = append(items.named[bare], item)
			}
		}
	}
	return items
}

var nameQuotes = strings.NewReplacer("`", "", `"`, "", "'", "", "[", "", "]", "")

// plainName is a name in lower case, without quotes, and with single spaces only between words.
func plainName(name string) string {
	parts := strings.Split(nameQuotes.Replace(strings.ToLower(name)), ".")
	for i, part := range parts {
		parts[i] = strings.Join(strings.Fields(part), " ")
	}
	return strings.Join(parts, ".")
}

// find also reads a name after that of its database, as in main.singer.name.
func (s *schemaItems) find(name string) string {
	if s.tableOf[name] != "" {
		return name
	}
	name = plainName(name)
	if item := s.spelled[name]; item != "" || strings.Count(name, ".") < 2 {
		return item
	}
	_, rest, _ := strings.Cut(name, ".")
	return s.spelled[rest]
}

// joinPairs reads [["singer", "name"], ...], which comes as one list in which tables and columns take turns.
func (s *schemaItems) joinPairs(names []string) []string {
	var joined []string
	for pair := range slices.Chunk(names, 2) {
		if len(pair) < 2 || strings.Contains(pair[0], ".") {
			return names
		}
		joined = append(joined, pair[0]+"."+pair[1])
	}
	invented := slices.DeleteFunc(slices.Clone(joined), func(name string) bool { return s.find(name) != "" })
	if 2*len(invented) >= len(joined) {
		return names
	}
	return joined
}

// scoresOf gives 1 to each item that the lists keep, and to each column that they invent.
func (s *schemaItems) scoresOf(lists *dataset.LinkLists) map[string]float64 {
	scores := map[string]float64{}
	if lists == nil {
		return scores
	}
	keep := func(items ...string) {
		for _, item := range items {
			scores[item] = 1
		}
	}
	var bare []string
	for i, name := range slices.Concat(lists.Tables, s.joinPairs(lists.Columns)) {
		inTables := i < len(lists.Tables)
		name, starred := strings.CutSuffix(name, ".*")
		switch item := s.find(name); {
		case item != "" && (starred || lists.Columns == nil):
			keep(item)
			keep(s.columnsOf[item]...)
		case item != "" && (inTables || len(lists.Tables) == 0 || s.named[plainName(name)] == nil):
			keep(item)
		case !inTables && s.named[plainName(name)] != nil:
			bare = append(bare, plainName(name))
		case !inTables || lists.Columns == nil:
			keep(plainName(name))
		}
	}
	// A column without its table is that of every kept table that has it, or else of every table.
	for _, name := range bare {
		inKept := slices.DeleteFunc(slices.Clone(s.named[name]), func(item string) bool { return scores[s.tableOf[item]] == 0 })
		if len(inKept) == 0 {
			inKept = s.named[name]
		}
		keep(inKept...)
	}
	return scores
}

func (s *schemaItems) outcome(scores map[string]float64, gold []string, threshold float64) *LinkOutcome {
	outcome := &LinkOutcome{LinksMissed: []string{}, TablesMissed: []string{}}
	keptTables := map[string]bool{}
	keptColumns := 0.0
	for item, table := range s.tableOf {
		if scores[item] >= threshold {
			keptTables[table] = true
			keptColumns += fraction(item != table)
		}
	}
	outcome.SchemaKept = ratio(keptColumns, float64(len(s.tableOf)-len(s.columnsOf)))
	for _, item := range gold {
		table := s.tableOf[item]
		if item != table && scores[item] < threshold {
			outcome.LinksMissed = append(outcome.LinksMissed, item)
		}
		if !keptTables[table] && !slices.Contains(outcome.TablesMissed, table) {
			outcome.TablesMissed = append(outcome.TablesMissed, table)
		}
	}
	return outcome
}
