// Package experiment plans and runs an experiment file: a grid of systems,
// data sets, engines and seeds, through to tables and figures.
//
// It holds no logic of any step. A step is one of the tool's own command lines,
// checked and run by a [Tool], and known by a digest of its flags and inputs, so
// equal steps run once and finished ones never again. docs/experiments.md
// describes the file.
package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"textsql/internal/yamlfile"
	"textsql/reports"
)

// A file is an experiment as it is written. Nodes are kept wherever a $name may appear.
type file struct {
	Title     string                          `yaml:"title"`
	Variables map[string]yaml.Node            `yaml:"variables"`
	Profiles  map[string]map[string]yaml.Node `yaml:"profiles"`
	// Shared is read by nothing: it is a place for anchors.
	Shared   yaml.Node    `yaml:"shared"`
	Datasets yaml.Node    `yaml:"datasets"`
	Engines  yaml.Node    `yaml:"engines"`
	Grid     yaml.Node    `yaml:"grid"`
	Systems  []system     `yaml:"systems"`
	Reported reports.List `yaml:"reported"`
	Tables   []yaml.Node  `yaml:"tables"`
	Figures  []yaml.Node  `yaml:"figures"`
}

// A system is the steps that lead to one row of results for each point of its grid.
type system struct {
	Name        yaml.Node `yaml:"name"`
	Grid        yaml.Node `yaml:"grid"`
	Labels      yaml.Node `yaml:"labels"`
	Bootstrap   yaml.Node `yaml:"bootstrap"`
	Train       yaml.Node `yaml:"train"`
	Predict     yaml.Node `yaml:"predict"`
	Predictions yaml.Node `yaml:"predictions"`
	Eval        yaml.Node `yaml:"eval"`
}

func (s *system) section(kind string) *yaml.Node {
	return map[string]*yaml.Node{
		labelsStep: &s.Labels, bootstrapStep: &s.Bootstrap, trainStep: &s.Train, predictStep: &s.Predict, evalStep: &s.Eval,
	}[kind]
}

func present(node *yaml.Node) bool { return node.Kind != 0 && node.Tag != "!!null" }

// Options say how to read an experiment file.
type Options struct {
	// Profile names a set of variables in the file, which replace the usual ones.
	Profile string
	// Variables replace those of the file and the profile. One that starts with [ or { is read as YAML.
	Variables map[string]string
	// Out is the folder for everything that the experiment makes; by default
	// out/NAME or out/NAME-PROFILE, after the file's name.
	Out string
}

func (o Options) folder(path string) (string, error) {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if o.Profile != "" {
		name += "-" + reports.Slug(o.Profile)
	}
	return filepath.Abs(cmp.Or(o.Out, filepath.Join("out", name)))
}

func readFile(path string) (*file, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	f := new(file)
	if err := yamlfile.Decode(root, f); err != nil {
		return nil, yamlfile.Locate(path, err)
	}
	if len(f.Systems) == 0 {
		return nil, fmt.Errorf("%s lists no systems", path)
	}
	return f, nil
}

// variables lays the chosen profile and the options over the file's variables.
// Every profile is checked, so that a mistake in one shows before it is needed.
func (f *file) variables(options Options) (map[string]*yaml.Node, error) {
	variables := map[string]*yaml.Node{}
	for name, value := range f.Variables {
		if slices.Contains(reservedNames, name) || strings.Contains(name, ".") {
			return nil, yamlfile.Errorf(&value, "a variable cannot be named %q", name)
		}
		variables[name] = &value
	}
	for _, profile := range slices.Sorted(maps.Keys(f.Profiles)) {
		for name, value := range f.Profiles[profile] {
			if variables[name] == nil {
				return nil, yamlfile.Errorf(&value, "unknown variable %q: use %s", name, listOf(variables))
			}
			if profile == options.Profile {
				variables[name] = &value
			}
		}
	}
	if _, found := f.Profiles[options.Profile]; !found && options.Profile != "" {
		return nil, fmt.Errorf("there is no profile %q; the file has %s", options.Profile, listOf(f.Profiles))
	}
	for name, text := range options.Variables {
		if variables[name] == nil {
			return nil, fmt.Errorf("there is no variable %q to set; the file has %s", name, listOf(variables))
		}
		value := &yaml.Node{Kind: yaml.ScalarNode, Value: strings.ReplaceAll(text, "$", "$$")}
		if text == "" {
			value.Tag = "!!null"
		} else if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
			if err := yaml.Unmarshal([]byte(text), value); err != nil {
				return nil, fmt.Errorf("the value given for %s: %w", name, err)
			}
			value = value.Content[0]
		}
		variables[name] = atLine(value, variables[name].Line)
	}
	return variables, nil
}

// atLine makes errors in a value from outside the file point at the variable that it sets.
func atLine(node *yaml.Node, line int) *yaml.Node {
	node.Line = line
	for _, child := range node.Content {
		atLine(child, line)
	}
	return node
}

func listOf[V any](values map[string]V) string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(values)), ", "), "none")
}
