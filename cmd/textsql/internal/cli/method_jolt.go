package cli

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/methods/jolt"
	"textsql/predict"
)

func init() {
	methods["jolt"] = method{
		summary:  "links the schema, prunes it and writes SQL, with a model from `train jolt`",
		register: registerJOLT,
	}
}

func registerJOLT(flags *pflag.FlagSet) methodOpener {
	options := predict.DefaultJOLTOptions()
	flags.StringVar(&options.Model, "model", "", "the trained model's `folder`")
	flags.BoolVar(&options.Untuned, "untuned", false, "the baseline: give the whole schema to --model's base, or to any Llama or Qwen2 model")
	flags.StringVar((*string)(&options.Schema), "schema", string(options.Schema), "write SQL from the linked, full or gold schema")
	flags.Float64Var(&options.Threshold, "threshold", options.Threshold, "the probability from which an item is linked")
	flags.BoolVar(&options.LinkOnly, "link-only", false, "write link scores and no SQL")
	scores := flags.String("link-scores", "", "take the link scores from this prediction `file` and skip the linking pass")
	flags.IntVar(&options.Resamples, "resamples", 0, "sample this many more queries when the first does not run")
	flags.Uint64Var(&options.Seed, "seed", 0, "the seed of --resamples")
	flags.IntVar(&options.MaxNewTokens, "max-new-tokens", options.MaxNewTokens, "the most tokens of an answer")
	flags.IntVar(&options.BatchSize, "batch-size", options.BatchSize, "the most questions to answer together")
	registerHardwareFlags(flags, &options.Hardware)
	markOperational(flags, "batch-size", "threads", "device")

	return func(ctx context.Context, job *methodJob) (_ predict.Method, err error) {
		if *scores != "" {
			if options.LinkScores, err = readLinkScores(*scores, job); err != nil {
				return nil, err
			}
		}
		if err := options.Check(); err != nil {
			return nil, usageError{err}
		}
		var dialect dataset.Dialect
		for _, request := range job.requests {
			if dialect = request.GoldDialect; request.Dialect != dialect {
				return nil, usageErrorf("--method jolt answers in the dialect of the data set, so it takes no --engine of another")
			}
		}
		if options.Schema == predict.GoldSchema && job.selection == nil {
			return nil, usageErrorf("--schema gold needs a data set's golds")
		}
		opened, err := predict.OpenJOLT(ctx, options, dialect)
		if err != nil {
			return nil, err
		}
		// Not the whole folder, which may hold checkpoints and this very output.
		weights, _ := fs.Glob(os.DirFS(options.Model), "*.safetensors")
		linker, _ := fs.Glob(os.DirFS(options.Model), jolt.LinkerFolder+"/*.safetensors")
		for _, name := range append(weights, linker...) {
			job.inputs = append(job.inputs, filepath.Join(options.Model, name))
		}
		if opened.TrainedWithDescriptions() && !job.descriptions {
			opened.Close()
			return nil, usageErrorf("the model was trained with --descriptions, so it needs that flag here too")
		}
		return opened, nil
	}
}

func readLinkScores(path string, job *methodJob) (map[int]map[string]float64, error) {
	if job.selection == nil {
		return nil, usageErrorf("--link-scores needs a data set")
	}
	system, err := ingest.ReadPredictions(path, job.selection)
	job.inputs = append(job.inputs, path)
	scores := map[int]map[string]float64{}
	for _, prediction := range system.Predictions {
		scores[prediction.Index] = prediction.LinkScores
	}
	return scores, err
}
