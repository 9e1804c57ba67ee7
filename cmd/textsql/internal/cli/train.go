package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/internal/provenance"
	"textsql/model/torch"
	"textsql/train"
)

// trainers holds a constructor for each subcommand of train; each file adds its own.
var trainers []func() *cobra.Command

func init() { commands = append(commands, trainCommand) }

func trainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "train",
		Short: "Fine-tune a model",
		Long: `Fine-tune a model. Run the same command again to resume after a break.

Under torchrun --no-python or Slurm's srun, the processes train one model together.`,
		Example: "  textsql train jolt spider/train_spider.json --out jolt\n  textsql train schemaless questions.csv --model google/flan-t5-small --out t5",
	}
	for _, build := range trainers {
		command.AddCommand(build())
	}
	return command
}

// trainFlags are the flags of every trainer.
type trainFlags struct {
	options train.Options
	flags   *pflag.FlagSet
}

// register adds the flags, with the values of the trainer's default preset.
func (f *trainFlags) register(command *cobra.Command, defaults train.Options) {
	f.options, f.flags = defaults, pflag.NewFlagSet("train", pflag.ContinueOnError)
	flags, o := f.flags, &f.options
	flags.StringVar(&o.Model, "model", o.Model, "Hugging Face id or folder of the `model` to start from")
	flags.StringVar(&o.Out, "out", "", "the `folder` for the model, its log and its checkpoint")
	flags.Int64Var(&o.Seed, "seed", o.Seed, "seed of all random choices")
	flags.IntVar(&o.Epochs, "epochs", o.Epochs, "passes over the examples")
	flags.IntVar(&o.MaxSteps, "max-steps", o.MaxSteps, "end the run and its schedule after `N` updates")
	flags.IntVar(&o.BatchSize, "batch-size", o.BatchSize, "examples in one update, over all processes")
	flags.Float64Var(&o.LearningRate, "learning-rate", o.LearningRate, "the highest learning `rate`")
	flags.Float64Var(&o.FinalLearningRate, "final-learning-rate", o.FinalLearningRate, "the `rate` at the end of the schedule")
	flags.Float64Var(&o.Warmup, "warmup", o.Warmup, "the `share` of the schedule over which the rate rises")
	flags.StringVar(&o.Schedule, "schedule", o.Schedule, "how the rate falls: cosine, linear or constant")
	flags.Float64Var(&o.WeightDecay, "weight-decay", o.WeightDecay, "AdamW's weight decay")
	flags.Float64Var(&o.Clip, "clip", o.Clip, "the largest gradient `norm`; 0 clips nothing")
	flags.IntVar(&o.LoRARank, "lora-rank", o.LoRARank, "the `rank` of LoRA; 0 trains every weight")
	flags.Float64Var(&o.LoRAAlpha, "lora-alpha", o.LoRAAlpha, "LoRA's `alpha`: an adapter's term is scaled by alpha/rank")
	flags.Float64Var(&o.LoRADropout, "lora-dropout", o.LoRADropout, "the `share` of an adapter's inputs that is dropped")
	flags.IntVar(&o.ValidateEvery, "validate-every", o.ValidateEvery, "validate every `N` updates; 0 means each epoch")
	flags.StringVar(&o.KeepBest, "keep-best", o.KeepBest, "keep the model with the best value of this validation `metric`, not the last")
	flags.IntVar(&o.PassTokens, "pass-tokens", o.PassTokens, "the most `tokens` in one forward pass (default 1024 on a CPU, 4096 on a GPU)")
	flags.DurationVar(&o.CheckpointEvery, "checkpoint-every", 5*time.Minute, "the `time` between checkpoints")
	flags.DurationVar(&o.TimeLimit, "time-limit", 0, "pause after this `time`, with the model so far in OUT/snapshot")
	flags.BoolVar(&o.Restart, "restart", false, "discard an earlier run in the output folder")
	registerHardwareFlags(flags, &o.Hardware)
	command.Flags().AddFlagSet(flags)
}

// resolve returns a preset's options with the flags that the user gave laid over
// them. Inputs are the files that the run reads, for its provenance.
func (f *trainFlags) resolve(command *cobra.Command, preset train.Options, inputs ...string) (train.Options, error) {
	given := map[*pflag.Flag]string{}
	f.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			given[flag] = flag.Value.String()
		}
	})
	f.options = preset
	for flag, value := range given {
		if err := flag.Value.Set(value); err != nil {
			return train.Options{}, err
		}
	}
	options := f.options
	if options.Out == "" {
		return options, usageErrorf("--out is needed")
	}
	err := options.Check()
	if err != nil {
		return options, usageError{err}
	}
	options.Progress, options.Provenance = command.ErrOrStderr(), newProvenance(command, options.Seed)
	if !torch.Leads() {
		options.Progress = io.Discard
	}
	options.Provenance.Inputs, err = provenance.Hash(command.Context(), inputs...)
	return options, err
}

// printTrainingResult says where the model is. Among several processes only the first prints.
func printTrainingResult(command *cobra.Command, result train.Result) error {
	if result.Folder == "" {
		return nil
	}
	text := fmt.Sprintf("Trained for %d of %d steps in %s; loss %.4f.\n", result.Steps, result.TotalSteps, time.Duration(result.Seconds)*time.Second, result.Loss)
	if len(result.Validation) > 0 {
		text += fmt.Sprintf("Validation at step %d: %s.\n", result.ValidationStep, result.Validation)
	}
	if result.Finished {
		text += fmt.Sprintf("The model is in %s.\n", result.Folder)
	} else {
		text += fmt.Sprintf("Paused at the time limit: run the command again to go on. The model so far is in %s.\n", result.Folder)
	}
	_, err := fmt.Fprint(command.OutOrStdout(), text)
	return err
}
