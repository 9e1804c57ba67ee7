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
	best := g.restrict(rows, logits).ArgMax(1).Ints()
	return g.extend(rows, logits, func(_, line int) int { return best[line] })
}

// extend gives each row the token chosen from its first line of logits, and goes on to the next line while that is the draft's.
func (g *generation) extend(rows []hypothesis, logits *torch.Tensor, choose func(prompt, line int) int) []hypothesis {
	var running []hypothesis
	first := 0
	for row, h := range rows {
		first += h.unread
		draft := h.draft
		for offset := 0; ; offset++ {
			token := int32(choose(h.prompt, first+offset))
			next, allowed := g.admit(h, row, token, false)
			if !allowed {
				next = g.overrule(h, row, token, logits.Select(0, first+offset))
			}
			if answer, ended := g.ending(next); ended {
				g.answers[h.prompt] = answer
				g.remember(next.tokens)
				break
			} else if !allowed || offset == len(draft) || token != draft[offset] {
				running = append(running, next)
				break
			}
			h = next
		}
		first += 1 + len(draft)
	}
	return running
}

// sampling draws in Go, from a stream for each prompt, so that batching and the device change no draw.
func (g *generation) sampling() search {
	g.streams = make([]*rand.Rand, len(g.prompts))
	repeats := map[uint64]uint64{}
	for index, prompt := range g.prompts {
		hash := fnv.New64a()
		fmt.Fprint(hash, prompt)
		key := hash.Sum64()
		g.streams[index] = rand.New(rand.NewPCG(g.Seed, key+repeats[key]))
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
		probabilities := scores.Softmax(1).Floats()
		return g.extend(rows, logits, func(prompt, line int) int {
			drawn := g.draw(probabilities[line*count:][:count], prompt)
			if candidates != nil {
				return candidates[line*count+drawn]
			}
			return drawn
		})
	}
}

// draw picks an index among the first ones whose probabilities reach TopP.
func (g *generation) draw(probabilities []float32, prompt int) int {
	total, count := 0.0, 0
	for ; count < len(probabilities) && total < cmp.Or(g.TopP, 1); count++ {
		total += float64(probabilities[count])
	}
	rest, chosen := g.streams[prompt].Float64()*total, 0
	for index := 0; index < count && rest >= 0; index++ {
		if probabilities[index] > 0 {
			rest, chosen = rest-float64(probabilities[index]), index
		}
	}
	return chosen
}

// A continuation is a token that a beam may take.
type continuation struct {
	row            int
	token          int32
	logProbability float64
}

func (g *generation) beamSearch() search {
	finished := make([][]Answer, len(g.prompts))
	return func(rows []hypothesis, logits *torch.Tensor) []hypothesis {
		// Enough candidates that Beams of them go on even if every stop token is among them.
		count := g.Beams * max(2, 1+len(g.Stop))
		if g.Guide != nil {
			count = max(count, likeliest)
		}
		count = min(count, logits.Size(1))
		logProbabilities := g.restrict(rows, logits.LogSoftmax(1))
		values, indices := logProbabilities.TopK(count)
		scores, tokens := values.Floats(), indices.Ints()
		candidates := map[int][]continuation{}
		var prompts []int
		for row, h := range rows {
			if !slices.Contains(prompts, h.prompt) {
				prompts = append(prompts, h.prompt)
			}
			for index := row * count; index < (row+1)*count && !math.IsInf(float64(scores[index]), -1); index++ {
				candidates[h.prompt] = append(candidates[h.prompt], continuation{row, int32(tokens[index]), h.logProbability + float64(scores[index])})
			}
			// The guide's own token is always allowed, so no beam comes to a dead end.
			if token := g.steering(h); token >= 0 && !slices.Contains(tokens[row*count:][:count], int(token)) {
				score := logProbabilities.Select(0, row).Select(0, int(token)).Float()
				candidates[h.prompt] = append(candidates[h.prompt], continuation{row, token, h.logProbability + score})
			}
		}
		var running []hypothesis
		for _, prompt := range prompts {
			beams := g.advanceBeams(rows, candidates[prompt], &finished[prompt])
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
func (g *generation) advanceBeams(rows []hypothesis, candidates []continuation, finished *[]Answer) []hypothesis {
	slices.SortStableFunc(candidates, func(a, b continuation) int { return cmp.Compare(b.logProbability, a.logProbability) })
	mean := func(h hypothesis) float64 { return h.logProbability / float64(len(h.tokens)) }
	margin, floor := cmp.Or(g.BeamMargin, math.Inf(1)), math.Inf(-1)
	for _, answer := range *finished {
		floor = max(floor, answer.LogProbability-margin)
	}
	var beams []hypothesis
	rank := 0
	for _, candidate := range candidates {
		if len(beams) == g.Beams || candidate.logProbability < floor {
			break
		}
		next, allowed := g.admit(rows[candidate.row], candidate.row, candidate.token, false)
		if !allowed {
			continue
		}
		next.logProbability = candidate.logProbability
		floor = max(floor, next.logProbability-margin)
		if answer, ended := g.ending(next); !ended {
			beams = append(beams, next)
		} else if rank < g.Beams {
			answer.LogProbability, answer.Score = next.logProbability, mean(next)
			*finished = append(*finished, answer)
		}
		rank++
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
