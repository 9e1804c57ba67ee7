package jolt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/parallel"
	"textsql/labels"
	"textsql/retriever/values"
	"textsql/sqlparse/short"
)

// A linkedExample has its schema and its gold's links.
type linkedExample struct {
	dataset.Example
	source *ingest.Source
	schema *dataset.Schema
	links  []string
	index  labels.IndexOpener
}

func (e linkedExample) String() string { return fmt.Sprintf("%s index %d", e.source.Name, e.Index) }

type trainingData struct {
	sources              []*ingest.Source
	dialect              dataset.Dialect
	training, validation []linkedExample
}

func readData(ctx context.Context, options TrainOptions, sources []*ingest.Source) (*trainingData, error) {
	data := &trainingData{sources: sources}
	var examples []linkedExample
	var unlinked []string
	for _, source := range sources {
		data.dialect = sources[0].Dialect
		if source.Dialect != data.dialect {
			return nil, fmt.Errorf("%s is in another dialect than %s", source.Path, sources[0].Path)
		}
		shelf := &values.Shelf{Databases: source.Catalog}
		forms := map[*dataset.Schema]*short.Form{}
		for example, err := range source.Examples() {
			if err != nil {
				return nil, err
			}
			linked := linkedExample{Example: example, source: source}
			if linked.schema, err = source.SampledSchema(ctx, example.DatabaseID); err != nil {
				return nil, fmt.Errorf("%s: %w", linked, err)
			}
			linked.index = func(ctx context.Context) (*values.Index, error) {
				return shelf.Index(ctx, example.DatabaseID, linked.schema)
			}
			linked.links, err = labels.Links(example.SQL, linked.schema, data.dialect)
			if err = cmp.Or(source.Fault(ctx, example.DatabaseID), err); err != nil {
				unlinked = append(unlinked, fmt.Sprintf("%s: %v", linked, err))
				continue
			}
			if options.ShortSQL {
				if forms[linked.schema] == nil {
					forms[linked.schema] = short.New(linked.schema, data.dialect)
				}
				linked.SQL = forms[linked.schema].Abridge(linked.SQL)
			}
			examples = append(examples, linked)
		}
		for _, warning := range source.Warnings() {
			fmt.Fprintln(options.Progress, "warning:", warning)
		}
	}
	reportLeftOut(options.Progress, "their gold has no links", unlinked)
	random := rand.New(rand.NewPCG(uint64(options.Seed), 0))
	// A smaller fraction is then part of every larger one.
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
	var databases []string
	data.training, data.validation, databases = holdOut(examples, options.ValidationShare, random)
	data.training = data.training[:int(math.Ceil(options.Fraction*float64(len(data.training))-1e-9))]
	if len(databases) > 0 {
		fmt.Fprintf(options.Progress, "held out for validation: the databases %s\n", strings.Join(databases, ", "))
	} else if len(data.validation) > 0 {
		fmt.Fprintln(options.Progress, "held out for validation: single questions, as no database is small enough to spare")
	}
	return data, nil
}

// holdOut sets aside whole databases with about a share of the shuffled
// examples or, where each has over twice that, single examples.
func holdOut(examples []linkedExample, share float64, random *rand.Rand) (training, validation []linkedExample, databases []string) {
	quota := int(share * float64(len(examples)))
	sizes := map[string]int{}
	var ids []string
	for _, example := range examples {
		sizes[example.DatabaseID]++
		if sizes[example.DatabaseID] == 1 {
			ids = append(ids, example.DatabaseID)
		}
	}
	held := 0
	for _, i := range random.Perm(len(ids)) {
		if size := sizes[ids[i]]; held < quota && held+size <= min(2*quota, len(examples)-1) {
			databases = append(databases, ids[i])
			held += size
		}
	}
	if held == 0 {
		return examples[quota:], examples[:quota], nil
	}
	slices.Sort(databases)
	for _, example := range examples {
		if _, isHeld := slices.BinarySearch(databases, example.DatabaseID); isHeld {
			validation = append(validation, example)
		} else {
			training = append(training, example)
		}
	}
	return training, validation, databases
}

func encodeAll(ctx context.Context, encoder *promptEncoder, kind objective, examples []linkedExample, purpose string, log io.Writer) ([]*encodedExample, error) {
	type outcome struct {
		example *encodedExample
		pruned  bool
		tooLong string
	}
	encode := func(ctx context.Context, linked linkedExample) (result outcome, err error) {
		block, err := encoder.BlockFor(ctx, linked.schema, linked.Example, linked.index)
		if err != nil {
			return result, err
		}
		result.example, result.pruned, err = encoder.Training(kind, block, linked.Example, linked.links)
		if errors.Is(err, errTooLong) {
			return outcome{tooLong: fmt.Sprintf("%s: %v", linked, err)}, nil
		}
		return result, err
	}
	var encoded []*encodedExample
	var tooLong []string
	pruned, tokens := 0, 0
	for result, err := range parallel.Map(ctx, 0, parallel.Values(examples), encode) {
		switch {
		case err != nil:
			return nil, err
		case result.example == nil:
			tooLong = append(tooLong, result.tooLong)
			continue
		case result.pruned:
			pruned++
		}
		encoded = append(encoded, result.example)
		tokens += result.example.Length()
	}
	reportLeftOut(log, "they are over the length limit", tooLong)
	if len(encoded) > 0 {
		fmt.Fprintf(log, "%s: %d examples of %d tokens on average, %d of them pruned to the length limit\n", purpose, len(encoded), tokens/len(encoded), pruned)
	}
	return encoded, nil
}

func reportLeftOut(log io.Writer, cause string, examples []string) {
	const shown = 3
	if len(examples) == 0 {
		return
	}
	fmt.Fprintf(log, "warning: %d examples are left out because %s, among them:\n", len(examples), cause)
	for _, example := range examples[:min(len(examples), shown)] {
		fmt.Fprintf(log, "  %s\n", example)
	}
}
