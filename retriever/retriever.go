// Package retriever finds the demonstrations whose questions are most like a
// given one: by the cosine of their embeddings, or by BM25, which needs no model.
package retriever

import (
	"cmp"
	"context"
	"io"
	"slices"

	"gonum.org/v1/gonum/blas/gonum"

	"textsql/dataset"
	"textsql/demopool"
)

// An Embedder turns texts into vectors, as an Encoder or a server does.
type Embedder interface {
	// Identity differs between models whose vectors must not be mixed.
	Identity() string
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// Options say how questions are compared.
type Options struct {
	// Embedder is nil for BM25.
	Embedder Embedder
	// Mask is DefaultMask if empty.
	Mask Mask
	// Cache is a folder in which embeddings are kept; empty means none.
	Cache string
	// Progress gets a bar while many texts are embedded, if it is a terminal.
	Progress io.Writer
}

// A Query is a question on a database. Without Schema, only its values can be masked.
type Query struct {
	Question string
	Schema   *dataset.Schema
}

// A Match is an entry with its cosine or its BM25 score.
type Match struct {
	*demopool.Entry
	Score float64 `json:"score"`
}

// A Retriever builds indexes, and embeds each text once for all of them. It is safe for concurrent use.
type Retriever struct {
	masker     masker
	embeddings *embeddings // nil for BM25
	release    func()      // closes an embedder that Choice.Open opened
}

// New returns a Retriever. The Embedder stays the caller's to close.
func New(options Options) *Retriever {
	r := &Retriever{masker: masker{mask: cmp.Or(options.Mask, DefaultMask)}}
	if options.Embedder != nil {
		r.embeddings = &embeddings{Options: options, known: map[string][]float32{}}
	}
	return r
}

// Close frees the model of a Retriever that Choice.Open returned.
func (r *Retriever) Close() {
	if r.release != nil {
		r.release()
	}
}

// Identity is equal for retrievers that find the same entries.
func (r *Retriever) Identity() string {
	if r.embeddings == nil {
		return string(r.masker.mask) + " bm25"
	}
	return string(r.masker.mask) + " " + r.embeddings.Embedder.Identity()
}

// Prepare embeds questions together, which is faster than leaving each to its search.
func (r *Retriever) Prepare(ctx context.Context, queries []Query) error {
	if r.embeddings == nil {
		return nil
	}
	texts := make([]string, len(queries))
	for i, query := range queries {
		texts[i] = r.masker.text(query)
	}
	_, err := r.embeddings.of(ctx, texts)
	return err
}

// An Index searches a fixed list of entries. It is safe for concurrent use.
type Index struct {
	retriever *Retriever
	entries   []demopool.Entry
	words     *bm25
	vectors   [][]float32
}

// Index prepares entries for search. It keeps the slice.
func (r *Retriever) Index(ctx context.Context, entries []demopool.Entry) (*Index, error) {
	index := &Index{retriever: r, entries: entries}
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = r.masker.text(Query{entry.Question, entry.Schema})
	}
	if r.embeddings == nil {
		index.words = newBM25(texts)
		return index, nil
	}
	vectors, err := r.embeddings.of(ctx, texts)
	if err != nil {
		return nil, err
	}
	index.vectors = vectors
	return index, nil
}

// Identity is that of the index's Retriever.
func (x *Index) Identity() string { return x.retriever.Identity() }

// Search returns the k best entries, best first. It is exact, and among equals the earlier entry wins.
func (x *Index) Search(ctx context.Context, query Query, k int) ([]Match, error) {
	if k = min(k, len(x.entries)); k <= 0 {
		return nil, nil
	}
	text := x.retriever.masker.text(query)
	var best []hit
	if x.words != nil {
		best = x.words.search(text, k)
	} else if vectors, err := x.retriever.embeddings.of(ctx, []string{text}); err != nil {
		return nil, err
	} else {
		best = nearest(x.vectors, vectors[0], k)
	}
	matches := make([]Match, len(best))
	for i, hit := range best {
		matches[i] = Match{&x.entries[hit.position], float64(hit.score)}
	}
	return matches, nil
}

type hit struct {
	position int
	score    float32
}

// nearest returns the k unit vectors that have the highest cosine with query.
func nearest(vectors [][]float32, query []float32, k int) []hit {
	best := make([]hit, 0, k)
	for position, vector := range vectors {
		best = offer(best, position, dot(vector, query))
	}
	return best
}

func dot(a, b []float32) float32 { return gonum.Implementation{}.Sdot(len(a), a, 1, b, 1) }

// offer keeps in best, whose capacity is k, the highest scores so far in falling order.
func offer(best []hit, position int, score float32) []hit {
	if len(best) == cap(best) && score <= best[len(best)-1].score {
		return best
	}
	place := len(best)
	for place > 0 && best[place-1].score < score {
		place--
	}
	return slices.Insert(best[:min(len(best), cap(best)-1)], place, hit{position, score})
}
