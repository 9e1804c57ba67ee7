package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"textsql/ingest"
	"textsql/model"
	"textsql/model/torch"
)

// Metrics are named figures of an update or of a validation.
type Metrics map[string]float64

// A Task is what a method gives to Fit. Its methods are called inside torch.Run.
type Task interface {
	Describe() Description
	// Loss returns the part of the update's loss that comes from the given examples,
	// scaled so that the parts add up to it, and likewise parts of any metrics besides "loss".
	Loss(update *Update, examples []int) (*torch.Tensor, Metrics)
	// Validate scores the model on held-out examples, without dropout or gradients.
	// It returns no metrics if there are no such examples.
	Validate(ctx context.Context) (Metrics, error)
	// Save writes the model as it is now into an empty folder, without subfolders.
	Save(ctx context.Context, folder string) error
}

// A Description says what a task trains, and on what.
type Description struct {
	// Method names the task in the run's provenance.
	Method  string
	Weights *model.Weights
	// Extra holds fp32 parameters to train besides the weights' own, such as a head.
	Extra []model.Parameter
	// Lengths has the number of tokens of each example. Examples are indices into it.
	Lengths []int
	// FittingTokens, unless 0, is the size of pass that suits the device's free memory.
	FittingTokens int
	// Economize, unless nil, is called when one example of so many tokens does not fit.
	// It reports whether the task has found a way to use less memory.
	Economize func(tokens int) bool
	// Sources are the data sets that the examples were read from.
	Sources []*ingest.Source
	// Settings, unless nil, points to a struct of the task's own options, tagged as those of Options are.
	Settings any
}

// An Update is one step of the optimiser.
type Update struct {
	Step, Epoch int // from 0
	// Seen counts the examples of all earlier updates.
	Seen int
	// Examples are all of the update's, in every pass and process.
	Examples []int
	// Notes hold a task's state by example, and must not be changed. What it puts into
	// NewNotes is in Notes from the next update on, in every process and after resuming.
	Notes, NewNotes map[int][]float32

	seed int64
}

// Each use of random numbers has its own stream, so that resuming needs no stored state.
const (
	orderStream = iota
	exampleStream
	dropoutStream
)

func randomStream(seed int64, use, when, which int) *rand.Rand {
	mixed := rand.NewPCG(uint64(seed), uint64(use)).Uint64()
	return rand.New(rand.NewPCG(rand.NewPCG(mixed, uint64(when)).Uint64(), uint64(which)))
}

// Random returns the example's random numbers for this epoch: the same whatever pass or process it falls in.
func (u *Update) Random(example int) *rand.Rand {
	return randomStream(u.seed, exampleStream, u.Epoch, example)
}

// lengthGroup is the number of updates whose examples are sorted by length together.
const lengthGroup = 50

// epochPlan deals the examples into an epoch's updates.
func epochPlan(options Options, lengths []int, epoch int) [][]int {
	random := randomStream(options.Seed, orderStream, epoch, 0)
	order := random.Perm(len(lengths))
	if !options.GroupByLength {
		return slices.Collect(slices.Chunk(order, options.BatchSize))
	}
	for group := range slices.Chunk(order, lengthGroup*options.BatchSize) {
		sortByLength(group, lengths)
	}
	plan := slices.Collect(slices.Chunk(order, options.BatchSize))
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	return plan
}

func sortByLength(examples, lengths []int) {
	slices.SortStableFunc(examples, func(a, b int) int { return cmp.Compare(lengths[b], lengths[a]) })
}
