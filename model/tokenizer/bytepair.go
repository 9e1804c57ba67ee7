package tokenizer

import (
	"container/heap"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// bytePair starts from characters, and joins neighbours in the order of a list of merges.
type bytePair struct {
	ids                                     map[string]int32
	merges                                  map[[2]int32]merge
	unknown                                 int32 // -1: a character outside the vocabulary is dropped.
	fuseUnknown, byteFallback, ignoreMerges bool
}

type merge struct{ rank, id int32 }

func parseBytePair(fields map[string]gjson.Result, v *vocabulary) (model, error) {
	if fields["dropout"].Num != 0 || fields["continuing_subword_prefix"].Str != "" || fields["end_of_word_suffix"].Str != "" {
		return nil, errors.New("a BPE model with dropout, a subword prefix or a word suffix is not supported")
	}
	m := &bytePair{
		ids: v.ids, merges: make(map[[2]int32]merge, len(v.ids)), unknown: -1,
		fuseUnknown: fields["fuse_unk"].Bool(), byteFallback: fields["byte_fallback"].Bool(), ignoreMerges: fields["ignore_merges"].Bool(),
	}
	if id, ok := v.ids[fields["unk_token"].Str]; ok {
		m.unknown = id
	}
	var err error
	fields["merges"].ForEach(func(rank, entry gjson.Result) bool {
		left, right, _ := strings.Cut(entry.Str, " ")
		if entry.IsArray() {
			left, right = entry.Get("0").Str, entry.Get("1").Str
		}
		leftID, hasLeft := v.ids[left]
		rightID, hasRight := v.ids[right]
		joinedID, hasJoined := v.ids[left+right]
		if !hasLeft || !hasRight || !hasJoined {
			err = fmt.Errorf("the merge %s names a token that is not in the vocabulary", entry.Raw)
		}
		m.merges[[2]int32{leftID, rightID}] = merge{int32(rank.Int()), joinedID}
		return err == nil
	})
	return m, err
}

// characters gives the tokens before any merge. Like the reference, it counts no bytes for a dropped character.
func (m *bytePair) characters(word string) []token {
	tokens, position := make([]token, 0, len(word)), int32(0)
	add := func(id int32, size int) {
		tokens = append(tokens, token{id, position, position + int32(size)})
		position += int32(size)
	}
	for word != "" {
		_, size := utf8.DecodeRuneInString(word)
		character := word[:size]
		word = word[size:]
		if id, ok := m.ids[character]; ok {
			add(id, size)
		} else if ids := m.fallback(character); ids != nil {
			for _, id := range ids {
				add(id, 1)
			}
		} else if last := len(tokens) - 1; m.fuseUnknown && last >= 0 && tokens[last].id == m.unknown {
			position += int32(size)
			tokens[last].end = position
		} else if m.unknown >= 0 {
			add(m.unknown, size)
		}
	}
	return tokens
}

func (m *bytePair) fallback(character string) []int32 {
	if !m.byteFallback {
		return nil
	}
	var ids []int32
	for i := range len(character) {
		id, ok := m.ids[fmt.Sprintf("<0x%02X>", character[i])]
		if !ok {
			return nil
		}
		ids = append(ids, id)
	}
	return ids
}

// tokenize keeps candidates in a heap and tokens in a linked list, so that a very long word costs n log n.
func (m *bytePair) tokenize(word string) []token {
	if id, ok := m.ids[word]; ok && m.ignoreMerges {
		return []token{{id, 0, int32(len(word))}}
	}
	tokens := m.characters(word)
	type link struct{ previous, next int }
	links := make([]link, len(tokens))
	queue := make(mergeQueue, 0, len(tokens))
	mergeAt := func(left int) (merge, bool) {
		if left < 0 || links[left].next >= len(tokens) {
			return merge{}, false
		}
		found, ok := m.merges[[2]int32{tokens[left].id, tokens[links[left].next].id}]
		return found, ok
	}
	offer := func(left int) {
		if found, ok := mergeAt(left); ok {
			queue = append(queue, candidate{found, left})
			heap.Fix(&queue, len(queue)-1)
		}
	}
	for i := range tokens {
		links[i] = link{i - 1, i + 1}
		offer(i)
	}
	const absorbed = -1
	for len(queue) > 0 {
		best := queue[0]
		heap.Pop(&queue)
		if current, ok := mergeAt(best.left); !ok || current != best.merge {
			continue // A neighbour has changed since the offer.
		}
		left, right := best.left, links[best.left].next
		tokens[left].id, tokens[left].end, tokens[right].id = best.id, tokens[right].end, absorbed
		links[left].next = links[right].next
		if next := links[left].next; next < len(tokens) {
			links[next].previous = left
		}
		offer(links[left].previous)
		offer(left)
	}
	kept := tokens[:0]
	for i := 0; i < len(tokens); i = links[i].next {
		kept = append(kept, tokens[i])
	}
	return kept
}

type candidate struct {
	merge
	left int
}

// mergeQueue is a heap.Interface. Callers read the top themselves, which saves boxing it.
type mergeQueue []candidate

func (q mergeQueue) Len() int      { return len(q) }
func (q mergeQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(x any)   { *q = append(*q, x.(candidate)) }
func (q *mergeQueue) Pop() any     { *q = (*q)[:len(*q)-1]; return nil }
func (q mergeQueue) Less(i, j int) bool {
	return q[i].rank < q[j].rank || q[i].rank == q[j].rank && q[i].left < q[j].left
}
