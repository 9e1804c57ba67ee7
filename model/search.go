package model

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"textsql/model/torch"
)

func (g *generation) greedy(rows []hypothesis, logits *torch.Tensor) []hypothesis {
	return g.extend(rows, g.restrict(rows, logits).ArgMax(1).Ints())
}

// extend gives each row its one chosen token.
func (g *generation) extend(rows []hypothesis, tokens []int) []hypothesis {
	var running []hypothesis
	for row, h := range rows {
		h = h.extended(row, int32(tokens[row]))
		if answer, ended := g.ending(h); ended {
			g.answers[h.prompt] = answer
		} else {
			running = append(running, h)
		}
	}
	return running
}

// sampling draws in Go, from a stream for each prompt, so that batching and the device change no draw.
func (g *generation) sampling() search {
	streams, repeats := make([]*rand.Rand, len(g.prompts)), map[uint64]uint64{}
	for index, prompt := range g.prompts {
		hash := fnv.New64a()
		fmt.Fprint(hash, prompt)
		key := hash.Sum64()
		streams[index] = rand.New(rand.NewPCG(g.Seed, key+repeats[key]))
		repeats[key]++
	}
	return func(rows []hypothesis, logits *torch.Tensor) []hypothesis {
		scores, count := g.restrict(rows, logits).Div(g.Temperature), logits.Size(1)
		var candidates []int
		// Sorting the vocabulary is slow, and only the limits need it.
		if g.TopK > 0 || g.TopP > 0 && g.TopP < 1 {
			var indices *torch.Tensor
			count = min(count, cmp.Or(g.TopK, count))
			scores, indices = scores.TopK(count)
			candidates = indices.Ints()
		}
		probabilities, tokens := scores.Softmax(1).Floats(), make([]int, len(rows))
		for row, h := range rows {
			tokens[row] = draw(probabilities[row*count:][:count], cmp.Or(g.TopP, 1), streams[h.prompt])
			if candidates != nil {
				tokens[row] = candidates[row*count+tokens[row]]
			}
		}
		return g.extend(rows, tokens)
	}
}

// draw picks an index among the first ones whose probabilities reach mass.
func draw(probabilities []float32, mass float64, stream *rand.Rand) int {
	total, count := 0.0, 0
	for ; count < len(probabilities) && total < mass; count++ {
		total += float64(probabilities[count])
	}
	rest, chosen := stream.Float64()*total, 0
	for index := 0; index < count && rest >= 0; index++ {
		if probabilities[index] > 0 {
			rest, chosen = rest-float64(probabilities[index]), index
		}
	}
	return chosen
}

func (g *generation) beamSearch() search {
	finished := make([][]Answer, len(g.prompts))
	return func(rows []hypothesis, logits *torch.Tensor) []hypothesis {
		// Enough candidates that Beams of them go on even if every stop token is among them.
		count := min(logits.Size(1), g.Beams*max(2, 1+len(g.Stop)))
		values, indices := g.restrict(rows, logits.LogSoftmax(1)).TopK(count)
		scores, tokens := values.Floats(), indices.Ints()
		candidates := map[int][]hypothesis{}
		var prompts []int
		for row, h := range rows {
			if !slices.Contains(prompts, h.prompt) {
				prompts = append(prompts, h.prompt)
			}
			for index := row * count; index < (row+1)*count && !math.IsInf(float64(scores[index]), -1); index++ {
				candidate := h.extended(row, int32(tokens[index]))
				candidate.logProbability += float64(scores[index])
				candidates[h.prompt] = append(candidates[h.prompt], candidate)
			}
		}
		var running []hypothesis
		for _, prompt := range prompts {
			beams := g.advanceBeams(candidates[prompt], &finished[prompt])
			running = append(running, beams...)
			if len(beams) == 0 && len(finished[prompt]) > 0 {
				g.answers[prompt] = finished[prompt][0]
				g.answers[prompt].Others = finished[prompt][1:]
			}
		}
		return running
	}
}

// advanceBeams sorts one prompt's best candidates into finished answers and
// beams, and returns the beams, or none once they seem unable to beat the answers.
func (g *generation) advanceBeams(candidates []hypothesis, finished *[]Answer) []hypothesis {
	slices.SortStableFunc(candidates, func(a, b hypothesis) int { return cmp.Compare(b.logProbability, a.logProbability) })
	mean := func(h hypothesis) float64 { return h.logProbability / float64(len(h.tokens)) }
	floor := math.Inf(-1)
	if g.BeamMargin > 0 && len(candidates) > 0 {
		floor = candidates[0].logProbability - g.BeamMargin
		for _, answer := range *finished {
			floor = max(floor, answer.LogProbability-g.BeamMargin)
		}
	}
	var beams []hypothesis
	for rank := 0; rank < len(candidates) && len(beams) < g.Beams && candidates[rank].logProbability >= floor; rank++ {
		if answer, ended := g.ending(candidates[rank]); !ended {
			beams = append(beams, candidates[rank])
		} else if rank < g.Beams {
			answer.LogProbability, answer.Score = candidates[rank].logProbability, mean(candidates[rank])
			*finished = append(*finished, answer)
		}
	}
	slices.SortStableFunc(*finished, func(a, b Answer) int { return cmp.Compare(b.Score, a.Score) })
	if len(*finished) >= g.Beams {
		*finished = (*finished)[:g.Beams]
		if len(beams) > 0 && mean(beams[0]) <= (*finished)[g.Beams-1].Score {
			return nil
		}
	}
	return beams
}
