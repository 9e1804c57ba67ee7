package evaluate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"textsql/internal/options"
)

// CompareOptions says what CompareRuns compares. The zero value sets no gate.
type CompareOptions struct {
	MaxDrop        *float64 `option:"max-drop" help:"fail, with exit status 3, if a score falls by more than so many percentage <POINTS>"`
	Metric         Metric   `option:"metric" help:"the <METRIC> to compare (default: ex, lfa without databases, or no_column_missed for a linker)"`
	System         string   `option:"system" help:"take only the system of this <NAME> from RUN"`
	BaselineSystem string   `option:"baseline-system" help:"take only the system of this <NAME> from BASELINE_RUN"`
}

// Check finds the mistakes that need no run to be seen.
func (o CompareOptions) Check() error {
	if o.Metric != "" && o.Metric.Definition().test == nil {
		tested := slices.DeleteFunc(slices.Clone(Metrics), func(metric Metric) bool { return metric.Definition().test == nil })
		return options.Mistakef("--metric %s has no paired test: use one of %v", o.Metric, tested)
	}
	return options.Check(&o)
}

// A Change is how one system differs from its baseline, on the examples that both answered.
type Change struct {
	// The records of Baseline and System are parallel.
	Baseline, System System
	Metric           Metric
	// Before and After are the two scores, as fractions.
	Before, After float64
	Comparison
	// Fixed and Broken are the positions of the records that score better and worse than the baseline's.
	Fixed, Broken []int
	// Failed means that the score got worse by more than MaxDrop.
	Failed bool

	// Of the examples, these count those whose gold fails in the baseline alone, in the run alone and in both.
	goldFailed, goldFails, goldAlwaysFails int
}

// ReadRunOrShards reads a run's folder, or joins the shards in the folders within it.
func ReadRunOrShards(folder string) (*Run, error) {
	var shards []string
	// ReadRun reports a folder that cannot be read.
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Name() == ManifestFile {
			return ReadRun(folder)
		}
		path := filepath.Join(folder, entry.Name())
		if _, err := os.Stat(filepath.Join(path, ManifestFile)); err == nil && entry.Name()[0] != '.' {
			shards = append(shards, path)
		}
	}
	if len(shards) == 0 {
		return ReadRun(folder)
	}
	runs, err := ReadRuns(shards...)
	if err != nil {
		return nil, err
	}
	if len(runs) > 1 {
		return nil, fmt.Errorf("%s holds %d runs: name one of them", folder, len(runs))
	}
	return runs[0], nil
}

// CompareRuns sets each system of run against its baseline. The warnings say what was left out.
// It refuses runs whose verdicts do not mean the same: those under other rules, or with other golds.
func CompareRuns(baseline, run *Run, o CompareOptions) (changes []Change, warnings []string, err error) {
	if err := o.Check(); err != nil {
		return nil, nil, err
	}
	if difference := ruleDifference(baseline, run, o.Metric.Definition()); difference != "" {
		return nil, nil, fmt.Errorf("the runs have different %s: score both in the same way", difference)
	}
	examples, err := pairExamples(baseline.Examples, run.Examples)
	if err != nil {
		return nil, nil, err
	}
	if shared := len(examples); shared < max(len(baseline.Examples), len(run.Examples)) {
		warnings = append(warnings, fmt.Sprintf("only the %d shared examples are compared: the baseline has %d, and the run %d", shared, len(baseline.Examples), len(run.Examples)))
	}
	before, beforeErr := baseline.systemsNamed(o.BaselineSystem)
	after, afterErr := run.systemsNamed(o.System)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, nil, err
	}
	systems := pairSystems(before, after)
	if len(systems) == 0 {
		return nil, nil, fmt.Errorf("the baseline has %v and the run %v, which do not pair by name and engine: choose with --baseline-system and --system", titlesOf(before), titlesOf(after))
	}
	for side, own := range [][]System{before, after} {
		for i, title := range titlesOf(own) {
			if !slices.ContainsFunc(systems, func(pair [2]int) bool { return pair[side] == i }) {
				warnings = append(warnings, fmt.Sprintf("%s is only in the %s, and is not compared", title, []string{"baseline", "run"}[side]))
			}
		}
	}
	for _, pair := range systems {
		change, err := newChange(before[pair[0]].narrowed(examples, 0), after[pair[1]].narrowed(examples, 1), o)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, change)
		warnings = append(warnings, change.goldWarnings()...)
	}
	return changes, warnings, nil
}

func ruleDifference(a, b *Run, metric Definition) string {
	switch {
	case a.Rule != b.Rule:
		return fmt.Sprintf("rules, %s and %s", a.Rule, b.Rule)
	case a.RuleVersion != b.RuleVersion:
		return fmt.Sprintf("versions of the rule %s, %d and %d", a.Rule, a.RuleVersion, b.RuleVersion)
	case metric.UsesStrictRule && a.StrictVersion != b.StrictVersion:
		return "versions of the strict rule"
	case metric.UsesWitnesses && !sameWitnesses(a, b):
		return "witness databases"
	}
	return ""
}

// pairExamples returns the positions of each shared example in both lists. An example is known
// by its database and question, so that a question added to the file shifts nothing.
func pairExamples(before, after []*Example) ([][2]int, error) {
	type identity struct {
		database, question string
		index              int
	}
	hasQuestion := func(example *Example) bool { return example.Question != "" }
	byQuestion := slices.ContainsFunc(before, hasQuestion) && slices.ContainsFunc(after, hasQuestion)
	identify := func(example *Example) identity {
		if byQuestion && hasQuestion(example) {
			return identity{example.DatabaseID, example.Question, -1}
		}
		return identity{example.DatabaseID, "", example.Index}
	}
	unpaired := map[identity][]int{}
	for i, example := range before {
		unpaired[identify(example)] = append(unpaired[identify(example)], i)
	}
	var pairs [][2]int
	paired := make([]bool, len(after))
	// A question may be asked twice, so those that kept their place go first.
	for _, mayMove := range []bool{false, true} {
		for i, example := range after {
			candidates := unpaired[identify(example)]
			at := slices.IndexFunc(candidates, func(j int) bool {
				return (mayMove || before[j].Index == example.Index) && slices.Equal(before[j].golds(), example.golds())
			})
			if at >= 0 && !paired[i] {
				paired[i] = true
				pairs = append(pairs, [2]int{candidates[at], i})
				unpaired[identify(example)] = slices.Delete(candidates, at, at+1)
			}
		}
	}
	for i, example := range after {
		if !paired[i] && len(unpaired[identify(example)]) > 0 {
			return nil, fmt.Errorf("the runs have different golds, first at index %d (%.80q): score both against the same file", example.Index, example.Question)
		}
	}
	if len(pairs) == 0 {
		return nil, errors.New("the runs share no example")
	}
	slices.SortFunc(pairs, func(a, b [2]int) int { return cmp.Compare(a[1], b[1]) })
	return pairs, nil
}

// systemsNamed returns all the systems for an empty name.
func (r *Run) systemsNamed(name string) ([]System, error) {
	systems := slices.DeleteFunc(slices.Clone(r.Systems), func(system System) bool { return name != "" && system.Name != name })
	if len(systems) == 0 {
		return nil, options.Mistakef("no system is named %q: use one of %s", name, r.systemNames())
	}
	return systems, nil
}

// pairSystems goes by name and engine. Names do not count where the baseline has only
// one and the run lacks it, nor do engines where each side has only one.
func pairSystems(before, after []System) (pairs [][2]int) {
	name := before[0].Name
	renamed := !slices.ContainsFunc(before, func(system System) bool { return system.Name != name }) &&
		!slices.ContainsFunc(after, func(system System) bool { return system.Name == name })
	oneEngine := func(systems []System) bool {
		return !slices.ContainsFunc(systems, func(system System) bool { return system.Engine != systems[0].Engine })
	}
	anyEngine := oneEngine(before) && oneEngine(after)
	for i, system := range after {
		for j, baseline := range before {
			if (renamed || baseline.Name == system.Name) && (anyEngine || baseline.Engine == system.Engine) {
				pairs = append(pairs, [2]int{j, i})
			}
		}
	}
	return pairs
}

// Title names the system with its engine.
func (s System) Title() string {
	if s.Engine == "" {
		return s.Name
	}
	return s.Name + " on " + s.Engine.Title()
}

func titlesOf(systems []System) (titles []string) {
	for _, system := range systems {
		titles = append(titles, system.Title())
	}
	return titles
}

// narrowed keeps the records of one side of the pairs.
func (s System) narrowed(pairs [][2]int, side int) System {
	records := make([]Record, len(pairs))
	for i, pair := range pairs {
		records[i] = s.Records[pair[side]]
	}
	s.Records = records
	return s
}

func (s System) has(metric Metric) bool {
	return slices.ContainsFunc(s.Records, func(record Record) bool {
		_, applies := record.Value(metric)
		return applies
	})
}

func newChange(baseline, system System, o CompareOptions) (Change, error) {
	change := Change{Baseline: baseline, System: system, Metric: cmp.Or(o.Metric, EX)}
	switch {
	case o.Metric != "":
	case baseline.LinksOnly():
		change.Metric = ColumnsComplete
	case !baseline.has(EX) && !system.has(EX):
		change.Metric = LFA
	}
	definition := change.Metric.Definition()
	better := 1.0
	if definition.LessIsBetter {
		better = -1
	}
	var before, after []float64
	for i := range system.Records {
		was, applied := baseline.Records[i].Value(change.Metric)
		is, applies := system.Records[i].Value(change.Metric)
		if !applied || !applies || !change.countGolds(&baseline.Records[i], &system.Records[i]) {
			continue
		}
		before = append(before, was)
		after = append(after, is)
		if gain := better * (is - was); gain > 0 {
			change.Fixed = append(change.Fixed, i)
		} else if gain < 0 {
			change.Broken = append(change.Broken, i)
		}
	}
	if change.goldFailed+change.goldAlwaysFails > 0 && len(after) == change.goldAlwaysFails {
		first := slices.IndexFunc(baseline.Records, func(record Record) bool { return record.Verdict == GoldError })
		return change, fmt.Errorf("no gold runs in the baseline %s, so there is nothing to compare with; at index %d, %s",
			baseline.Title(), baseline.Records[first].Index, baseline.Records[first].Reason)
	}
	if len(after) == 0 {
		return change, fmt.Errorf("the runs do not both have %s for %s: score both in the same way, or choose another --metric", change.Metric.Title(), system.Name)
	}
	change.Before = definition.interval(before).Value
	change.After = definition.interval(after).Value
	change.Comparison = definition.test(after, before)
	change.Wins, change.Losses = len(change.Fixed), len(change.Broken)
	// A drop of exactly the limit passes, however its fraction rounds.
	const rounding = 1e-9
	change.Failed = o.MaxDrop != nil && -100*better*change.Difference.Value > *o.MaxDrop+rounding
	return change, nil
}

// countGolds notes a failing gold, and reports whether the example is compared. One whose gold
// fails in the baseline alone is not: it would pass for fixed, and hide one that broke.
func (c *Change) countGolds(baseline, record *Record) bool {
	if c.Metric.Definition().OfLinks() || slices.Contains([]Metric{LFA, EM, InteractionEM}, c.Metric) {
		return true
	}
	failed, fails := baseline.Verdict == GoldError, record.Verdict == GoldError
	switch {
	case failed && fails:
		c.goldAlwaysFails++
	case failed:
		c.goldFailed++
	case fails:
		c.goldFails++
	}
	return fails || !failed
}

func (c *Change) goldWarnings() (warnings []string) {
	warn := func(count int, where, outcome string) {
		if count > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: the gold fails in %s for %s, %s", c.System.Title(), where, counted(count, "example"), outcome))
		}
	}
	warn(c.goldAlwaysFails, "both runs", "counted as wrong in both")
	warn(c.goldFailed, "the baseline alone", "left out")
	warn(c.goldFails, "the run alone", "counted as wrong there")
	return warnings
}

func sameWitnesses(a, b *Run) bool {
	return a.Witnesses == b.Witnesses && a.WitnessVersion == b.WitnessVersion && a.Provenance.Seed == b.Provenance.Seed
}
