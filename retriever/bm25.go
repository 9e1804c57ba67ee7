package retriever

import (
	"math"
	"strings"
)

// The usual constants: how soon repeats stop counting, and how much length does.
const saturation, lengthWeight = 1.2, 0.75

// A bm25 maps each term to the texts that have it, with its weight in each.
type bm25 struct {
	texts    int
	postings map[string][]hit
}

// terms returns a text's words and its pairs of neighbouring words. Pairs carry
// the order, which is most of what is left of a masked question.
func terms(text string) []string {
	var found []string
	previous := "^"
	for _, word := range words(text) {
		current := strings.ToLower(text[word.start:word.end])
		found, previous = append(found, current, previous+" "+current), current
	}
	return found
}

func newBM25(texts []string) *bm25 {
	index := &bm25{len(texts), map[string][]hit{}}
	lengths, total := make([]float32, len(texts)), float32(0)
	for position, text := range texts {
		found := terms(text)
		lengths[position], total = float32(len(found)), total+float32(len(found))
		for _, term := range found {
			if list := index.postings[term]; len(list) > 0 && list[len(list)-1].position == position {
				list[len(list)-1].score++
			} else {
				index.postings[term] = append(list, hit{position, 1})
			}
		}
	}
	for _, list := range index.postings {
		rarity := float32(math.Log(1 + (float64(len(texts)-len(list))+0.5)/(float64(len(list))+0.5)))
		for i, posting := range list {
			length := lengths[posting.position] * float32(len(texts)) / total
			list[i].score = rarity * posting.score * (saturation + 1) / (posting.score + saturation*(1-lengthWeight+lengthWeight*length))
		}
	}
	return index
}

func (b *bm25) search(text string, k int) []hit {
	scores := make([]float32, b.texts)
	for _, term := range terms(text) {
		for _, posting := range b.postings[term] {
			scores[posting.position] += posting.score
		}
	}
	best := make([]hit, 0, k)
	for position, score := range scores {
		if len(best) < k || score > best[k-1].score {
			best = offer(best, position, score)
		}
	}
	return best
}
