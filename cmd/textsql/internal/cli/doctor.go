package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"textsql/engine"
	"textsql/model"
	"textsql/model/torch"
)

func init() { commands = append(commands, doctorCommand) }

func doctorCommand() *cobra.Command {
	var servers []string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Show which optional parts are ready, and how to get the rest",
		Long: `Show which optional parts are ready, and how to get the rest.

It checks each GPU's results against the CPU's, and contacts no server but those
given with --engine. The exit status is 1 if a part is there but does not work.`,
		Example: "  textsql doctor\n  textsql doctor --engine postgres://localhost/spider",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			findings := slices.Concat([]finding{examineSQLite(ctx)}, examineServers(ctx, servers), examineRuntime(ctx), []finding{examineKey()})
			table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
			var problems []error
			for _, one := range findings {
				status, detail := "ready", one.detail
				if one.absent {
					status = "absent"
				}
				if one.err != nil {
					status, detail = "broken", "see below"
					problems = append(problems, fmt.Errorf("%s: %w", one.part, one.err))
				}
				fmt.Fprintf(table, "%s\t%s\t%s\n", one.part, status, detail)
			}
			return errors.Join(append(problems, table.Flush())...)
		},
	}
	command.Flags().StringArrayVar(&servers, "engine", nil, "also try the database server at this `URL` (repeatable)")
	return command
}

// A finding is one line of the doctor's table. For a part that is absent, the detail says how to get it.
type finding struct {
	part, detail string
	absent       bool
	err          error
}

func examineSQLite(ctx context.Context) finding {
	database, err := engine.BuildSQLite(ctx, "")
	if err != nil {
		return finding{part: "SQLite", err: err}
	}
	defer database.Close()
	return finding{part: "SQLite", detail: database.Version() + ", built in: all that ingest, labels, eval and report need"}
}

func examineServers(ctx context.Context, addresses []string) (findings []finding) {
	if len(addresses) == 0 {
		return []finding{{part: "Database servers", absent: true, detail: "the drivers are built in; give --engine URL to try a server"}}
	}
	for _, address := range addresses {
		one := finding{part: engine.Redact(address)}
		var server *engine.Server
		if server, one.err = engine.Connect(ctx, address); one.err == nil {
			one.detail, one.err = fmt.Sprint(server.Dialect(), " ", server.Version()), server.Close()
		}
		findings = append(findings, one)
	}
	return findings
}

func examineRuntime(ctx context.Context) []finding {
	const part = "Tensor runtime"
	installation, err := torch.Installed()
	if errors.Is(err, torch.ErrNotSetUp) {
		return []finding{{part: part, absent: true, detail: "train and local models need it: run `textsql setup`"}}
	}
	var threads, gpus int
	if err == nil {
		err = torch.Run(func() error {
			threads, gpus = torch.Threads(), torch.GPUs()
			return nil
		})
	}
	if err != nil {
		return []finding{{part: part, err: err}}
	}
	findings := []finding{{part: part, detail: fmt.Sprintf("libtorch %s in %s", installation.Version, installation.Root)}}
	placement, err := torch.Options{Device: "cpu"}.Apply()
	findings = append(findings, finding{part: "CPU", detail: fmt.Sprintf("%d threads, %s by default", threads, placement.DType), err: err})
	for index := range gpus {
		device := torch.Device(fmt.Sprint("cuda:", index))
		findings = append(findings, finding{part: "GPU " + string(device), detail: "its results equal the CPU's", err: model.CheckDevice(ctx, device)})
	}
	if gpus == 0 && installation.CUDA {
		findings = append(findings, finding{part: "GPU", absent: true, detail: "libtorch sees none: check nvidia-smi and CUDA_VISIBLE_DEVICES"})
	} else if gpus == 0 {
		findings = append(findings, finding{part: "GPU", absent: true, detail: "this libtorch is for CPUs: give `textsql setup --libtorch` one built for CUDA"})
	}
	return findings
}

func examineKey() finding {
	const part, variable = "Language model key", "OPENAI_API_KEY"
	if os.Getenv(variable) == "" {
		return finding{part: part, absent: true, detail: "set " + variable + " for a hosted model; a server of your own needs only --base-url"}
	}
	return finding{part: part, detail: variable + " is set"}
}
