package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"textsql/predict"
)

func init() {
	methods["schemaless"] = method{
		summary: "a T5 from `train schemaless`, which sees only the question",
		register: func(flags *pflag.FlagSet) methodOpener {
			var options predict.SchemalessOptions
			flags.StringVar(&options.Model, "model", "", "the `folder` written by train schemaless, or its Hugging Face id")
			flags.IntVar(&options.Beams, "beams", 4, "the most candidates for a question; 1 searches greedily")
			flags.BoolVar(&options.NoRecovery, "no-recovery", false, "leave values as the model wrote them, but for their case")
			flags.IntVar(&options.BatchSize, "batch-size", 64, "questions decoded together")
			registerHardwareFlags(flags, &options.Hardware)
			markOperational(flags, "batch-size", "threads")
			return func(ctx context.Context, job *methodJob) (predict.Method, error) {
				if options.Model == "" {
					return nil, usageErrorf("--method schemaless needs --model")
				}
				if _, err := os.Stat(options.Model); err == nil {
					job.inputs = append(job.inputs, options.Model)
				}
				return predict.NewSchemaless(ctx, options)
			}
		},
	}
}
