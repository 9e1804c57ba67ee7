package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/evaluate"
	"textsql/ingest"
)

// A step's identity is all that decides its result. Its folder is named after a digest of that.
func (s *step) nameFor(identity []string) string {
	return fmt.Sprintf("%s-%.12s", s.kind, digestOfText(slices.Concat(s.command.Words, identity)))
}

// intern names a step after its identity, and returns the earlier step of that name if there is one.
func (p *planner) intern(s *step, identity []string) *step {
	s.name = s.nameFor(identity)
	// Write-ahead logs enter a name only once they have changed, so a folder that recorded none keeps its work.
	logs := readState(filepath.Join(p.Out, stepsFolder, s.name)).Logs
	earlier := p.byName[s.name]
	if earlier != nil {
		logs = earlier.logs
	}
	if logs != "" && logs != s.logs {
		return p.intern(s, append(identity, s.logs))
	}
	if earlier != nil {
		return earlier
	}
	s.folder = filepath.Join(p.Out, stepsFolder, s.name)
	if kind := kinds[s.kind]; kind.flag != "" {
		s.command.Flags = append(s.command.Flags, Flag{kind.flag, s.output()})
		if kind.logFlag != "" {
			s.command.Flags = append(s.command.Flags, Flag{kind.logFlag, filepath.Join(s.folder, kind.log)})
		}
	}
	p.byName[s.name], p.steps = s, append(p.steps, s)
	return s
}

// identifyFlags adds to an identity the flags that change the result.
func (d *draft) identifyFlags(ctx context.Context, s *step, identity []string, flags []Flag, marks Marks) []string {
	// A repeated flag keeps the order of its values.
	flags = slices.SortedStableFunc(slices.Values(flags), func(a, b Flag) int { return cmp.Compare(a.Name, b.Name) })
	identify := func(s *step, marks Marks) []string {
		extended := slices.Clone(identity)
		for _, flag := range flags {
			switch {
			case slices.Contains(marks.Operational, flag.Name):
			case slices.Contains(marks.Inputs, flag.Name):
				extended = append(extended, flag.Name+"="+d.identify(ctx, s, flag))
			default:
				extended = append(extended, flag.Name+"="+withoutSecrets(flag))
			}
		}
		return extended
	}
	current := identify(s, marks)
	if d.started(s.nameFor(current)) || !d.started("") {
		return current
	}
	if earlier := identify(new(step), firstReleaseMarks(marks, flags)); d.started(s.nameFor(earlier)) {
		return earlier
	}
	return current
}

// firstReleaseMarks gives the names under which the first release stored its steps. There any
// value that named a file counted as that file, and the way of checkpointing counted too.
func firstReleaseMarks(marks Marks, flags []Flag) (earlier Marks) {
	for _, flag := range flags {
		if slices.Contains(marks.Operational, flag.Name) && flag.Name != "gradient-checkpointing" {
			earlier.Operational = append(earlier.Operational, flag.Name)
		} else if flag.Name != "method" {
			earlier.Inputs = append(earlier.Inputs, flag.Name)
		}
	}
	return earlier
}

// started reports whether the step of a name has a folder, or for "" whether any has.
func (p *Plan) started(name string) bool {
	_, err := os.Stat(filepath.Join(p.Out, stepsFolder, name))
	return err == nil
}

// identify returns what an input means for a step's result: the step
// whose output it is, the contents of the file that it names, or else itself.
func (d *draft) identify(ctx context.Context, s *step, flag Flag) string {
	for _, earlier := range d.cell.steps {
		rest, found := strings.CutPrefix(flag.Value, earlier.output())
		if found && (rest == "" || os.IsPathSeparator(rest[0])) {
			if !slices.Contains(s.needs, earlier) {
				s.needs = append(s.needs, earlier)
			}
			return earlier.name + rest
		}
	}
	path := d.resolve(flag.Value)
	// A folder that holds the experiment's own output changes with every run.
	within, _ := filepath.Rel(path, d.Out)
	if _, err := os.Stat(path); err != nil || flag.Value == "" || filepath.IsLocal(within) {
		return withoutSecrets(flag)
	}
	if d.digests[path] == "" {
		var err error
		if d.digests[path], err = digestOf(ctx, path); err != nil {
			s.obstacle = cmp.Or(s.obstacle, err.Error())
		}
	}
	return d.digests[path]
}

// scoringVersions tells two builds that judge differently apart, whatever they call themselves.
func scoringVersions() string {
	versions := []int{ingest.ExtractionVersion, evaluate.WitnessVersion, evaluate.Spider2.Version()}
	for _, rule := range evaluate.Rules {
		versions = append(versions, rule.Version())
	}
	return fmt.Sprint(versions)
}
