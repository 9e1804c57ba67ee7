package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"textsql/model/llm"
	"textsql/model/torch"
	"textsql/retriever"
)

// retrievalFlags say how demonstrations are found.
type retrievalFlags struct {
	k                  int
	name, url          string
	mask               retriever.Mask
	keyVariable, cache string
	hardware           torch.Options
}

const (
	automaticRetriever, lexicalRetriever = "auto", "bm25"
	// papersEncoder is what the automatic choice takes where there is a tensor runtime.
	papersEncoder = "BAAI/bge-large-en-v1.5"
)

func (f *retrievalFlags) register(flags *pflag.FlagSet) {
	f.mask = retriever.DefaultMask
	flags.IntVarP(&f.k, "k", "k", 8, "the number of demonstrations")
	flags.StringVar(&f.name, "retriever", automaticRetriever, "bm25, an embedding `model`, or auto: "+papersEncoder+" where the tensor runtime is set up, else bm25")
	flags.StringVar(&f.url, "retriever-url", "", "the `URL` of an OpenAI-compatible server that has the embedding model")
	flags.Var(parsedFlag[retriever.Mask]{&f.mask, retriever.ParseMask}, "mask", "what is hidden when questions are compared: none, values, or all for schema words too")
	flags.StringVar(&f.keyVariable, "api-key-env", "OPENAI_API_KEY", "the environment `variable` that holds the server's key")
	flags.StringVar(&f.cache, "cache", "", "the `folder` for replies and embeddings (default: textsql in the user's cache folder)")
	registerHardwareFlags(flags, &f.hardware)
	markOperational(flags, "api-key-env", "cache", "device", "threads")
}

func (f *retrievalFlags) check() error {
	switch {
	case f.k < 0:
		return usageErrorf("--k must not be negative")
	case f.url != "" && (f.name == automaticRetriever || f.name == lexicalRetriever):
		return usageErrorf("--retriever-url needs the name of the server's embedding model in --retriever")
	}
	return nil
}

func (f *retrievalFlags) cacheFolder() (string, error) {
	if f.cache != "" {
		return f.cache, nil
	}
	folder, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; name a folder with --cache", err)
	}
	return filepath.Join(folder, "textsql"), nil
}

// lexical returns BM25, for a search that is not worth a model.
func (f *retrievalFlags) lexical() *retriever.Retriever {
	return retriever.New(retriever.Options{Mask: f.mask})
}

// openRetriever takes the settings of the language model's server, if there is one, and returns what frees the retriever.
func (f *retrievalFlags) openRetriever(ctx context.Context, stderr io.Writer, server llm.ServerOptions) (*retriever.Retriever, func(), error) {
	if f.name == lexicalRetriever {
		return f.lexical(), func() {}, nil
	}
	embedder, err := f.openEmbedder(ctx, server)
	switch automatic := f.name == automaticRetriever; {
	case automatic && errors.Is(err, torch.ErrNotSetUp):
		fmt.Fprintln(stderr, "note: retrieving with bm25, since no tensor runtime is set up")
		return f.lexical(), func() {}, nil
	case automatic && err != nil:
		return nil, nil, fmt.Errorf("the retriever %s cannot be loaded: %w\n--retriever bm25 needs no model", papersEncoder, err)
	case err != nil:
		return nil, nil, err
	}
	cache, err := f.cacheFolder()
	if err != nil {
		embedder.Close()
		return nil, nil, err
	}
	return retriever.New(retriever.Options{Embedder: embedder, Mask: f.mask, Cache: cache, Progress: stderr}), embedder.Close, nil
}

type closingEmbedder interface {
	retriever.Embedder
	Close()
}

func (f *retrievalFlags) openEmbedder(ctx context.Context, server llm.ServerOptions) (closingEmbedder, error) {
	switch {
	case f.name == automaticRetriever:
		return retriever.OpenEncoder(ctx, papersEncoder, f.hardware)
	case f.url == "":
		return retriever.OpenEncoder(ctx, f.name, f.hardware)
	}
	// The key is that of the language model's server, and goes to no other.
	if server.URL == "" || origin(server.URL) == origin(f.url) {
		server.Key = os.Getenv(f.keyVariable)
	}
	server.URL = f.url
	embedder, err := retriever.NewServerEmbedder(f.name, server)
	if err != nil {
		return nil, usageError{err}
	}
	return embedder, nil
}

func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Scheme + "://" + parsed.Host
}
