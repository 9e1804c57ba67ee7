package llm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"textsql/internal/parallel"
)

// embeddingBatch is the most texts that text-embeddings-inference takes at once by default.
const embeddingBatch = 32

// A ServerEmbedder is a model behind a server's /embeddings.
type ServerEmbedder struct {
	server *server
	model  string
}

// NewServerEmbedder does not yet call the server.
func NewServerEmbedder(model string, options ServerOptions) (*ServerEmbedder, error) {
	if options.URL == "" {
		return nil, errors.New("an embedding server needs a URL")
	}
	options.URL = strings.TrimSuffix(strings.TrimRight(options.URL, "/"), "/embeddings")
	return &ServerEmbedder{newServer(options), model}, options.check()
}

// Identity tells this model's vectors from any other's.
func (e *ServerEmbedder) Identity() string { return e.server.url + " " + e.model }

// Close ends the connections.
func (e *ServerEmbedder) Close() { e.server.close() }

// Embed returns a vector for each text.
func (e *ServerEmbedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	var vectors [][]float32
	for batch, err := range parallel.Map(ctx, e.server.concurrency(), parallel.Batches(parallel.Values(texts), embeddingBatch), e.embedBatch) {
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, batch...)
	}
	return vectors, nil
}

func (e *ServerEmbedder) embedBatch(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	tokens := 0
	for _, text := range texts {
		tokens += EstimateTokens(text)
	}
	err = e.server.call(ctx, tokens, func() error {
		response, err := e.server.client.CreateEmbeddings(ctx, openai.EmbeddingRequestStrings{Input: texts, Model: openai.EmbeddingModel(e.model)})
		if err != nil {
			return err
		} else if len(response.Data) != len(texts) {
			return fmt.Errorf("it gave %d embeddings for %d texts", len(response.Data), len(texts))
		}
		slices.SortStableFunc(response.Data, func(a, b openai.Embedding) int { return a.Index - b.Index })
		for _, item := range response.Data {
			vectors = append(vectors, item.Embedding)
		}
		return nil
	})
	return vectors, err
}
