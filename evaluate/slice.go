package evaluate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Dimension is a way to slice examples.
type Dimension string

// The dimensions. An example has any number of features.
const (
	ByHardness   Dimension = "hardness"
	ByDifficulty Dimension = "difficulty"
	ByDatabase   Dimension = "database"
	ByFeature    Dimension = "feature"
	ByTurn       Dimension = "turn"
)

// Dimensions lists every dimension.
var Dimensions = []Dimension{ByHardness, ByDifficulty, ByDatabase, ByFeature, ByTurn}

// A Slice is the records that share one value of a dimension.
type Slice struct {
	Name    string
	Records []Record
}

// SliceBy groups records: grades from easy to hard, other values by name.
// Examples without a value are in no slice.
func SliceBy(dimension Dimension, records []Record) []Slice {
	groups := map[string][]Record{}
	for _, record := range records {
		if dimension != ByDatabase {
			// Other slices part the turns of a dialogue.
			record.InteractionEM, record.InteractionEX = nil, nil
		}
		for _, name := range record.Example.values(dimension) {
			if name != "" {
				groups[name] = append(groups[name], record)
			}
		}
	}
	grades := []string{"simple", "easy", "moderate", "medium", "challenging", "hard", "extra"}
	names := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(grades, a), slices.Index(grades, b)), cmp.Compare(a, b))
	})
	result := make([]Slice, len(names))
	for i, name := range names {
		result[i] = Slice{name, groups[name]}
	}
	return result
}

func (e *Example) values(dimension Dimension) []string {
	switch {
	case dimension == ByHardness:
		return []string{e.Hardness}
	case dimension == ByDifficulty:
		return []string{e.Difficulty}
	case dimension == ByDatabase:
		return []string{e.DatabaseID}
	case dimension == ByFeature:
		return e.Features
	case dimension == ByTurn && e.Turn > 4:
		return []string{"turn 5+"}
	case dimension == ByTurn && e.Turn > 0:
		return []string{fmt.Sprint("turn ", e.Turn)}
	}
	return nil
}
