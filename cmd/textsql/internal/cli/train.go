package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/internal/options"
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

// addTrainerOptions is addOptions without those that only a preset sets, which have no help.
func addTrainerOptions(command *cobra.Command, declaration any) {
	options.Flags(declaration).VisitAll(func(flag *pflag.Flag) {
		if flag.Usage != "" {
			command.Flags().AddFlag(flag)
		}
	})
}

// trainingProgress is where a trainer reports. Among several processes only the first does.
func trainingProgress(command *cobra.Command) io.Writer {
	if !torch.Leads() {
		return io.Discard
	}
	return command.ErrOrStderr()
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
