package evaluate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
)

// A Shard is the part of the selection that a run covers.
type Shard ingest.Shard

func (s Shard) String() string { return ingest.Shard(s).String() }

// ReadRuns reads run folders and joins the shards among them into whole runs,
// each at the place of its first shard. A missing or repeated shard is an error.
func ReadRuns(folders ...string) ([]*Run, error) {
	var groups [][]*Run
	for _, folder := range folders {
		run, err := ReadRun(folder)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(groups, func(group []*Run) bool { return sameJob(group[0], run) })
		if at < 0 || run.Shard.Count == 0 {
			groups = append(groups, []*Run{run})
		} else {
			groups[at] = append(groups[at], run)
		}
	}
	runs := make([]*Run, len(groups))
	for i, group := range groups {
		var err error
		if runs[i], err = merge(group); err != nil {
			return nil, fmt.Errorf("%s on %s: %w", group[0].systemNames(), group[0].Dataset.Name, err)
		}
	}
	return runs, nil
}

func (r *Run) systemNames() string {
	var names []string
	for _, system := range r.Systems {
		names = append(names, system.Name)
	}
	return strings.Join(slices.Compact(names), ", ")
}

func sameJob(a, b *Run) bool {
	return a.Dataset.Digest == b.Dataset.Digest && a.Rule == b.Rule && a.Shard.Count == b.Shard.Count &&
		slices.EqualFunc(a.Systems, b.Systems, func(a, b System) bool {
			return a.Name == b.Name && a.Engine == b.Engine && maps.Equal(a.Labels, b.Labels)
		})
}

func merge(shards []*Run) (*Run, error) {
	if shards[0].Shard.Count == 0 {
		return shards[0], nil
	}
	slices.SortStableFunc(shards, func(a, b *Run) int { return cmp.Compare(a.Shard.Index, b.Shard.Index) })
	if err := checkShards(shards); err != nil {
		return nil, err
	}
	whole := *shards[0]
	whole.Shard, whole.Examples, whole.Systems = Shard{}, nil, slices.Clone(whole.Systems)
	delete(whole.Provenance.Options, "shard")
	whole.Provenance.Engines = map[string]string{}
	for s := range whole.Systems {
		whole.Systems[s].Records = nil
	}
	for _, shard := range shards {
		whole.Warnings = append(whole.Warnings, shard.Warnings...)
		whole.Provenance.Inputs = append(whole.Provenance.Inputs, shard.Provenance.Inputs...)
		maps.Copy(whole.Provenance.Engines, shard.Provenance.Engines)
	}
	whole.Provenance.Inputs = sortedInputs(whole.Provenance.Inputs)
	slices.Sort(whole.Warnings)
	whole.Warnings = slices.Compact(whole.Warnings)
	for position := range whole.Dataset.Size {
		shard, i := shards[position%len(shards)], position/len(shards)
		if i >= len(shard.Examples) {
			return nil, fmt.Errorf("shard %s has too few examples", shard.Shard)
		}
		whole.Examples = append(whole.Examples, shard.Examples[i])
		for s := range whole.Systems {
			whole.Systems[s].Records = append(whole.Systems[s].Records, shard.Systems[s].Records[i])
		}
	}
	whole.markInteractions()
	return &whole, nil
}

// checkShards takes shards in the order of their numbers.
func checkShards(shards []*Run) error {
	first := shards[0]
	for i, shard := range shards {
		switch {
		case i > 0 && shard.Shard == shards[i-1].Shard:
			return fmt.Errorf("shard %s is given twice", shard.Shard)
		case shard.Shard.Index != i:
			return fmt.Errorf("shard %s is missing", Shard{Index: i, Count: first.Shard.Count})
		}
		if difference := settingsDifference(first, shard); difference != "" {
			return fmt.Errorf("shards %s and %s differ in %s", first.Shard, shard.Shard, difference)
		}
	}
	if len(shards) < first.Shard.Count {
		return fmt.Errorf("shard %s is missing", Shard{Index: len(shards), Count: first.Shard.Count})
	}
	return nil
}

func settingsDifference(a, b *Run) string {
	switch {
	case a.RuleVersion != b.RuleVersion || a.StrictVersion != b.StrictVersion:
		return "the version of a rule"
	case a.Extraction != b.Extraction:
		return "the version of the step that finds the SQL"
	case a.Provenance.Version != b.Provenance.Version:
		return "the version of textsql"
	case !sameWitnesses(a, b):
		return "their witness databases"
	case a.LinkThreshold != b.LinkThreshold:
		return "the link threshold"
	}
	others := map[string]dataset.Input{}
	for _, input := range b.Provenance.Inputs {
		others[input.Path] = input
	}
	for _, input := range a.Provenance.Inputs {
		if other, shared := others[input.Path]; shared && other != input {
			return "the content of " + input.Path
		}
	}
	if difference := options.Difference(a.sharedOptions(), b.sharedOptions(), new(Options)); difference != "" {
		return "an option: " + difference
	}
	return ""
}

// sharedOptions leaves out the rule and the engines, whose effect sameJob compares.
// So one shard may name the default rule, and each may have a server of its own.
func (r *Run) sharedOptions() map[string]string {
	shared := maps.Clone(r.Provenance.Options)
	delete(shared, "rule")
	delete(shared, "engine")
	return shared
}
