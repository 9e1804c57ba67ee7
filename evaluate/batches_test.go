package evaluate

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"testing"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/ingest/sample"
)

func TestBatchesGiveTheSameRun(t *testing.T) {
	paths := must(sample.Write(t.Context(), t.TempDir()))
	score := func(retention Retention) (*Run, []string) {
		options := Options{Previews: true, Retention: retention, batchRecords: 7 * len(paths.Predictions)}
		run, folder := scoreFiles(t, paths.Questions, ingest.Options{Limit: 30}, options, paths.Predictions...), t.TempDir()
		check(t, run.Write(folder))
		return run, RunFiles(folder)
	}
	whole, wholeFiles := score(KeepInMemory)
	batched, batchedFiles := score(KeepOnDisk)
	for i, path := range wholeFiles {
		if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(batchedFiles[i]))) {
			t.Errorf("%s differs", path)
		}
	}
	summaries := func(run *Run) map[string]Summary {
		all := map[string]Summary{}
		for _, system := range run.Systems {
			for _, dimension := range Dimensions {
				for _, slice := range SliceBy(dimension, system.Records) {
					all[fmt.Sprint(system.Name, dimension, slice.Name)] = run.SummarizeQuickly(slice.Records)
				}
			}
		}
		return all
	}
	if !reflect.DeepEqual(summaries(whole), summaries(batched)) || batched.Systems[0].Records[29].Prediction != "" {
		t.Error("the scores differ, or the texts were kept")
	}
}

func TestAnExampleWithoutLinkScoresMissesItsLinks(t *testing.T) {
	f := newFixture(t, "SELECT a FROM t", "", "SELECT b FROM t", "")
	f.system.Predictions[0] = dataset.Prediction{LinkScores: map[string]float64{"t.a": 1}}
	run := must(f.evaluate(t.Context(), Options{}))
	if recall := run.SummarizeQuickly(run.Systems[0].Records).Scores[LinkRecall]; recall.Value != 0.5 {
		t.Errorf("got %+v", recall)
	}
	f.system.Predictions[0].LinkScores = map[string]float64{"db.t.a": 1}
	if _, err := f.evaluate(t.Context(), Options{}); err == nil {
		t.Error("links of another form were scored")
	}
}
