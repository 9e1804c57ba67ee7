// Command retriever does our side of bench/retrieval.py and bench/retrieval_shapes.py.
// It reads a job from the JSON file that it is given, and prints the result as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"slices"
	"syscall"
	"time"

	"textsql/demopool"
	"textsql/model/torch"
	"textsql/retriever"
	"textsql/sqlparse"
)

// A job is a measurement of shapes if it has a Pool, of search if it has Queries, and else of embedding.
type job struct {
	Model    string
	Hardware torch.Options
	Texts    []string

	// The last Queries of Texts are searched for among the others.
	Queries int

	Pool, Cache string
	Mask        retriever.Mask
}

const k, folds = 8, 5

func main() {
	var j job
	var result any
	content, err := os.ReadFile(os.Args[1])
	switch err = errors.Join(err, json.Unmarshal(content, &j)); {
	case err != nil:
	case j.Pool != "":
		result, err = j.shapes(context.Background())
	case j.Queries > 0:
		result, err = j.search(context.Background())
	default:
		result, err = j.embed(context.Background())
	}
	if err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(result)); err != nil {
		log.Fatal(err)
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It cannot fail for this process.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func timed(work func() (any, error)) (any, error) {
	start, startCPU := time.Now(), cpuSeconds()
	answer, err := work()
	return map[string]any{"Seconds": time.Since(start).Seconds(), "CPUSeconds": cpuSeconds() - startCPU, "Answer": answer}, err
}

func (j job) embed(ctx context.Context) (any, error) {
	encoder, err := retriever.OpenEncoder(ctx, j.Model, j.Hardware)
	if err != nil {
		return nil, err
	}
	if _, err := encoder.Embed(ctx, j.Texts[:k]); err != nil {
		return nil, err
	}
	return timed(func() (any, error) { return encoder.Embed(ctx, j.Texts) })
}

func (j job) search(ctx context.Context) (any, error) {
	options := retriever.Options{Mask: retriever.MaskNone}
	entries := make([]demopool.Entry, len(j.Texts))
	for i, text := range j.Texts {
		entries[i] = demopool.Entry{Index: i, Question: text}
	}
	index, err := retriever.New(options).Index(ctx, entries[:len(entries)-j.Queries])
	if err != nil {
		return nil, err
	}
	return timed(func() (any, error) {
		var found []int
		for _, query := range entries[len(entries)-j.Queries:] {
			matches, err := index.Search(ctx, retriever.Query{Question: query.Question}, k)
			if err != nil {
				return nil, err
			}
			for _, match := range matches {
				found = append(found, match.Index)
			}
		}
		return found, nil
	})
}

// shapes holds out each fifth of the databases in turn, and searches for its questions among the others'.
func (j job) shapes(ctx context.Context) (any, error) {
	entries, err := demopool.Read(ctx, j.Pool)
	if err != nil {
		return nil, err
	}
	options := retriever.Options{Mask: j.Mask, Cache: j.Cache}
	if j.Model != "bm25" {
		if options.Embedder, err = retriever.OpenEncoder(ctx, j.Model, j.Hardware); err != nil {
			return nil, err
		}
	}
	finder, foldOf, shapes := retriever.New(options), map[string]int{}, map[string]string{}
	for _, entry := range entries {
		if _, seen := foldOf[entry.DatabaseID]; !seen {
			foldOf[entry.DatabaseID] = len(foldOf) % folds
		}
		if shapes[entry.SQL], err = shapeOf(entry); err != nil {
			return nil, err
		}
	}
	if _, err := finder.Index(ctx, entries); err != nil { // It embeds all questions in one go.
		return nil, err
	}
	counts := map[string]int{"Questions": len(entries)}
	for fold := range folds {
		others := slices.DeleteFunc(slices.Clone(entries), func(entry demopool.Entry) bool { return foldOf[entry.DatabaseID] == fold })
		index, err := finder.Index(ctx, others)
		if err != nil {
			return nil, err
		}
		available := map[string]bool{}
		for _, other := range others {
			available[shapes[other.SQL]] = true
		}
		for _, entry := range entries {
			if foldOf[entry.DatabaseID] != fold {
				continue
			}
			matches, err := index.Search(ctx, retriever.Query{Question: entry.Question, Schema: entry.Schema}, k)
			if err != nil {
				return nil, err
			}
			first := slices.IndexFunc(matches, func(match retriever.Match) bool { return shapes[match.SQL] == shapes[entry.SQL] })
			for name, holds := range map[string]bool{"First": first == 0, "Any": first >= 0, "Available": available[shapes[entry.SQL]]} {
				if holds {
					counts[name]++
				}
			}
		}
	}
	return counts, nil
}

// shapeOf is the gold's tree without its names and values.
func shapeOf(entry demopool.Entry) (string, error) {
	query, err := sqlparse.ParseResolved(entry.SQL, entry.Schema, entry.Dialect)
	if err != nil {
		return "", err
	}
	sqlparse.Rewrite(query, func(expression sqlparse.Expression) sqlparse.Expression {
		switch expression.(type) {
		case *sqlparse.Column:
			return &sqlparse.Column{Name: sqlparse.NameOf("c")}
		case *sqlparse.Literal:
			return &sqlparse.Literal{Kind: sqlparse.NullLiteral}
		}
		return expression
	})
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.TableName:
			*node = sqlparse.TableName{Name: sqlparse.NameOf("t")}
		case *sqlparse.SelectItem:
			node.Alias = sqlparse.Name{}
		}
		return true
	})
	return sqlparse.Print(query, entry.Dialect), nil
}
