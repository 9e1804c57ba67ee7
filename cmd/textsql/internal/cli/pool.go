package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"textsql/bootstrap"
	"textsql/demopool"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/options"
	"textsql/internal/parallel"
	"textsql/model/llm"
	"textsql/retriever"
)

func init() { commands = append(commands, poolCommand) }

func poolCommand() *cobra.Command {
	command := &cobra.Command{Use: "pool", Short: "Work on a pool of demonstrations", Example: "  textsql pool stats pool.db"}
	command.AddCommand(poolImportCommand(), poolExportCommand(), poolSearchCommand(), poolStatsCommand())
	return command
}

func poolImportCommand() *cobra.Command {
	var f poolFlags
	var o bootstrap.ImportOptions
	command := &cobra.Command{
		Use:   "import POOL FILE...",
		Short: "Verify demonstrations and add them",
		Long: `Add the demonstrations of JSON or JSON Lines files whose code gives their gold's result.
A record has db_id, question, sql and code, or SQL and query as in Dialect-SQL's released pools.`,
		Example: "  textsql pool import pool.db spider-train-orm.json --databases spider/database",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(command *cobra.Command, arguments []string) error {
			if f.Failures != "" && len(arguments) > 2 {
				return options.Mistakef("--failures takes the failures of one FILE")
			}
			o.Pool = arguments[0]
			f.apply(command, &o)
			for _, path := range arguments[1:] {
				result, err := bootstrap.Import(command.Context(), path, o)
				if err != nil {
					return err
				}
				if err := f.print(command, o.Pool, result); err != nil {
					return err
				}
			}
			return nil
		},
	}
	f.register(command, &o)
	return command
}

func poolExportCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:     "export POOL [--out FILE]",
		Short:   "Write a pool as JSON Lines or Parquet",
		Example: "  textsql pool export pool.db --out pool.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			write := demopool.WriteJSONLines
			if extension := strings.ToLower(filepath.Ext(out)); extension == ".parquet" {
				write = demopool.WriteParquet
			} else if extension != ".jsonl" && !isStandardOutput(out) {
				return options.Mistakef("--out must end in .jsonl or .parquet")
			}
			if err := atomicfile.CheckNotInput(out, arguments[0]); err != nil {
				return err
			}
			entries, err := demopool.Read(command.Context(), arguments[0])
			if err != nil {
				return err
			}
			if err := writeOutput(command, out, func(file io.Writer) error { return write(file, entries) }); err != nil || isStandardOutput(out) {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %d entries to %s\n", len(entries), out)
			return err
		},
	}
	command.Flags().StringVar(&out, "out", "", "the .jsonl or .parquet `file` to write (default: JSON Lines on standard output)")
	return command
}

type searchOptions struct {
	Retriever retriever.Choice
	K         int    `option:"k" short:"k" help:"the number of demonstrations"`
	Database  string `option:"database,input" help:"the SQLite <file> or URL that the question is about"`
	JSONLines bool   `option:"jsonl" help:"print each entry, with its score, as JSON"`
	// shared holds the cache, the key and the hardware of an embedding model.
	shared llm.Options
}

func poolSearchCommand() *cobra.Command {
	o := searchOptions{Retriever: retriever.DefaultChoice(), K: 8, shared: llm.DefaultOptions()}
	command := &cobra.Command{
		Use:   `search POOL "question"`,
		Short: "Show the demonstrations that are most like a question",
		Long: `Show the demonstrations that are most like a question.
With --database they are those that a prompt would hold. Without, there is no schema whose words could be masked, so --mask defaults to none.`,
		Example: `  textsql pool search pool.db "Which singers are older than 30?" --retriever bm25`,
		Args:    cobra.ExactArgs(2),
		RunE:    o.run,
	}
	addOptions(command, &o, &o.shared.Hardware)
	addOnly(command, &o.shared, "api-key-env", "cache")
	return command
}

func (o *searchOptions) run(command *cobra.Command, arguments []string) error {
	ctx, query := command.Context(), retriever.Query{Question: arguments[1]}
	if err := cmp.Or(options.Check(o), o.Retriever.Check()); err != nil {
		return err
	} else if strings.TrimSpace(query.Question) == "" {
		return options.Mistakef("the question is empty")
	}
	entries, err := demopool.Read(ctx, arguments[0])
	if err != nil {
		return err
	}
	if o.Database != "" {
		catalog, id, err := ingest.OpenSingle(o.Database)
		if err != nil {
			return err
		}
		defer catalog.Close()
		if query.Schema, err = catalog.Schema(ctx, id); err != nil {
			return err
		}
	} else if !command.Flags().Changed("mask") {
		o.Retriever.Mask = retriever.MaskNone
	}
	finder, err := o.Retriever.Open(ctx, o.shared, command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer finder.Close()
	index, err := finder.Index(ctx, entries)
	if err != nil {
		return err
	}
	matches, err := index.Search(ctx, query, o.K)
	if err != nil {
		return err
	} else if o.JSONLines {
		return writeJSONLines(command, "", parallel.Values(matches))
	}
	for _, match := range matches {
		text := fmt.Sprintf("# %.3f  %s#%d  %s\n# %s\n%s\n", match.Score, match.Origin, match.Index, match.DatabaseID, match.Question, match.Code)
		if _, err := fmt.Fprintln(command.OutOrStdout(), printable(text, "\n\t")); err != nil {
			return err
		}
	}
	return nil
}

func poolStatsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "stats POOL",
		Short:   "Count a pool's entries by origin, author, round and proof",
		Example: "  textsql pool stats pool.db",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			entries, err := demopool.Read(command.Context(), arguments[0])
			if err != nil {
				return err
			}
			stats := demopool.Count(entries)
			if asJSON {
				return json.NewEncoder(command.OutOrStdout()).Encode(stats)
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "entries    %d\ndatabases  %d\neasy       %d\nhard       %d\norigins    %s\nauthors    %s\nrounds     %s\nverified   %s\n",
				stats.Entries, stats.Databases, stats.Easy, stats.Hard, counts(stats.Origins), counts(stats.Authors), counts(stats.Rounds), counts(stats.Verified))
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func counts[Key ~string | int](byKey map[Key]int) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		parts = append(parts, fmt.Sprintf("%v: %d", key, byKey[key]))
	}
	return printable(strings.Join(parts, ", "), "")
}
