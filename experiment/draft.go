package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"textsql/dataset"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/internal/version"
	"textsql/internal/yamlfile"
	"textsql/reports"
)

// A draft is a cell whose steps are being added.
type draft struct {
	*planner
	cell   *cell
	scope  *scope
	source *source
	// server is the URL of the cell's engine, and empty for the data set's own files.
	server         string
	serverObstacle string
	migration      *step
}

func (d *draft) addServer(name *yaml.Node) error {
	if name.Value == string(dataset.SQLite) {
		return nil
	}
	node := d.engines[name.Value]
	if node == nil {
		return yamlfile.Errorf(name, "the engine %q is not sqlite, and is not among the engines: %s", name.Value, listOf(d.engines))
	}
	read, err := d.scope.settingsOr(node, "url", migrateStep)
	if err != nil {
		return err
	}
	d.server, d.serverObstacle = read.taken["url"].Value, read.obstacle
	migrate := true
	if given := read.taken[migrateStep]; given != nil {
		if err := given.Decode(&migrate); err != nil {
			return err
		}
	}
	command := Command{[]string{migrateStep}, []string{d.source.path}, slices.Concat(d.source.flags, read.flags, []Flag{{"to", d.server}})}
	if _, err := d.check(command); err != nil {
		return read.locate(err, node)
	}
	if migrate {
		d.migration = d.intern(&step{kind: migrateStep, command: command, logs: d.source.logs, summary: d.source.name + " to " + name.Value, obstacle: cmp.Or(d.source.obstacle, read.obstacle)},
			[]string{d.source.digest, name.Value})
	}
	return nil
}

func (p *planner) check(command Command) (operational []string, err error) {
	key := fmt.Sprintf("%q", command.Line())
	operational, checked := p.checks[key]
	if !checked {
		operational, err = p.tool.Check(command)
		p.checks[key] = operational
	}
	return operational, err
}

// intern names a step after its identity, and returns the earlier step of that name if there is one.
func (p *planner) intern(s *step, identity []string) *step {
	s.name = fmt.Sprintf("%s-%.12s", s.kind, digestOfText(slices.Concat(s.command.Words, identity)))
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

func (d *draft) addStep(ctx context.Context, kind string, section *yaml.Node, system *system) error {
	// Predict and eval take their data set and engine from the grid, so that a row's labels are true.
	fromGrid := kind == predictStep || kind == evalStep
	notFlags, reserved := []string{reports.LabelDataset}, []string{kinds[kind].flag, kinds[kind].logFlag, "shard", "restart", "dry-run"}
	if fromGrid {
		reserved = append(reserved, reports.LabelDataset, reports.LabelEngine, "limit", "only-db")
	} else if kind == trainStep {
		notFlags = append(notFlags, "method")
	}
	read, err := d.scope.settings(section, notFlags...)
	if err != nil {
		return err
	}
	for _, name := range reserved {
		if key := read.keys[name]; key != nil {
			return yamlfile.Errorf(key, "%s of %s is for the experiment to set", name, kind)
		}
	}
	source, at := d.source, section
	if !present(section) {
		at = &system.Name
	}
	if named := read.taken[reports.LabelDataset]; named != nil {
		if source, err = d.planner.source(named); err != nil {
			return err
		}
	} else if kind == trainStep || kind == bootstrapStep {
		// Falling back on the cell's data set would train on the questions that are scored.
		return yamlfile.Errorf(at, "%s needs a dataset to learn from: one of %s", kind, listOf(d.datasets))
	}

	s := &step{kind: kind, summary: d.cell.name(), dataset: source.name, logs: source.logs, obstacle: cmp.Or(source.obstacle, read.obstacle)}
	s.command = Command{[]string{kind}, []string{source.path}, slices.Concat(source.flags, read.flags)}
	if kind == trainStep {
		if read.taken["method"] == nil {
			return yamlfile.Errorf(at, "train needs a method")
		}
		s.command.Words = append(s.command.Words, read.taken["method"].Value)
	}
	identity := []string{source.digest}
	if !fromGrid {
		s.summary = source.name + " for " + s.summary
	} else if d.server != "" {
		server := Flag{reports.LabelEngine, d.server}
		s.command.Flags, identity = append(s.command.Flags, server), append(identity, d.cell.labels[reports.LabelEngine])
		s.migration, s.obstacle = d.migration, cmp.Or(s.obstacle, d.serverObstacle)
		if d.migration == nil {
			// Without a migration, only the address says which data the server holds.
			identity = append(identity, withoutSecrets(server))
		}
	}
	if kind == evalStep {
		predictions, err := d.addPredictions(ctx, s, system)
		if err != nil {
			return err
		}
		// Scoring is cheap, so a new version of the tool does it afresh. Training is not.
		identity = append(identity, predictions, version.Version, scoringVersions())
		s.live = source.live || d.server != "" && d.migration == nil
	}
	operational, err := d.check(s.command)
	if err != nil {
		return read.locate(err, at)
	}
	// A repeated flag keeps the order of its values.
	for _, flag := range slices.SortedStableFunc(slices.Values(read.flags), func(a, b Flag) int { return cmp.Compare(a.Name, b.Name) }) {
		if !slices.Contains(operational, flag.Name) {
			identity = append(identity, flag.Name+"="+d.identify(ctx, s, flag))
		}
	}
	s = d.intern(s, identity)
	d.cell.steps, d.scope.values[kind] = append(d.cell.steps, s), scalar(s.output(), at.Line)
	return nil
}

// scoringVersions tells two builds that judge differently apart, whatever they call themselves.
func scoringVersions() string {
	versions := []int{ingest.ExtractionVersion, evaluate.WitnessVersion}
	for _, rule := range []evaluate.Rule{evaluate.Spider, evaluate.SpiderDistinct, evaluate.BIRD, evaluate.Strict} {
		versions = append(versions, rule.Version())
	}
	return fmt.Sprint(versions)
}

// addPredictions gives an eval step the file to score, and returns what identifies it.
func (d *draft) addPredictions(ctx context.Context, s *step, system *system) (string, error) {
	if made := d.cell.step(predictStep); made != nil {
		s.command.Arguments = append(s.command.Arguments, made.output())
		return d.identify(ctx, s, Flag{Value: made.output()}), nil
	}
	if node := yamlfile.Resolve(&system.Predictions); node.Kind != yaml.ScalarNode {
		return "", yamlfile.Errorf(node, "predictions is the path of one file")
	}
	read, err := d.scope.settingsOr(yamlfile.Resolve(&system.Predictions), "path")
	if err != nil {
		return "", err
	}
	path := d.resolve(read.taken["path"].Value)
	if _, err := os.Stat(path); err != nil {
		s.obstacle = cmp.Or(s.obstacle, read.obstacle, path+" does not exist")
	}
	s.command.Arguments = append(s.command.Arguments, path)
	return d.identify(ctx, s, Flag{Value: path}), nil
}

// identify returns what a flag's value means for a step's result: the step
// whose output it is, the contents of the file that it names, or else itself.
func (d *draft) identify(ctx context.Context, s *step, flag Flag) string {
	for _, earlier := range d.cell.steps {
		if rest, found := strings.CutPrefix(flag.Value, earlier.output()); found {
			if !slices.Contains(s.needs, earlier) {
				s.needs = append(s.needs, earlier)
			}
			return earlier.name + rest
		}
	}
	path := d.resolve(flag.Value)
	// A folder that holds the experiment's own output changes with every run.
	within, _ := filepath.Rel(path, d.Out)
	if _, err := os.Stat(path); err != nil || flag.Value == "" || flag.Name == "method" || filepath.IsLocal(within) {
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
