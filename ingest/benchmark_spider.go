package ingest

import (
	"path/filepath"
	"strings"

	"textsql/dataset"
)

func init() {
	register(Benchmark{
		Name:       dataset.Spider,
		Rule:       "spider",
		Metrics:    []string{"em"},
		recognises: isSpider,
		imitated:   true,
		fields:     map[string]field{"spidersynquestion": fieldQuestion},
	})
}

func isSpider(file questionFile) bool {
	switch {
	case file.format == formatLines: // Only its surroundings tell whose a gold file is.
		return file.hasTablesFile("tables.json")
	case file.hasKeys("query", "db_id") && strings.Contains(strings.ToLower(stem(file.path)), "spider"):
		return true
	case file.hasKeys("query", "db_id") && isFile(filepath.Join(filepath.Dir(file.path), "tables.json")):
		return true
	}
	return file.hasKeys("query_toks") || file.hasKeys("SpiderSynQuestion")
}
