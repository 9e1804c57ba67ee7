package jolt

import (
	"context"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"slices"

	"textsql/model"
	"textsql/model/hub"
	"textsql/model/torch"
	"textsql/train"
)

const (
	headFile = "jolt_head.safetensors"
	headName = "head.weight"
)

// A network is a decoder and, for the Joint variant, the head that scores its markers.
type network struct {
	*model.Decoder
	Settings modelSettings
	head     *torch.Tensor // [1, width] in fp32, with no bias (equation 1)
}

// newNetwork takes over a decoder to train. Torch.Seed fixes the head's values.
func newNetwork(decoder *model.Decoder, settings modelSettings) (*network, error) {
	m := &network{Decoder: decoder, Settings: settings}
	return m, torch.Run(func() error {
		if settings.Variant == Joint {
			m.head = torch.Uniform(1/math.Sqrt(float64(m.Width)), 1, m.Width).On(m.Device).Detach().RequireGrad().Keep()
		}
		return nil
	})
}

// loadNetwork reads a model with any adapter and head that it has.
func loadNetwork(ctx context.Context, repository *hub.Repository, settings modelSettings, placement torch.Placement) (*network, error) {
	decoder, err := model.Load(ctx, repository, placement, model.NewDecoder)
	if err != nil {
		return nil, err
	}
	m := &network{Decoder: decoder, Settings: settings}
	if settings.Variant == Joint {
		if err := m.loadHead(ctx, repository); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}

func (m *network) loadHead(ctx context.Context, repository *hub.Repository) error {
	path, err := repository.File(ctx, headFile)
	if err != nil {
		return err
	}
	return torch.Run(func() error {
		tensors, _, err := model.ReadTensors(path)
		if err != nil {
			return err
		}
		head := tensors[headName]
		if head == nil || !slices.Equal(head.Shape(), []int{1, m.Width}) {
			return fmt.Errorf("%s holds no head for a model of width %d", path, m.Width)
		}
		m.head = head.On(m.Device).To(torch.Float32).Keep()
		return nil
	})
}

// Head returns the parameters that are trained besides the decoder's.
func (m *network) Head() []model.Parameter {
	if m.head == nil {
		return nil
	}
	return []model.Parameter{{Name: headName, Tensor: m.head}}
}

// Save writes a PEFT adapter or else the whole merged model, then the head, and last the settings.
func (m *network) Save(folder string, merged bool) error {
	save := m.SaveAdapter
	if merged {
		save = m.Decoder.Save
	}
	if err := save(folder); err != nil {
		return err
	}
	if m.head != nil {
		if err := model.WriteTensors(filepath.Join(folder, headFile), m.Head(), nil); err != nil {
			return err
		}
	}
	return m.Settings.write(folder)
}

// Close frees the model's tensors.
func (m *network) Close() {
	m.Decoder.Close()
	_ = torch.Run(func() error { // It cannot fail, as the runtime has started.
		m.head.Free()
		return nil
	})
}

// Packs groups examples, in order, into passes.
func (m *network) Packs(examples []*encodedExample) iter.Seq[[]*encodedExample] {
	return func(yield func([]*encodedExample) bool) {
		for start, end := 0, 0; start < len(examples); start = end {
			for tokens := 0; end < len(examples); end++ {
				tokens += examples[end].Length()
				if tokens > train.PassBudget(m.Device) && end > start {
					break
				}
			}
			if !yield(examples[start:end]) {
				return
			}
		}
	}
}

// readContexts returns the logits of the examples' markers.
func (m *network) readContexts(examples []*encodedExample, pasts []model.Past) *torch.Tensor {
	return m.markerLogits(m.Forward(m.contexts(examples, pasts)...))
}

func (m *network) markerLogits(states *torch.Tensor) *torch.Tensor {
	return torch.Call("linear", states.To(torch.Float32), m.head).Squeeze(1)
}

// contexts returns the sequences that give the markers' states, and leave each
// example's keys and values in pasts, unless that is nil. The chat template and
// the instruction, which all begin with, are read once.
func (m *network) contexts(examples []*encodedExample, pasts []model.Past) []model.Sequence {
	shared := 0
	if len(examples) > 1 {
		for !slices.ContainsFunc(examples, func(e *encodedExample) bool {
			return shared == int(e.Schema.Start) || e.IDs[shared] != examples[0].IDs[shared]
		}) {
			shared++
		}
	}
	var sequences []model.Sequence
	var opening *model.Past
	if shared > 0 {
		opening = new(model.Past)
		sequences = append(sequences, model.Sequence{Tokens: examples[0].IDs[:shared], Remember: opening})
	}
	for i, example := range examples {
		sequence := model.Sequence{Tokens: example.IDs[shared:example.Schema.End], Past: opening, Mask: example.contextMask(shared, !m.Settings.Causal)}
		for _, marker := range example.Markers {
			sequence.Rows = append(sequence.Rows, int(marker)-shared)
		}
		if pasts != nil {
			sequence.Remember = &pasts[i]
		}
		sequences = append(sequences, sequence)
	}
	return sequences
}

// perExample cuts the markers' probabilities apart.
func perExample(examples []*encodedExample, logits *torch.Tensor) [][]float32 {
	all := logits.Detach().Sigmoid().Floats()
	probabilities := make([][]float32, len(examples))
	for i, example := range examples {
		probabilities[i] = slices.Clone(all[:len(example.Markers)])
		all = all[len(example.Markers):]
	}
	return probabilities
}

// Link returns the probability of each of the examples' items.
func (m *network) Link(ctx context.Context, examples []*encodedExample) (probabilities [][]float32, err error) {
	for pack := range m.Packs(examples) {
		err := torch.Run(func() error {
			torch.NoGrad(func() { probabilities = append(probabilities, perExample(pack, m.readContexts(pack, nil))...) })
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return probabilities, nil
}

// An attentionRule returns the items that an example's query may see, given the
// model's probabilities for them. The example is named by its place in the pass.
type attentionRule func(example int, probabilities []float32) []bool

// Losses runs one pass. The link loss is the sum over examples of the mean over
// their markers (equation 2), and is nil without a head; the answer loss is the
// sum over all target tokens (equation 5). It belongs inside torch.Run.
func (m *network) Losses(examples []*encodedExample, attention attentionRule) (link, answer *torch.Tensor) {
	if m.head == nil {
		return m.LossesGiven(examples, nil)
	}
	pasts := make([]model.Past, len(examples))
	logits := m.readContexts(examples, pasts)
	selected := make([][]bool, len(examples))
	for i, probabilities := range perExample(examples, logits) {
		selected[i] = attention(i, probabilities)
	}
	sequences, targets := queries(examples, pasts, selected)
	return linkLoss(examples, logits), torch.CrossEntropy(m.Logits(m.Forward(sequences...)), targets)
}

// LossesGiven is Losses where each query's items are known beforehand. Contexts and queries
// then go through the layers together, which takes half as many operations.
func (m *network) LossesGiven(examples []*encodedExample, selected [][]bool) (link, answer *torch.Tensor) {
	if m.head == nil {
		sequences, targets := queries(examples, nil, nil)
		return nil, torch.CrossEntropy(m.Logits(m.Forward(sequences...)), targets)
	}
	pasts := make([]model.Past, len(examples))
	sequences, targets := queries(examples, pasts, selected)
	states := m.Forward(append(m.contexts(examples, pasts), sequences...)...)
	parts := states.Split(0, states.Size(0)-len(targets), len(targets))
	return linkLoss(examples, m.markerLogits(parts[0])), torch.CrossEntropy(m.Logits(parts[1]), targets)
}

// queries returns the sequences whose rows predict the targets. Without pasts, each holds its whole prompt.
func queries(examples []*encodedExample, pasts []model.Past, selected [][]bool) (sequences []model.Sequence, targets []int) {
	for i, example := range examples {
		var query model.Sequence
		start := 0
		if pasts != nil {
			query.Past, query.PastRows = &pasts[i], example.keptRows(selected[i])
			start = int(example.Schema.End)
		}
		query.Tokens = slices.Concat(example.IDs[start:], example.Target[:len(example.Target)-1])
		for row := range query.Tokens {
			// Positions count on through what is hidden, as they do under the paper's mask.
			position := start + row
			query.Positions = append(query.Positions, position)
			if position >= len(example.IDs)-1 {
				query.Rows = append(query.Rows, row)
			}
		}
		sequences = append(sequences, query)
		targets = append(targets, model.Indices(example.Target)...)
	}
	return sequences, targets
}

func linkLoss(examples []*encodedExample, logits *torch.Tensor) *torch.Tensor {
	var losses []*torch.Tensor
	first := 0
	for _, example := range examples {
		targets := make([]float32, len(example.Gold))
		for item, gold := range example.Gold {
			if gold {
				targets[item] = 1
			}
		}
		losses = append(losses, torch.BinaryCrossEntropy(logits.Narrow(0, first, len(targets)), targets).Div(max(len(targets), 1)))
		first += len(targets)
	}
	return torch.Stack(0, losses...).Sum()
}
