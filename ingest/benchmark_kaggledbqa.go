package ingest

import (
	"path/filepath"
	"slices"

	"textsql/dataset"
)

func init() {
	register(Benchmark{
		Name:    dataset.KaggleDBQA,
		Rule:    "spider",
		Metrics: []string{"em"},
		recognises: func(file questionFile) bool {
			return file.hasKeys("query_toks") && slices.Contains(kaggleDatabases, file.first.values[fieldDatabase])
		},
		addSideFiles: func(s *Source) {
			// Its questions lie in examples/.
			s.addSurroundings(filepath.Join(filepath.Dir(s.file), ".."), stem(s.file))
		},
	})
}

// kaggleDatabases tell KaggleDBQA from Spider, whose record layout it shares.
var kaggleDatabases = []string{
	"GeoNuclearData", "GreaterManchesterCrime", "Pesticide", "StudentMathScore",
	"TheHistoryofBaseball", "USWildFires", "WhatCDHipHop", "WorldSoccerDataBase",
}
