package demopool

import (
	"io"

	"github.com/parquet-go/parquet-go"

	"textsql/internal/jsonlines"
	"textsql/internal/parallel"
)

// WriteJSONLines writes one object for each entry.
func WriteJSONLines(out io.Writer, entries []Entry) error {
	return jsonlines.Write(out, parallel.Values(entries))
}

// WriteParquet writes one row for each entry, with the fields of WriteJSONLines.
func WriteParquet(out io.Writer, entries []Entry) error {
	return parquet.Write(out, entries, parquet.Compression(&parquet.Snappy))
}

// Stats count a pool's entries.
type Stats struct {
	Entries   int            `json:"entries"`
	Databases int            `json:"databases"`
	Easy      int            `json:"easy"`
	Hard      int            `json:"hard"`
	Origins   map[string]int `json:"origins"`
	Authors   map[string]int `json:"authors"`
	Rounds    map[int]int    `json:"rounds"`
	Verified  map[Proof]int  `json:"verified"`
}

// Count returns the statistics of entries.
func Count(entries []Entry) Stats {
	stats := Stats{Entries: len(entries), Origins: map[string]int{}, Authors: map[string]int{}, Rounds: map[int]int{}, Verified: map[Proof]int{}}
	databases := map[string]bool{}
	for _, entry := range entries {
		databases[entry.DatabaseID] = true
		stats.Origins[entry.Origin]++
		stats.Authors[entry.Author]++
		stats.Rounds[entry.Round]++
		stats.Verified[entry.Verified]++
		if entry.Hard {
			stats.Hard++
		}
	}
	stats.Databases, stats.Easy = len(databases), stats.Entries-stats.Hard
	return stats
}
