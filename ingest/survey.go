package ingest

import (
	"strconv"
	"strings"

	"textsql/dataset"
	"textsql/internal/hashkey"
)

// A survey collects what is worth a warning during one pass over the examples.
type survey struct {
	databases []string
	// positions finds a db_id in databases, and ids counts up to 2. Both go by hashes.
	positions   map[uint64]int32
	ids         map[uint64]int8
	repeated    []string
	withoutGold []string
	// withoutQuestion counts as a fault only beside examples that have one: gold files have none.
	withoutQuestion int
	examples        int
}

func newSurvey() *survey { return &survey{positions: map[uint64]int32{}, ids: map[uint64]int8{}} }

func (s *survey) add(example *dataset.Example) {
	key := hashkey.Quick(example.DatabaseID)
	if _, seen := s.positions[key]; !seen {
		s.positions[key] = int32(len(s.databases))
		// Values are slices of their record's text, which they would keep alive.
		s.databases = append(s.databases, strings.Clone(example.DatabaseID))
	}
	example.DatabaseID = s.databases[s.positions[key]]
	if example.ID != "" {
		example.ID = strings.Clone(example.ID)
		key := hashkey.Quick(example.ID)
		if s.ids[key] == 1 {
			s.repeated = append(s.repeated, example.ID)
		}
		s.ids[key] = min(s.ids[key]+1, 2)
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
