package experiment

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"textsql/dataset"
	"textsql/internal/yamlfile"
	"textsql/reports"
)

// A Plan is an experiment file worked out into steps, of which none has been run.
type Plan struct {
	// Out is the folder that gets the steps' outputs, the runs and the report.
	Out string

	tool Tool
	// home is the experiment file's folder, from which its relative paths start.
	home  string
	title string
	cells []*cell
	// steps come after those they need, in the order of the cells.
	steps    []*step
	reported []*reports.Entry
	tables   []reports.TableSpec
	figures  []reports.FigureSpec
}

// A cell is one system at one point of its grid.
type cell struct {
	labels map[string]string
	// steps ends with eval.
	steps []*step
}

func (c *cell) step(kind string) *step {
	if i := slices.IndexFunc(c.steps, func(step *step) bool { return step.kind == kind }); i >= 0 {
		return c.steps[i]
	}
	return nil
}

// name tells the cell from all others.
func (c *cell) name() string {
	parts := []string{c.labels[reports.LabelSystem], c.labels[reports.LabelDataset]}
	for _, label := range slices.Sorted(maps.Keys(c.labels)) {
		if label != reports.LabelSystem && label != reports.LabelDataset {
			parts = append(parts, label+" "+c.labels[label])
		}
	}
	return strings.Join(parts, ", ")
}

// A planner holds what is needed only while a plan is made.
type planner struct {
	*Plan
	file      *file
	variables map[string]*yaml.Node
	datasets  map[string]*source
	engines   map[string]*yaml.Node
	byName    map[string]*step
	// digests and checks remember the answers for files and commands, which many cells share.
	digests map[string]string
	checks  map[string]Marks
}

// NewPlan reads an experiment file and checks every step's flags, and every
// table and figure. It reads the inputs, and writes nothing in Out.
func NewPlan(ctx context.Context, path string, tool Tool, options Options) (*Plan, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	p := &planner{
		Plan: &Plan{tool: tool, title: f.Title}, file: f, datasets: map[string]*source{}, engines: map[string]*yaml.Node{},
		byName: map[string]*step{}, digests: map[string]string{}, checks: map[string]Marks{},
	}
	if p.home, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if p.Out, err = options.folder(path); err != nil {
		return nil, err
	}
	if p.reported, err = reports.ReadReported(p.resolveAll(f.Reported)...); err != nil {
		return nil, err
	}
	if err := p.plan(ctx, options); err != nil {
		return nil, yamlfile.Locate(path, err)
	}
	for _, step := range p.steps {
		step.load(ctx)
	}
	return p.Plan, ctx.Err()
}

func (p *planner) plan(ctx context.Context, options Options) (err error) {
	if p.variables, err = p.file.variables(options); err != nil {
		return err
	}
	if err := p.readDatasets(ctx); err != nil {
		return err
	}
	engines, err := yamlfile.Pairs(&p.file.Engines)
	if err != nil {
		return err
	}
	for _, pair := range engines {
		if name := dataset.Dialect(pair.Key.Value); !slices.Contains(dataset.Dialects, name) || name == dataset.SQLite {
			return yamlfile.Errorf(pair.Key, "unknown server %q: use postgres, mysql, sqlserver or oracle", name)
		}
		p.engines[pair.Key.Value] = pair.Value
	}
	for i := range p.file.Systems {
		if err := p.addSystem(ctx, i); err != nil {
			return err
		}
	}
	return p.readSpecs()
}

func (p *planner) addSystem(ctx context.Context, number int) error {
	system := &p.file.Systems[number]
	if !present(&system.Name) {
		return fmt.Errorf("system %d has no name", number+1)
	}
	if present(&system.Predict) == present(&system.Predictions) {
		return yamlfile.Errorf(&system.Name, "a system needs either predict or predictions")
	}
	axes, err := newScope(p.variables).axes(&p.file.Grid, &system.Grid)
	if err != nil {
		return err
	}
	choices, err := product(axes)
	if err != nil {
		return err
	}
	for _, choice := range choices {
		scope := newScope(p.variables)
		maps.Copy(scope.values, choice)
		cell, err := p.newCell(ctx, system, scope, choice)
		if err != nil {
			return err
		}
		// Seeds that no step is given would pass for repeats that happen to agree.
		for _, axis := range axes {
			if name := axis.key.Value; len(axis.points) > 1 && !scope.used[name] && name != reports.LabelDataset && name != reports.LabelEngine {
				return yamlfile.Errorf(axis.key, "no step of %s uses $%s, so all its values would give the same result", cell.labels[reports.LabelSystem], name)
			}
		}
		if slices.ContainsFunc(p.cells, cell.sameAs) {
			return yamlfile.Errorf(&system.Name, "there are two cells for %s", cell.name())
		}
		p.cells = append(p.cells, cell)
	}
	return nil
}

func (c *cell) sameAs(other *cell) bool { return maps.Equal(c.labels, other.labels) }

func (p *planner) newCell(ctx context.Context, system *system, scope *scope, choice map[string]*yaml.Node) (*cell, error) {
	c := &cell{labels: map[string]string{}}
	for label, point := range choice {
		c.labels[label] = nameOf(point).Value
	}
	name, err := scope.expand(&system.Name)
	if err != nil {
		return nil, err
	} else if name = nameOf(name); name.Kind != yaml.ScalarNode {
		return nil, yamlfile.Errorf(name, "a system's name is one text")
	}
	clear(scope.used)
	c.labels[reports.LabelSystem] = name.Value

	chosen := choice[reports.LabelDataset]
	if chosen == nil && len(p.datasets) != 1 {
		return nil, yamlfile.Errorf(&system.Name, "the grid of %s needs a dataset: one or more of %s", name.Value, listOf(p.datasets))
	} else if chosen == nil {
		chosen = scalar(listOf(p.datasets), name.Line)
		c.labels[reports.LabelDataset], scope.values[reports.LabelDataset] = chosen.Value, chosen
	}
	d := draft{planner: p, cell: c, scope: scope}
	if d.source, err = p.source(chosen); err != nil {
		return nil, err
	}
	if point := choice[reports.LabelEngine]; point != nil {
		if err := d.addServer(nameOf(point)); err != nil {
			return nil, err
		}
	}
	for _, kind := range []string{labelsStep, bootstrapStep, trainStep, predictStep, evalStep} {
		if section := system.section(kind); present(section) || kind == evalStep {
			if err := d.addStep(ctx, kind, section, system); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// readSpecs reads the tables and figures, and tries each on the cells to come.
func (p *planner) readSpecs() error {
	entries := slices.Clone(p.reported)
	for _, cell := range p.cells {
		entries = append(entries, &reports.Entry{Labels: cell.labels, Failure: "not run"})
	}
	for _, node := range p.file.Tables {
		var spec reports.TableSpec
		if err := p.decode(&node, &spec); err != nil {
			return err
		}
		if err := p.checkMetrics(spec.Metrics); err != nil {
			return yamlfile.Errorf(&node, "%w", err)
		}
		if _, err := spec.Build(entries); err != nil {
			return yamlfile.Errorf(&node, "%w", err)
		}
		p.tables = append(p.tables, spec)
	}
	for _, node := range p.file.Figures {
		var spec reports.FigureSpec
		if err := p.decode(&node, &spec); err != nil {
			return err
		}
		err := spec.Check()
		if err == nil && (spec.Kind == reports.Bars || spec.Kind == reports.Lines) {
			if err = p.checkMetrics(spec.Metrics); err == nil {
				_, err = spec.Build(entries, nil)
			}
		} else if err == nil {
			// A log's data set is one that is learned from, and so in no cell.
			where := maps.Clone(spec.Where)
			if spec.Kind == reports.Loss || spec.Kind == reports.Coverage {
				delete(where, reports.LabelDataset)
			}
			_, err = reports.TableSpec{Rows: spec.Series, Where: where}.Build(entries)
		}
		if err != nil {
			return yamlfile.Errorf(&node, "%w", err)
		}
		p.figures = append(p.figures, spec)
	}
	return nil
}

func (p *planner) decode(node *yaml.Node, spec any) error {
	expanded, err := newScope(p.variables).expand(node)
	if err != nil {
		return err
	}
	// A condition may list the points of an axis, which it knows by their names.
	if where := field(expanded, "where"); where != nil {
		for i, values := range where.Content {
			if where.Content[i] = nameOf(values); values.Kind == yaml.SequenceNode {
				where.Content[i] = &yaml.Node{Kind: yaml.SequenceNode}
				for _, item := range values.Content {
					where.Content[i].Content = append(where.Content[i].Content, nameOf(item))
				}
			}
		}
	}
	return yamlfile.Decode(expanded, spec)
}

// checkMetrics lets through the numbers that steps record, which are known only once they have run.
func (p *planner) checkMetrics(metrics []string) error {
	for _, metric := range metrics {
		prefix, _, dotted := strings.Cut(metric, ".")
		_, ofStep := kinds[prefix]
		reported := slices.ContainsFunc(p.reported, func(entry *reports.Entry) bool {
			_, found := entry.Values[metric]
			return found
		})
		if recorded := dotted && ofStep; !recorded && !reported {
			if err := reports.CheckMetric(metric); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve makes a path of the experiment file absolute.
func (p *Plan) resolve(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.home, path)
}

func (p *Plan) resolveAll(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = p.resolve(path)
	}
	return resolved
}
