package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"textsql/model/torch"
)

func init() { commands = append(commands, setupCommand) }

func setupCommand() *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use:   "setup",
		Short: "Prepare the tensor runtime that training and local models need",
		Long: `Prepare the tensor runtime that training and local models need.

It uses the libtorch given, or else the active Python's PyTorch, or else installs
one into your cache folder. It then compiles a small bridge, which needs g++.`,
		Example: "  textsql setup\n  textsql setup --libtorch ~/libtorch",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			installation, err := torch.Setup(command.Context(), folder, command.ErrOrStderr())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "The tensor runtime is ready: libtorch %s in %s\n", installation.Version, installation.Root)
			return err
		},
	}
	command.Flags().StringVar(&folder, "libtorch", "", "`folder` of a libtorch, or of an environment that has PyTorch")
	return command
}

// registerHardwareFlags adds the flags of every command that runs a local model.
func registerHardwareFlags(flags *pflag.FlagSet, options *torch.Options) {
	flags.StringVar(&options.Device, "device", "auto", "where a local model computes: auto, cpu, cuda or cuda:N")
	flags.StringVar(&options.DType, "dtype", "auto", "its precision: fp32, bf16, or auto for bf16 where the hardware has it")
	flags.IntVar(&options.Threads, "threads", 0, "its CPU threads (default one for each core)")
}
