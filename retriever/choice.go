package retriever

import (
	"context"
	"errors"
	"fmt"
	"io"

	"textsql/internal/options"
	"textsql/model/llm"
	"textsql/model/torch"
)

// The values of Choice.Model that name no model.
const (
	BM25 = "bm25"
	// Automatic takes the encoder of Dialect-SQL where there is a tensor runtime, and else BM25.
	Automatic = "auto"
)

const papersEncoder = "BAAI/bge-large-en-v1.5"

// A Choice names a retriever.
type Choice struct {
	Model string `option:"retriever,input" help:"bm25, an embedding <model>, or auto: BAAI/bge-large-en-v1.5 where the tensor runtime is set up, else bm25"`
	URL   string `option:"retriever-url" help:"the <URL> of an OpenAI-compatible server that has the embedding model"`
	Mask  Mask   `option:"mask" help:"what is hidden when questions are compared: none, values, or all for schema words too"`
}

// DefaultChoice returns the defaults of the flags.
func DefaultChoice() Choice { return Choice{Model: Automatic, Mask: DefaultMask} }

// Check reports a choice that cannot work.
func (c Choice) Check() error {
	if c.URL != "" && (c.Model == Automatic || c.Model == BM25) {
		return options.Mistakef("--retriever-url needs the name of the server's embedding model in --retriever")
	}
	return nil
}

// Open returns the retriever, which the caller closes. It shares the cache, the hardware and
// the limits on requests of a language model, whose key goes to no other server than its own.
func (c Choice) Open(ctx context.Context, shared llm.Options, log io.Writer) (*Retriever, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if c.Model == BM25 {
		return New(Options{Mask: c.Mask}), nil
	}
	embedder, err := c.openEmbedder(ctx, shared)
	switch {
	case c.Model == Automatic && errors.Is(err, torch.ErrNotSetUp):
		fmt.Fprintln(log, "note: retrieving with bm25, since no tensor runtime is set up")
		return New(Options{Mask: c.Mask}), nil
	case c.Model == Automatic && err != nil:
		return nil, fmt.Errorf("the retriever %s cannot be loaded: %w\n--retriever bm25 needs no model", papersEncoder, err)
	case err != nil:
		return nil, err
	}
	cache, err := shared.CacheFolder()
	if err != nil {
		embedder.Close()
		return nil, err
	}
	retriever := New(Options{Embedder: embedder, Mask: c.Mask, Cache: cache, Progress: log})
	retriever.release = embedder.Close
	return retriever, nil
}

type closingEmbedder interface {
	Embedder
	Close()
}

func (c Choice) openEmbedder(ctx context.Context, shared llm.Options) (closingEmbedder, error) {
	switch {
	case c.Model == Automatic:
		return OpenEncoder(ctx, papersEncoder, shared.Hardware)
	case c.URL == "":
		return OpenEncoder(ctx, c.Model, shared.Hardware)
	}
	embedder, err := NewServerEmbedder(c.Model, shared.Server.At(c.URL))
	if err != nil {
		return nil, options.Mistake{Err: err}
	}
	return embedder, nil
}
