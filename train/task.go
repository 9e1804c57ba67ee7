package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"textsql/model"
	"textsql/model/torch"
)

// Metrics are named figures of an update or of a validation.
type Metrics map[string]float64

// A task is what a trainer gives to the loop. Its methods are called inside torch.Run.
type task interface {
	describe() taskDescription
	// loss returns the part of the update's loss that comes from the given examples,
	// scaled so that the parts add up to it, and likewise parts of any metrics besides "loss".
	loss(update *update, examples []int) (*torch.Tensor, Metrics)
	// validate scores the model on held-out examples, without dropout or gradients.
	// It returns no metrics if there are no such examples.
	validate(ctx context.Context) (Metrics, error)
	// save writes the model as it is now into an empty folder.
	save(ctx context.Context, folder string) error
}

type taskDescription struct {
	weights *model.Weights
	// extra holds fp32 parameters to train besides the weights' own, such as a head.
	extra []model.Parameter
	// lengths has the number of tokens of each example. Examples are indices into it.
	lengths []int
	// settings is whatever else shapes the result. A run resumes only if its JSON is the same.
	settings any
}

// An update is one step of the optimiser.
type update struct {
	step, epoch int // from 0
	// seen counts the examples of all earlier updates.
	seen int
	// examples are all of the update's, in every pass and process.
	examples []int

	seed            int64
	notes, newNotes map[int][]float32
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

// random returns the example's random numbers for this epoch: the same whatever pass or process it falls in.
func (u *update) random(example int) *rand.Rand {
	return randomStream(u.seed, exampleStream, u.epoch, example)
}

// remember stores a task's state for an example. From the next update on, recall
// returns it, in every process and after resuming.
func (u *update) remember(example int, note []float32) { u.newNotes[example] = slices.Clone(note) }

// recall returns what was remembered for an example, or nil.
func (u *update) recall(example int) []float32 { return u.notes[example] }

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

// passes takes one process's share of an update, and splits it into forward passes of up to budget tokens.
func passes(examples, lengths []int, rank, processes, budget int) [][]int {
	examples = slices.Clone(examples)
	sortByLength(examples, lengths)
	var all [][]int
	tokens := 0
	for index := rank; index < len(examples); index += processes {
		length := lengths[examples[index]]
		if tokens += length; all == nil || tokens > budget {
			all, tokens = append(all, nil), length
		}
		all[len(all)-1] = append(all[len(all)-1], examples[index])
	}
	return all
}
