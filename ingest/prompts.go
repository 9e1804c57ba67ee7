package ingest

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
)

// endingBytes is the length of the ending by which a question is looked for. Shorter questions are not.
const endingBytes = 8

// An outline is what it takes to find a question, without its text, inside a prompt.
type outline struct {
	ending uint64
	length int
}

func outlineOf(question string) outline {
	plain := appendPlain(make([]byte, 0, 256), question)
	if len(plain) < endingBytes {
		return outline{}
	}
	return outline{binary.LittleEndian.Uint64(plain[len(plain)-endingBytes:]), len(plain)}
}

// A questionFinder finds the examples' questions inside longer texts.
type questionFinder struct {
	questions fingerprintSet
	// lengths has those of the questions with each ending, in rising order.
	lengths map[uint64][]int
	plain   []byte
}

func newQuestionFinder(examples []identity, questions fingerprintSet) *questionFinder {
	finder := &questionFinder{questions: questions, lengths: map[uint64][]int{}}
	for _, example := range examples {
		lengths := finder.lengths[example.ending]
		if position, found := slices.BinarySearch(lengths, example.length); !found && example.length > 0 {
			finder.lengths[example.ending] = slices.Insert(lengths, position, example.length)
		}
	}
	return finder
}

// appendFound adds the fingerprints of the questions in text, in the order in which they end.
func (f *questionFinder) appendFound(found []uint64, text string) []uint64 {
	f.plain = appendPlain(f.plain[:0], text)
	for end := endingBytes; end <= len(f.plain); end++ {
		for _, length := range f.lengths[binary.LittleEndian.Uint64(f.plain[end-endingBytes:])] {
			if length > end {
				break
			}
			if mark := maphash.Bytes(fingerprintSeed, f.plain[end-length:end]); f.questions.has(mark) {
				found = append(found, mark)
			}
		}
	}
	return found
}

// promptQuestions lists the questions inside a record's prompt, which is any text that is no answer.
func (r *answerReader) promptQuestions(entry *record) (found []uint64) {
	for _, cell := range entry.cells {
		c := r.columns[cell.path]
		if c == nil || c.role > roleOther && c.role != roleQuery && c.role != roleReply || c == r.samples || slices.Contains(r.chosen, c) {
			continue
		}
		found = r.appendQuestions(found, cell.text)
	}
	for _, turn := range entry.turns {
		found = r.appendQuestions(found, turn)
	}
	return found
}

func (r *answerReader) appendQuestions(found []uint64, text string) []uint64 {
	if len(text) < endingBytes {
		return found
	}
	if r.finder == nil {
		r.finder = newQuestionFinder(r.allIdentities(), r.questions)
	}
	return r.finder.appendFound(found, text)
}

// needsPrompts reports whether nothing but its prompt may tell a record's example.
func needsPrompts(columns []*column, count int) bool {
	return !slices.ContainsFunc(columns, func(c *column) bool {
		return c.filled == count && (c.role == roleIndex || c.questions == count)
	})
}

// notePrompt keeps the questions in the next record's prompt. A file without any takes no memory for them.
func (p *pairing) notePrompt(found []uint64) {
	if len(found) == 0 {
		return
	}
	if p.prompts == nil {
		p.prompts = make([][]uint64, cap(p.answers))
	}
	p.prompts[len(p.answers)] = found
}

// followPrompts pairs the records anew if their prompts hold other questions than
// those of the examples that their order gave them. A prompt's own question is its last.
func (p *pairing) followPrompts() error {
	misplaced, holding := -1, 0
	for i, found := range p.prompts {
		if len(found) == 0 {
			continue
		}
		holding++
		position, known := p.positionOf(p.answers[i].Index)
		if misplaced < 0 && known && p.examples[position].length > 0 && !slices.Contains(found, p.examples[position].question) {
			misplaced = i
		}
	}
	// A question in the odd record is chance, and no sign of a prompt.
	if misplaced < 0 || 2*holding <= len(p.answers) {
		return nil
	}
	if p.claims == nil {
		p.claims = make([]identity, len(p.answers))
	}
	for i, found := range p.prompts {
		if len(found) > 0 && p.claims[i].question == 0 {
			p.claims[i].question = found[len(found)-1]
		}
	}
	copied := p.byCopies()
	if copied == nil || len(slices.Compact(slices.Sorted(slices.Values(copied)))) < len(copied) {
		return p.answers[misplaced].errorf("by its position the record answers the example at index %d, but its prompt holds the question of another: give each record its index", p.answers[misplaced].Index)
	}
	p.take(copied)
	return nil
}
