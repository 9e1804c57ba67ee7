package retriever

import "textsql/model/llm"

// A ServerEmbedder is an Embedder behind an OpenAI-compatible server's /embeddings.
type ServerEmbedder = llm.ServerEmbedder

// ServerOptions give the server's URL, its Key, and the limits on requests.
type ServerOptions = llm.ServerOptions

// NewServerEmbedder does not yet call the server. The caller closes the result.
func NewServerEmbedder(model string, options ServerOptions) (*ServerEmbedder, error) {
	return llm.NewServerEmbedder(model, options)
}
