package retriever

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"textsql/internal/progress"
	"textsql/internal/sqlitefile"
)

// storedTogether is the most embeddings that a kill can lose.
const storedTogether = 1024

var storeFormat = sqlitefile.Format{
	Name: "store of embeddings", ID: 0x74737165, Version: 1,
	Tables: "CREATE TABLE vectors (text TEXT PRIMARY KEY, vector BLOB NOT NULL)",
}

// embeddings hold one model's unit vectors: in memory, and in a file named for the model's identity.
type embeddings struct {
	Options

	mutex sync.Mutex
	known map[string][]float32
	width int
}

func (e *embeddings) of(ctx context.Context, texts []string) ([][]float32, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if missing := e.missing(texts); len(missing) > 0 {
		if err := e.fetch(ctx, missing); err != nil {
			return nil, err
		}
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = e.known[text]
	}
	return vectors, nil
}

// missing lists each unknown text once, by length, so that batches hold texts of like length.
func (e *embeddings) missing(texts []string) []string {
	missing := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return e.known[text] != nil })
	slices.Sort(missing)
	missing = slices.Compact(missing)
	slices.SortStableFunc(missing, func(a, b string) int { return len(a) - len(b) })
	return missing
}

func (e *embeddings) fetch(ctx context.Context, texts []string) error {
	var store *sql.DB
	if e.Cache != "" {
		var err error
		if store, err = e.openStore(ctx); err != nil {
			return fmt.Errorf("%w; choose another cache with --cache", err)
		}
		defer store.Close()
		if err := e.load(ctx, store, texts); err != nil {
			return err
		}
		texts = e.missing(texts)
	}
	bar := progress.New(e.Progress, "embedding", len(texts))
	defer bar.Close()
	for batch := range slices.Chunk(texts, storedTogether) {
		vectors, err := e.Embedder.Embed(ctx, batch)
		if err != nil {
			return err
		}
		for i, vector := range vectors {
			if err := errors.Join(normalise(vector), e.remember(batch[i], vector)); err != nil {
				return err
			}
		}
		if store != nil {
			if err := e.save(ctx, store, batch); err != nil {
				return fmt.Errorf("cannot store embeddings in %s: %w", e.Cache, err)
			}
		}
		bar.Add(len(batch))
	}
	return nil
}

func normalise(vector []float32) error {
	length := math.Sqrt(float64(dot(vector, vector)))
	if !(length > 0) || math.IsInf(length, 0) {
		return errors.New("the model gave an embedding that is empty, zero or not finite")
	}
	for i := range vector {
		vector[i] /= float32(length)
	}
	return nil
}

func (e *embeddings) remember(text string, vector []float32) error {
	if e.width != 0 && len(vector) != e.width {
		return fmt.Errorf("the model gave embeddings of %d and of %d numbers: if the server's model has changed, give it another name or use another --cache", e.width, len(vector))
	}
	e.known[text], e.width = vector, len(vector)
	return nil
}

func (e *embeddings) openStore(ctx context.Context) (*sql.DB, error) {
	folder := filepath.Join(e.Cache, "embeddings")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	return storeFormat.Create(ctx, filepath.Join(folder, fmt.Sprintf("%x.sqlite", sha256.Sum256([]byte(e.Embedder.Identity())))))
}

func (e *embeddings) load(ctx context.Context, store *sql.DB, texts []string) error {
	wanted, err := json.Marshal(texts)
	if err != nil {
		return err
	}
	return sqlitefile.Each(ctx, store, func(rows *sql.Rows) error {
		var text string
		var stored sql.RawBytes
		if err := rows.Scan(&text, &stored); err != nil {
			return err
		}
		vector := make([]float32, len(stored)/4)
		if _, err := binary.Decode(stored, binary.LittleEndian, vector); err != nil {
			return err
		}
		return e.remember(text, vector)
	}, "SELECT text, vector FROM json_each(?) JOIN vectors ON text = value", string(wanted))
}

func (e *embeddings) save(ctx context.Context, store *sql.DB, texts []string) error {
	return sqlitefile.Transact(ctx, store, func(transaction *sql.Tx) error {
		for _, text := range texts {
			stored, err := binary.Append(nil, binary.LittleEndian, e.known[text])
			if err == nil {
				_, err = transaction.Exec("INSERT OR IGNORE INTO vectors VALUES (?, ?)", text, stored)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
