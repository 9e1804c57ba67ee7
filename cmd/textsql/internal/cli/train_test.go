package cli

import (
	"testing"
	"time"

	"github.com/spf13/cobra"

	"textsql/train"
)

func TestTrainingFlagsLieOverAPreset(t *testing.T) {
	var flags trainFlags
	command := &cobra.Command{Use: "tune"}
	command.SetContext(t.Context())
	flags.register(command, train.Options{Model: "a", Epochs: 3, BatchSize: 6, LearningRate: 1e-5})
	// A flag that repeats the default preset's value still counts as given.
	if err := command.ParseFlags([]string{"--out", "x", "--epochs", "3", "--time-limit", "1m"}); err != nil {
		t.Fatal(err)
	}
	got, err := flags.resolve(command, train.Options{Model: "b", Epochs: 5, BatchSize: 2, LearningRate: 2e-5})
	if err != nil || got.Model != "b" || got.Epochs != 3 || got.BatchSize != 2 || got.TimeLimit != time.Minute || got.Provenance.Options["batch-size"] != "2" {
		t.Errorf("got %+v, %v", got, err)
	}
}
