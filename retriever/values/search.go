package values

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Limits on what one search returns.
const (
	mostInColumn = 10
	// Loose matches are those that the text does not spell.
	mostLooseInColumn, mostLoose = 3, 20
)

// Limits on the cells under one hash. What more of them share tells nothing of any.
const (
	mostSpelt, mostSlipped, mostWithWord = 10_000, 500, 200
	// rareWord is the most cells with a word that is enough to find them, where the text marks it as a name.
	rareWord = 10
)

// longestEnding is the most letters that a derived word adds to a stem of at least shortestStem.
const longestEnding, shortestStem = 3, 4

// A Match is a cell that a text speaks of.
type Match struct{ Table, Column, Cell string }

// A grade says how a text speaks of a cell. The best comes first.
type grade int

const (
	verbatim grade = iota
	// folded is the same but for case, accents, spaces and signs.
	folded
	// slipped is one typing error away, as a plural often is.
	slipped
	// derived has an ending, as European has after Europe, and Canadian after Canada.
	derived
	// partial has some of the cell's words.
	partial
)

type hit struct {
	grade grade
	// first and last are the words of the text that led to the cell.
	first, last int
	// score orders the hits of one grade.
	score float64
}

func (h hit) compare(other hit) int {
	return cmp.Or(cmp.Compare(h.grade, other.grade), cmp.Compare(other.score, h.score))
}

type search struct {
	*Index
	text        string
	asked, held phrase
	hits        map[int]hit // by the cell's number
}

// Search returns the cells that a text speaks of, best first. A nil Index has none.
func (x *Index) Search(text string) []Match {
	if x == nil {
		return nil
	}
	s := search{Index: x, text: text, hits: map[int]hit{}}
	s.asked.read(text)
	for first := range s.asked.words {
		for last := first; last < len(s.asked.words) && len(s.asked.run(first, last)) <= x.LongestKey+1+longestEnding; last++ {
			s.findSpelt(first, last)
			s.findSlipped(first, last)
			s.findDerived(first, last)
		}
	}
	s.findSigns()
	s.findPartial()
	return s.best()
}

func (s *search) note(number int, found hit) {
	if known, seen := s.hits[number]; !seen || found.compare(known) < 0 {
		s.hits[number] = found
	}
}

func (s *search) findSpelt(first, last int) {
	run := s.asked.run(first, last)
	for _, number := range s.cellsUnder(wholeHash(run), mostSpelt) {
		cell := s.cell(number)
		s.held.read(cell)
		found := hit{folded, first, last, float64(len(run))}
		if FindExactly(s.text, strings.TrimSpace(cell)).Likeness > 0 {
			found.grade = verbatim
		}
		// The state IN is not meant by every "in", but the answer No may well be by "no".
		idle := isFiller(run) && !s.asked.words[first].marked && found.grade != verbatim && cell == strings.ToUpper(cell)
		if slices.Equal(s.held.key, run) && !idle {
			s.note(number, found)
		}
	}
}

func (s *search) findSlipped(first, last int) {
	run := s.asked.run(first, last)
	if isFiller(run) {
		return
	}
	// Among short words, nearly every one is a slip of another.
	shortest := 4
	if s.asked.words[first].marked || len(run) > 3 {
		shortest = 3
	}
	s.noteSlips(run, shortest, hit{slipped, first, last, float64(len(run))})
}

// noteSlips notes the cells, of at least the shortest length, that are one slip from a key.
func (s *search) noteSlips(key []rune, shortest int, found hit) {
	if !slices.ContainsFunc(key, unicode.IsLetter) {
		return
	}
	for length := max(len(key)-1, shortest); length <= len(key)+1; length++ {
		for _, hash := range slipHashes(key, length) {
			for _, number := range s.cellsUnder(hash, mostSlipped) {
				s.held.read(s.cell(number))
				if withinSlips(s.held.key, key, 1) {
					s.note(number, found)
				}
			}
		}
	}
}

// findDerived lets the stem change too, but only in a name.
func (s *search) findDerived(first, last int) {
	run, end := s.asked.run(first, last), s.asked.run(last, last)
	for cut := 2; cut <= longestEnding && len(end)-cut >= shortestStem && unicode.IsLetter(end[len(end)-cut]); cut++ {
		stem := run[:len(run)-cut]
		found := hit{derived, first, last, float64(len(stem))}
		if s.asked.words[last].marked {
			s.noteSlips(stem, len(stem), found)
			continue
		}
		for _, number := range s.cellsUnder(wholeHash(stem), mostSpelt) {
			s.held.read(s.cell(number))
			if slices.Equal(s.held.key, stem) {
				s.note(number, found)
			}
		}
	}
}

// findSigns finds cells without a letter or digit, where the text has them in quotes.
func (s *search) findSigns() {
	for field := range strings.FieldsSeq(s.text) {
		parts := strings.FieldsFunc(" "+field+" ", func(character rune) bool { return strings.ContainsRune(`'"‘’“”`, character) })
		if len(parts) != 3 {
			continue
		}
		for _, number := range s.cellsUnder(wholeHash([]rune(parts[1])), mostSpelt) {
			if s.cell(number) == parts[1] {
				s.note(number, hit{grade: verbatim, first: -1, last: -1})
			}
		}
	}
}

// findPartial finds the cells of which the text has at least half, or a rare name.
func (s *search) findPartial() {
	asked := map[string]bool{}
	for i := range s.asked.words {
		asked[string(s.asked.run(i, i))] = true
	}
	for i, word := range s.asked.words {
		run := s.asked.run(i, i)
		if !isTelling(run) {
			continue
		}
		numbers := s.cellsUnder(wordHash(run), mostWithWord)
		for _, number := range numbers {
			s.held.read(s.cell(number))
			covered, holds := 0, false
			for j := range s.held.words {
				own := s.held.run(j, j)
				holds = holds || slices.Equal(own, run)
				if asked[string(own)] && !isFiller(own) {
					covered += len(own)
				}
			}
			share := float64(covered) / float64(len(s.held.key))
			if holds && (share >= 0.5 || word.marked && len(numbers) <= rareWord) {
				s.note(number, hit{partial, i, i, share})
			}
		}
	}
}

// best drops a loose match whose words spell another cell of its column, and keeps the limits.
func (s *search) best() (matches []Match) {
	numbers := slices.SortedFunc(maps.Keys(s.hits), func(a, b int) int { return cmp.Or(s.hits[a].compare(s.hits[b]), a-b) })
	taken := map[int][]hit{}
	loose := 0
	for _, number := range numbers {
		found, position := s.hits[number], s.columnOf(number)
		if len(taken[position]) == mostInColumn {
			continue
		}
		if found.grade >= slipped {
			explained, looseInColumn := false, 0
			for _, other := range taken[position] {
				explained = explained || other.grade < slipped && other.first <= found.first && found.last <= other.last
				if other.grade >= slipped {
					looseInColumn++
				}
			}
			if explained || looseInColumn == mostLooseInColumn || loose == mostLoose {
				continue
			}
			loose++
		}
		taken[position] = append(taken[position], found)
		matches = append(matches, Match{s.Columns[position].Table, s.Columns[position].Name, s.cell(number)})
	}
	return matches
}
