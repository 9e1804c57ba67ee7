package predict

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/internal/english"
	"textsql/labels"
)

// Lexical is the schema linker that needs no model: it scores an item by the
// words that its name shares with the question. It writes no SQL.
type Lexical struct{}

// Open implements MethodOptions, of which Lexical has none.
func (Lexical) Open(context.Context, *Job) (Method, error) { return Lexical{}, nil }

// Pace implements Method.
func (Lexical) Pace() Pace { return Pace{Batch: 256, Concurrency: runtime.GOMAXPROCS(0)} }

// Close implements Method.
func (Lexical) Close() error { return nil }

// Answer implements Method.
func (Lexical) Answer(_ context.Context, requests []Request) ([]Answer, error) {
	answers := make([]Answer, len(requests))
	prepared := map[*dataset.Schema]*schemaWords{}
	for i, request := range requests {
		if prepared[request.Schema] == nil {
			prepared[request.Schema] = wordsOfSchema(request.Schema)
		}
		answers[i].LinkScores = prepared[request.Schema].score(english.Stems(request.Question + " " + request.Evidence))
	}
	return answers, nil
}

type schemaWords struct {
	items  []string
	tables []tableWords
}

type tableWords struct {
	name    []string
	columns []columnWords
}

type columnWords struct {
	name   []string
	values [][]string
	// joins lists the tables that a foreign key ties this column to.
	joins []int
}

func wordsOfSchema(schema *dataset.Schema) *schemaWords {
	result := &schemaWords{items: labels.Items(schema), tables: make([]tableWords, len(schema.Tables))}
	for i, table := range schema.Tables {
		result.tables[i].name = english.Stems(table.Name)
		for _, column := range table.Columns {
			entry := columnWords{name: english.Stems(column.Name)}
			for _, value := range column.Examples {
				if text, isText := value.(string); isText && len(text) > 2 && len(text) < 100 {
					entry.values = append(entry.values, english.Stems(text))
				}
			}
			result.tables[i].columns = append(result.tables[i].columns, entry)
		}
	}
	join := func(table int, names []string, other int) {
		for i, column := range schema.Tables[table].Columns {
			if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
				entry := &result.tables[table].columns[i]
				entry.joins = append(entry.joins, other)
			}
		}
	}
	for child, table := range schema.Tables {
		for _, key := range table.ForeignKeys {
			wanted := dataset.Table{Schema: key.ParentSchema, Name: key.Parent}
			parent := dataset.IndexOfName(schema.Tables, wanted.FullName(), (*dataset.Table).FullName)
			if parent >= 0 && parent != child {
				join(child, key.Columns, parent)
				join(parent, key.ParentColumns, child)
			}
		}
	}
	return result
}

// score uses round weights that were fitted to no benchmark. A table is relevant
// as far as it or a column is named; a column counts for more in a relevant
// table; and a key counts when the tables at both of its ends are relevant.
func (s *schemaWords) score(question []string) map[string]float64 {
	mentions := make([][]float64, len(s.tables))
	relevance := make([]float64, len(s.tables))
	bestColumn := make([]float64, len(s.tables))
	for i, table := range s.tables {
		for _, column := range table.columns {
			mention := share(column.name, question)
			if slices.ContainsFunc(column.values, func(value []string) bool { return share(value, question) == 1 }) {
				mention = 1
			}
			mentions[i] = append(mentions[i], mention)
			bestColumn[i] = max(bestColumn[i], mention)
		}
		relevance[i] = 0.75*share(table.name, question) + 0.25*bestColumn[i]
	}
	scores := make(map[string]float64, len(s.items))
	items := s.items
	for i, table := range s.tables {
		for j, column := range table.columns {
			score := mentions[i][j] * mentions[i][j] * (0.5 + 0.5*relevance[i])
			for _, other := range column.joins {
				score = max(score, 0.75*relevance[i]*relevance[other])
			}
			scores[items[j]] = max(score, 0.04*relevance[i])
		}
		// A table item stands for a table that is used without any of its columns.
		scores[items[len(table.columns)]] = 0.5 * relevance[i] * (1 - 0.75*bestColumn[i])
		items = items[len(table.columns)+1:]
	}
	return scores
}

// share is the fraction of a name's words that the question holds.
func share(name, question []string) float64 {
	found := 0
	for _, word := range name {
		if slices.Contains(question, word) {
			found++
		}
	}
	return float64(found) / float64(max(len(name), 1))
}
