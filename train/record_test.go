package train

import (
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/options"
)

func TestARecordOfVersion1(t *testing.T) {
	const stored = `{"format_version": 1, "provenance": {"inputs": [{"sha256": "a"}]}, "identity": {"model": "\"m\"", "seed": "1000000",
		"learning_rate": "0.000018", "clip": "1000000", "keep_best": "\"\"", "task.causal": "true", "examples": "1e5", "input files": "0"}}`
	for want, change := range map[string]func(o *Options, causal *bool, input *dataset.Input){
		"":                   func(*Options, *bool, *dataset.Input) {},
		"--learning-rate":    func(o *Options, _ *bool, _ *dataset.Input) { o.LearningRate = 1.9e-5 },
		"--no-bidirectional": func(_ *Options, causal *bool, _ *dataset.Input) { *causal = false },
		"input files":        func(_ *Options, _ *bool, input *dataset.Input) { input.SHA256 = "c" },
	} {
		shared := Options{Model: "m", Seed: 1000000, LearningRate: 1.8e-5, Clip: 1e6}
		shared.Hardware.DType = "bf16"
		own := struct {
			Causal bool `option:"no-bidirectional"`
		}{true}
		now := runRecord{declarations: []any{&shared, &own}, Provenance: dataset.Provenance{Inputs: []dataset.Input{{SHA256: "a"}, {SHA256: "b"}}}}
		change(&shared, &own.Causal, &now.Provenance.Inputs[0])
		now.Identity = options.Values(&shared, &own)
		now.Identity[examplesDigest], now.Identity[inputsDigest] = "1e5", "1"
		var record runRecord
		if !record.parse([]byte(stored), t.TempDir()) {
			t.Fatal("the record cannot be read")
		}
		if got := record.difference(now); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got the difference %q, want %q", got, want)
		}
	}
}
