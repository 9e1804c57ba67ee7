package synthesize

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
)

// A refusal says why a query cannot be written or worded. It unwinds the work on one query, up to attempt.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, arguments ...any) { panic(refusal(fmt.Sprintf(format, arguments...))) }

func require(condition bool, reason string) {
	if !condition {
		panic(refusal(reason))
	}
}

// attempt returns the refusal that ended work, if any.
func attempt(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			err = cause
		case runtime.Error: // One odd query of a log or of another set must not end the job.
			err = refusal("its form was not foreseen: " + cause.Error())
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

// dice make every choice of one pair.
type dice struct{ *rand.Rand }

func newDice(seed, stream int) dice {
	// The multiplier keeps neighbouring streams from starting alike.
	return dice{rand.New(rand.NewPCG(uint64(seed), uint64(stream+1)*0x9e3779b97f4a7c15))}
}

func (d dice) chance(probability float64) bool { return d.Float64() < probability }

func pick[T any](d dice, items []T) T {
	require(len(items) > 0, "the database has nothing that fits")
	return items[d.IntN(len(items))]
}

// pickBy chooses in proportion to weight.
func pickBy[T any](d dice, items []T, weight func(T) float64) (chosen T) {
	total := 0.0
	for _, item := range items {
		share := weight(item)
		total += share
		if share > 0 && d.Float64()*total < share {
			chosen = item
		}
	}
	require(total > 0, "the database has nothing that fits")
	return chosen
}

// index returns the position of one of the weights.
func (d dice) index(weights ...float64) int {
	chosen, total := 0, 0.0
	for position, weight := range weights {
		total += weight
		if d.Float64()*total < weight {
			chosen = position
		}
	}
	return chosen
}

func those[T any](items []T, fits func(T) bool) (kept []T) {
	for _, item := range items {
		if fits(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func each[T, U any](items []T, change func(T) U) []U {
	changed := make([]U, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

// say fills a template, in which {a|b} is one of a and b, and $1 the first argument. Braces may nest.
// The arguments are never read as templates.
func (d dice) say(template string, arguments ...string) string {
	for {
		end := strings.IndexByte(template, '}')
		if end < 0 {
			break
		}
		start := strings.LastIndexByte(template[:end], '{')
		template = template[:start] + pick(d, strings.Split(template[start+1:end], "|")) + template[end+1:]
	}
	var said strings.Builder
	for {
		before, after, found := strings.Cut(template, "$")
		said.WriteString(before)
		if !found {
			return said.String()
		}
		said.WriteString(arguments[after[0]-'1'])
		template = after[1:]
	}
}
