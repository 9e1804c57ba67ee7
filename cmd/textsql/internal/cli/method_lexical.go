package cli

import (
	"context"

	"github.com/spf13/pflag"

	"textsql/predict"
)

func init() {
	methods["lexical"] = method{
		summary: "scores schema items by the words that they share with the question; no model and no SQL",
		register: func(*pflag.FlagSet) methodOpener {
			return func(context.Context, *methodJob) (predict.Method, error) { return predict.Lexical{}, nil }
		},
	}
}
