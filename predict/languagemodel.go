package predict

import (
	"context"

	"textsql/model/llm"
)

// A LanguageModel is a model on an OpenAI-compatible server, or a local one.
// NewPrompted and package bootstrap take one.
type LanguageModel = llm.Client

// LanguageModelOptions name the Model and, unless it is local, its Server.URL.
type LanguageModelOptions = llm.Options

// OpenLanguageModel loads a local model, or prepares for a server. The caller closes it.
func OpenLanguageModel(ctx context.Context, options LanguageModelOptions) (*LanguageModel, error) {
	return llm.Open(ctx, options)
}
