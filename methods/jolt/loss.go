package jolt

import (
	"cmp"
	"context"
	"slices"

	"textsql/evaluate"
	"textsql/ingest"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/train"
)

// trainingTask gives one model's examples and loss to the loop.
type trainingTask struct {
	TrainOptions
	sources           []*ingest.Source
	model             *network
	vocabulary        *tokenizer.Tokenizer
	examples, heldOut []*encodedExample
	// roomyTokens is the longest pass that runs without gradient checkpointing.
	roomyTokens int
}

func (t *trainingTask) Describe() train.Description {
	lengths := make([]int, len(t.examples))
	for i, example := range t.examples {
		lengths[i] = example.Length()
	}
	return train.Description{
		Method: "jolt", Sources: t.sources, Weights: t.model.Weights, Extra: t.model.Head(), Lengths: lengths, Settings: &t.Recipe,
		FittingTokens: t.planMemory(lengths), Economize: t.economize,
	}
}

// Loss weighs each example's link loss equally, and each target token of the update.
func (t *trainingTask) Loss(u *train.Update, indices []int) (*torch.Tensor, train.Metrics) {
	examples := make([]*encodedExample, len(indices))
	tokens, targets := 0, 0
	for i, index := range indices {
		examples[i] = t.examples[index]
		tokens += examples[i].Length()
	}
	for _, index := range u.Examples {
		targets += len(t.examples[index].Target)
	}
	t.model.Checkpointing = tokens > t.roomyTokens
	link, sql := t.losses(u, indices, examples)
	sql = sql.Div(targets)
	metrics := train.Metrics{"sql_loss": sql.Float(), "tokens": float64(tokens)}
	if link == nil {
		return sql, metrics
	}
	link = link.Div(len(u.Examples))
	metrics["link_loss"] = link.Float()
	return link.Mul(t.LinkWeight).Add(sql.Mul(t.SQLWeight)), metrics
}

// losses needs two turns through the layers where the noise waits for this pass's probabilities. A CPU
// always takes two: it gains nothing from one, and a stored run would resume with other dropout.
func (t *trainingTask) losses(u *train.Update, indices []int, examples []*encodedExample) (link, sql *torch.Tensor) {
	attention := func(i int, probabilities []float32) []bool { return t.attended(u, indices[i], probabilities) }
	if t.model.Device == torch.CPU {
		return t.model.Losses(examples, attention)
	}
	selected := make([][]bool, len(indices))
	for i := range indices {
		selected[i] = attention(i, nil)
		if selected[i] == nil {
			return t.model.Losses(examples, attention)
		}
	}
	return t.model.LossesGiven(examples, selected)
}

// attended returns the items that an example's query sees in this update, or nil if that takes probabilities and it has none.
func (t *trainingTask) attended(u *train.Update, index int, probabilities []float32) []bool {
	example := t.examples[index]
	switch {
	case t.FullAttention || u.Seen+slices.Index(u.Examples, index) < t.FullAttentionFor:
		return example.Everything()
	case t.Noise == "none":
		return example.Gold
	case t.Noise == "random":
		return withNoise(example.Gold, nil, t.Beta, u.Random(index))
	}
	// The first probabilities are kept: later ones come from a model that has learnt the example.
	switch first := u.Notes[index]; {
	case first != nil:
		probabilities = first
	case probabilities == nil:
		return nil
	default:
		u.NewNotes[index] = slices.Clone(probabilities)
	}
	return withNoise(example.Gold, probabilities, t.Beta, u.Random(index))
}

// Validate lets each query see its gold items, so that its loss is the same measure under every ablation.
func (t *trainingTask) Validate(ctx context.Context) (train.Metrics, error) {
	if len(t.heldOut) == 0 {
		return nil, nil
	}
	var scores []float64
	var gold []bool
	var linkLoss, sqlLoss, targets float64
	for pack := range t.model.Packs(t.heldOut) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		torch.Scope(func() {
			link, sql := t.model.Losses(pack, func(i int, probabilities []float32) []bool {
				for _, probability := range probabilities {
					scores = append(scores, float64(probability))
				}
				gold = append(gold, pack[i].Gold...)
				return pack[i].Gold
			})
			sqlLoss += sql.Float()
			if link != nil {
				linkLoss += link.Float()
			}
		})
		for _, example := range pack {
			targets += float64(len(example.Target))
		}
	}
	metrics := train.Metrics{"sql_loss": sqlLoss / targets, "loss": sqlLoss / targets}
	if len(scores) > 0 {
		metrics["link_loss"] = linkLoss / float64(len(t.heldOut))
		metrics["loss"] = t.LinkWeight*metrics["link_loss"] + t.SQLWeight*metrics["sql_loss"]
		measured := evaluate.MeasureLinks(scores, gold, paperThreshold)
		for _, metric := range []evaluate.Metric{evaluate.LinkPrecision, evaluate.LinkRecall, evaluate.ROCAUC, evaluate.PRAUC} {
			if value, defined := measured[metric]; defined {
				metrics[string(metric)] = value
			}
		}
	}
	return metrics, nil
}

func (t *trainingTask) Save(ctx context.Context, folder string) error {
	return cmp.Or(t.vocabulary.Save(ctx, folder), t.model.Save(folder, t.LoRARank == 0))
}
