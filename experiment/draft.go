package experiment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"textsql/dataset"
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

func (p *planner) check(command Command) (marks Marks, err error) {
	key := fmt.Sprintf("%q", command.Line())
	marks, checked := p.checks[key]
	if !checked {
		marks, err = p.tool.Check(command)
		p.checks[key] = marks
	}
	return marks, err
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
	marks, err := d.check(s.command)
	if err != nil {
		return read.locate(err, at)
	}
	s = d.intern(s, d.identifyFlags(ctx, s, identity, read.flags, marks))
	d.cell.steps = append(d.cell.steps, s)
	d.scope.values[kind] = scalar(s.output(), at.Line)
	return nil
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
