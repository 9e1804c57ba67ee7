package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"textsql/dataset"
)

// An identity is the fingerprints by which an example is known. A record's has 0 for what it does not say.
type identity struct {
	index                        int
	id, question, gold, database uint64
	outline
}

func identityOf(example dataset.Example) identity {
	return identity{example.Index, idFingerprint(example.ID), fingerprint(example.Question), fingerprint(example.SQL), fingerprint(DeclaredID(example.DatabaseID)), outlineOf(example.Question)}
}

func idFingerprint(id string) uint64 {
	if id = strings.TrimSpace(id); id == "" {
		return 0
	}
	if number, ok := wholeNumber(id); ok {
		id = strconv.Itoa(number)
	}
	return maphash.String(fingerprintSeed, id)
}

// allIdentities lists the examples of the whole file, in order.
func (s *Selection) allIdentities() []identity {
	if s.identities == nil {
		return convert(s.Examples, identityOf)
	}
	return s.identities
}

// A pairing finds the example of each record of one file.
type pairing struct {
	*Selection
	examples []identity
	// claims are what the records copy from their examples.
	claims  []identity
	answers []answer
	// prompts has the questions inside each record's prompt, unless the file has better evidence.
	prompts [][]uint64
}

// A reading gives each record the index of an example.
type reading []int

// pair gives the answers their indexes. Every identifier must allow the same reading, and only one.
func (p *pairing) pair(columns []*column) error {
	var identifying, counting []*column
	batch := slices.ContainsFunc(columns, func(c *column) bool { return c.path == "custom_id" })
	for _, c := range columns {
		switch {
		case c.identifiers == nil || c.copiesQuestions() || batch && c.path == "id":
		case c.filled < len(p.answers) && c.role == roleIndex:
			return errors.New("some records have an index and some have none")
		case c.role == roleLabel && countsRows(c.identifiers):
			counting = append(counting, c)
		default:
			identifying = append(identifying, c)
		}
	}
	readings, misfit, err := p.agreedReadings(identifying)
	if err != nil {
		return err
	}
	identified := readings != nil
	// Labels that only count the rows give way to all else: a data frame gets new ones when it is sorted.
	if readings == nil {
		var countingMisfit error
		readings, countingMisfit, err = p.agreedReadings(counting)
		misfit = cmp.Or(misfit, countingMisfit, err)
	}
	if misfit != nil || readings == nil {
		if copied := p.byCopies(); copied != nil {
			readings = []reading{copied}
		} else if misfit != nil && (readings == nil || len(identifying) > 0 && !slices.ContainsFunc(identifying, func(c *column) bool { return len(p.readings(c)) > 0 })) {
			return misfit
		}
	}
	if readings == nil {
		if !p.number(p.answers) {
			return p.countError(fmt.Sprintf("%d predictions without an index", len(p.answers)))
		}
		if err := p.followPrompts(); err != nil {
			return err
		}
		return p.contradiction(convert(p.answers, func(a answer) int { return a.Index }), "position")
	}
	for _, other := range readings[1:] {
		if !slices.Equal(other, readings[0]) {
			return errors.New("the keys fit both as the examples' ids and as their positions, and the two differ: write records with a question_id or an index")
		}
	}
	p.take(readings[0])
	if identified {
		return nil
	}
	return p.followPrompts()
}

func (p *pairing) take(r reading) {
	for i, index := range r {
		p.answers[i].Index = index
	}
}

func (p *pairing) positionOf(index int) (int, bool) {
	return slices.BinarySearchFunc(p.examples, index, func(e identity, index int) int { return e.index - index })
}

// agreedReadings returns the readings that all the columns allow. Misfit says why a column that
// allows none speaks against going by position.
func (p *pairing) agreedReadings(columns []*column) (agreed []reading, misfit, err error) {
	var first *column
	for _, c := range columns {
		readings := p.readings(c)
		if len(readings) == 0 {
			misfit = cmp.Or(misfit, p.misfit(c))
			continue
		}
		contradiction := p.contradiction(readings[0], c.path)
		if readings = slices.DeleteFunc(readings, func(r reading) bool { return p.contradiction(r, c.path) != nil }); len(readings) == 0 {
			return nil, nil, contradiction
		}
		if first == nil {
			first, agreed = c, readings
			continue
		}
		agreed = slices.DeleteFunc(agreed, func(r reading) bool {
			return !slices.ContainsFunc(readings, func(other reading) bool { return slices.Equal(r, other) })
		})
		if len(agreed) == 0 {
			return nil, nil, fmt.Errorf("the fields %q and %q name different examples: remove the one that is wrong", first.path, c.path)
		}
	}
	return agreed, misfit, nil
}

// readings lists the ways to take a column: those that answer the whole selection, or else the plainest, as for a shard.
func (p *pairing) readings(c *column) []reading {
	if c.filled < len(p.answers) {
		return nil
	}
	numbers := numbersIn(c.identifiers)
	if c.role == roleIndex {
		return []reading{numbers}
	}
	byID := p.match(func(e identity) uint64 { return e.id }, func(i int) uint64 { return idFingerprint(c.identifiers[i]) })
	if byID == nil && numbers != nil {
		byID = p.match(func(e identity) uint64 { return e.id }, func(i int) uint64 { return idFingerprint(strconv.Itoa(numbers[i])) })
	}
	var all []reading
	if byID != nil {
		if all = append(all, byID); c.role == roleID && p.covers(byID) {
			return all
		}
	}
	if numbers != nil {
		low, high := slices.Min(numbers), slices.Max(numbers)
		counted := false
		for _, indexes := range p.coverings() {
			if low <= 1 && len(indexes) == len(numbers) && high-low == len(numbers)-1 {
				all, counted = append(all, convert(numbers, func(number int) int { return indexes[number-low] })), true
			}
		}
		if high < p.Total && (!counted || low == 1) && (c.role == roleLabel || p.examples[0].id == 0) {
			all = append(all, numbers)
		}
	}
	if whole := slices.DeleteFunc(slices.Clone(all), func(r reading) bool { return !p.covers(r) }); len(whole) > 0 {
		return whole
	}
	return all[:min(1, len(all))]
}

func (p *pairing) covers(r reading) bool {
	return len(p.unanswered(slices.Values(r))) == 0
}

// misfit is nil for identifiers that are the file's own affair, such as a server's ids for its replies.
func (p *pairing) misfit(c *column) error {
	ids := sortedFingerprints(p.examples, func(e identity) uint64 { return e.id })
	numbers := numbersIn(c.identifiers)
	unknown := slices.IndexFunc(c.identifiers, func(id string) bool { return !ids.has(idFingerprint(id)) })
	if c.role == roleID && slices.IsSorted(numbers) && !slices.ContainsFunc(c.identifiers, func(id string) bool { return ids.has(idFingerprint(id)) }) {
		return nil
	} else if unknown < 0 {
		return fmt.Errorf("the field %q is missing from some records, or repeats among the examples: give each record its index", c.path)
	}
	return p.answers[unknown].errorf("%q, in the field %q, is neither an example's id nor its position: give each record its index or its question", c.identifiers[unknown], c.path)
}

// byCopies pairs by the question, or else by the gold, if every record has a copy.
func (p *pairing) byCopies() reading {
	for _, pick := range []func(identity) uint64{func(i identity) uint64 { return i.question }, func(i identity) uint64 { return i.gold }} {
		if p.claims == nil {
			break
		}
		if r := p.match(pick, func(i int) uint64 { return pick(p.claims[i]) }); r != nil && p.contradiction(r, "") == nil {
			return r
		}
	}
	return nil
}

// match gives each record the first free example with its key. It returns nil if a key is
// no example's, or if the records are out of order and a key leaves a choice between different golds.
func (p *pairing) match(keyOf func(identity) uint64, recordKey func(int) uint64) reading {
	if len(p.examples) == 0 || recordKey(0) == 0 {
		return nil
	}
	type place struct {
		key      uint64
		position int
	}
	selected := func(e identity) bool {
		_, found := slices.BinarySearchFunc(p.Examples, e.index, func(e dataset.Example, index int) int { return e.Index - index })
		return found
	}
	places := make([]place, len(p.examples))
	for i, example := range p.examples {
		places[i] = place{keyOf(example), i}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.key, b.key), a.position-b.position) })
	result, taken, guessed := make(reading, len(p.answers)), make([]int32, len(places)), false
	for i := range result {
		key := recordKey(i)
		start, found := slices.BinarySearchFunc(places, key, func(p place, key uint64) int { return cmp.Compare(p.key, key) })
		if !found || key == 0 {
			return nil
		}
		// The examples of a key that are taken move to its front.
		free, chosen := start+int(taken[start]), -1
		for j := free; j < len(places) && places[j].key == key; j++ {
			example := p.examples[places[j].position]
			if p.conflict(i, example) != "" || len(result) <= len(p.Examples) && j+1 < len(places) && places[j+1].key == key && !selected(example) {
				continue
			}
			if chosen < 0 {
				chosen = j
			} else {
				guessed = guessed || example.gold != p.examples[places[chosen].position].gold
				break
			}
		}
		if chosen < 0 { // The repeat or the conflict is reported later.
			result[i] = p.examples[places[start].position].index
			continue
		}
		next := places[chosen]
		copy(places[free+1:chosen+1], places[free:chosen])
		places[free] = next
		taken[start]++
		result[i] = p.examples[next.position].index
	}
	if guessed && !slices.IsSorted(result) {
		return nil
	}
	return result
}

// conflict names what a record copies from another example than this one.
func (p *pairing) conflict(record int, example identity) string {
	if p.claims == nil {
		return ""
	}
	switch claim := p.claims[record]; {
	case claim.question != 0 && claim.question != example.question:
		return "question"
	case claim.gold != 0 && claim.gold != example.gold && claim.question == 0:
		return "gold"
	case claim.database != 0 && claim.database != example.database:
		return "db_id"
	}
	return ""
}

func (p *pairing) contradiction(r reading, by string) error {
	if r == nil {
		return fmt.Errorf("the field %q does not hold a whole number from 0 in every record", by)
	}
	for i, index := range r {
		position, found := p.positionOf(index)
		if !found {
			continue
		}
		if what := p.conflict(i, p.examples[position]); what != "" {
			return p.answers[i].errorf("by its %s the record answers the example at index %d, but it has the %s of another: the file is out of order or belongs to another dataset", by, index, what)
		}
	}
	return nil
}

// numbersIn reads identifiers that are whole numbers after one prefix, as "request-12" is. It returns nil for any others.
func numbersIn(identifiers []string) []int {
	prefix := identifiers[0][:max(0, strings.IndexAny(identifiers[0], "0123456789"))]
	numbers := make([]int, len(identifiers))
	for i, identifier := range identifiers {
		digits, hasPrefix := strings.CutPrefix(identifier, prefix)
		number, isNumber := wholeNumber(digits)
		if !hasPrefix || !isNumber || prefix == "-" {
			return nil
		}
		numbers[i] = number
	}
	return numbers
}

func countsRows(identifiers []string) bool {
	numbers := numbersIn(identifiers)
	for i, number := range numbers {
		if number != numbers[0]+i {
			return false
		}
	}
	return numbers != nil && numbers[0] <= 1
}
