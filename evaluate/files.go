package evaluate

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/heap"
	"textsql/internal/provenance"
)

// EvaluateFiles is Evaluate for prediction files, as ingest.ReadSystems takes them. Under
// any Retention but KeepInMemory, it collects garbage more often while it holds a large set.
func EvaluateFiles(ctx context.Context, source *ingest.Source, paths []string, options Options) (*Run, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	restore := func() {}
	if options.Retention != KeepInMemory {
		// The inputs stay while garbage comes and goes, so the usual doubling of the heap is waste.
		restore = heap.Restrain(heap.Lean)
		defer restore()
	}
	selection, err := source.Load()
	if err != nil {
		return nil, err
	}
	isLarge := len(selection.Examples) > 4*BatchRecords
	if !isLarge {
		restore()
	}
	var piped provenance.Stream
	selection.Input = io.TeeReader(cmp.Or[io.Reader](selection.Input, os.Stdin), &piped)
	systems, err := ingest.ReadSystems(paths, selection)
	if err != nil {
		return nil, err
	}
	if isLarge {
		// The collector would otherwise take what reading held for what scoring needs.
		debug.FreeOSMemory()
	}
	e := &evaluation{Options: options, source: source, ownsInputs: true}
	for _, path := range paths {
		if path == ingest.StandardInput {
			e.streams = append(e.streams, piped.Input(path))
		} else {
			e.files = append(e.files, path)
		}
	}
	return e.evaluate(ctx, selection.Examples, systems)
}

// evaluate scores the systems, and stores the run if the options ask for it.
func (e *evaluation) evaluate(ctx context.Context, examples []dataset.Example, systems []dataset.System) (*Run, error) {
	e.Options = e.WithDefaults()
	e.Rule = cmp.Or(e.Rule, DefaultRule(e.source.Benchmark))
	if e.Out == "" {
		return e.scoreAll(ctx, examples, systems)
	}
	inputs := slices.Concat(e.source.Inputs(), e.files)
	if err := CheckRunFolder(e.Out, inputs...); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waitForDigests := provenance.StartHash(ctx, inputs...)
	run, err := e.scoreAll(ctx, examples, systems)
	if err != nil {
		return nil, err
	}
	digests, err := waitForDigests()
	if err != nil {
		return nil, err
	}
	run.Provenance.Inputs = sortedInputs(append(digests, e.streams...))
	return run, run.Write(e.Out)
}

func sortedInputs(inputs []dataset.Input) []dataset.Input {
	slices.SortFunc(inputs, func(a, b dataset.Input) int { return cmp.Compare(a.Path, b.Path) })
	return slices.Compact(inputs)
}
