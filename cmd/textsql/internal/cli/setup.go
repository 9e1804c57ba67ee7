package cli

import (
	"fmt"

	"github.com/spf13/cobra"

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
