package predict

import (
	"context"

	"textsql/model/llm"
)

// A LanguageModel answers prompts. Packages prompted and bootstrap take one.
//
// It is asked one prompt at a time, unless it has a method Concurrency() int. If it
// has Name() string, a pool records that as the author of its code.
type LanguageModel interface {
	// Complete returns an error only for a fault that should stop the run, never for a bad answer.
	Complete(ctx context.Context, request llm.Request) (llm.Reply, error)
}

// LanguageModelOptions name the Model and, unless it is local, its Server.URL.
type LanguageModelOptions = llm.Options

// OpenLanguageModel loads a local model, or prepares for a server. The caller closes it.
func OpenLanguageModel(ctx context.Context, options LanguageModelOptions) (*llm.Client, error) {
	return llm.Open(ctx, options)
}
