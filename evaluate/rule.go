package evaluate

import (
	"cmp"
	"fmt"
	"strings"

	"textsql/dataset"
	"textsql/ingest"
)

// A Rule decides whether two results are the same answer.
type Rule string

// The rules.
const (
	// Spider is the test-suite scorer's default: DISTINCT is dropped, columns may
	// be permuted, and order counts if the gold's text has "order by".
	Spider Rule = "spider"
	// SpiderDistinct is Spider with DISTINCT kept.
	SpiderDistinct Rule = "spider-distinct"
	// BIRD compares sets of rows, with the columns in order.
	BIRD Rule = "bird"
	// Strict counts duplicates and the order that the gold asks for, and forgives
	// rounding, the order of columns and the choice among tied rows.
	Strict Rule = "strict"
	// Spider2 is that of Spider 2.0, whose golds are results: each required column must be
	// among the prediction's, within 0.01.
	Spider2 Rule = "spider2"
)

// Rules lists the rules that compare with a gold query.
var Rules = []Rule{Spider, SpiderDistinct, BIRD, Strict}

var ruleVersions = map[Rule]int{Spider: 3, SpiderDistinct: 3, BIRD: 3, Strict: 3, Spider2: 1}

// Version rises whenever a change to the rule could change a verdict.
func (r Rule) Version() int { return ruleVersions[r] }

// ParseRule reads a rule's name in any case.
func ParseRule(name string) (Rule, error) {
	if rule := Rule(strings.ToLower(strings.TrimSpace(name))); rule.Version() > 0 {
		return rule, nil
	}
	return "", fmt.Errorf("unknown rule %q: use spider, spider-distinct, bird, strict or spider2", name)
}

// Set reads a rule as ParseRule does.
func (r *Rule) Set(name string) (err error) {
	*r, err = ParseRule(name)
	return err
}

// DefaultRule returns the rule under which a benchmark's figures are published.
func DefaultRule(benchmark dataset.Benchmark) Rule {
	return cmp.Or(Rule(ingest.Describe(benchmark).Rule), Strict)
}

func (r Rule) isSpider() bool { return r == Spider || r == SpiderDistinct }
