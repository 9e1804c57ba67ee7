package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/model/torch/torchtest"
)

func TestTrainingFlagsLieOverAPreset(t *testing.T) {
	torchtest.Require(t)
	const stored = "../../testdata/version1/"
	out := t.TempDir()
	// A flag that repeats the default preset's value, as this beta does, still counts as given.
	mustRun(t, "train", "jolt", stored+"data/questions.jsonl", "--model", stored+"base/decoder", "--preset", "released", "--beta", "0.2",
		"--limit", "2", "--lora-rank", "2", "--max-steps", "1", "--threads", "1", "--out", out)
	record, _ := os.ReadFile(filepath.Join(out, "training.json"))
	if got := gjson.GetBytes(record, "provenance.options.[beta,link-weight,limit]").Raw; got != `["0.2","0.8","2"]` {
		t.Errorf("the beta, the link weight and the limit are %s", got)
	}
}
