package experiment

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"textsql/internal/yamlfile"
)

const (
	environment = "env"
	// unsetTag marks a value that needs an environment variable that is not set.
	unsetTag = "!unset"
)

// reservedNames stand, after a $, for the environment and for the outputs of steps.
var reservedNames = []string{environment, labelsStep, bootstrapStep, trainStep, predictStep}

// A scope gives $name its value: an axis of the grid, a step's output or a variable.
type scope struct {
	// variables may refer to others, and values are taken as they are.
	variables, values map[string]*yaml.Node
	// used collects the names that were asked for.
	used map[string]bool
	// open holds the variables whose values are being expanded, to catch a circle.
	open []string
}

func newScope(variables map[string]*yaml.Node) *scope {
	return &scope{variables: variables, values: map[string]*yaml.Node{}, used: map[string]bool{}}
}

func scalar(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: line}
}

// expand returns a copy of node with every $name replaced. A reference that
// stands alone may be a list or a mapping; a list within a list is spliced in.
func (s *scope) expand(node *yaml.Node) (*yaml.Node, error) {
	node = yamlfile.Resolve(node)
	if node.Kind == yaml.ScalarNode {
		return s.expandText(node)
	}
	copied := *node
	copied.Content = nil
	children := node.Content
	if node.Kind == yaml.MappingNode {
		// Merges come first, since a value that is overridden need not make sense here.
		pairs, err := yamlfile.Pairs(node)
		if err != nil {
			return nil, err
		}
		children = nil
		for _, pair := range pairs {
			children = append(children, pair.Key, pair.Value)
		}
	}
	for _, child := range children {
		expanded, err := s.expand(child)
		if err != nil {
			return nil, err
		}
		if node.Kind == yaml.SequenceNode {
			copied.Content = append(copied.Content, yamlfile.Items(expanded)...)
		} else {
			copied.Content = append(copied.Content, expanded)
		}
	}
	return &copied, nil
}

// reference matches $name, $name.field, either in braces, and $$ for a dollar sign.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(\$|\{[^}]*\}|[A-Za-z_]\w*(\.[A-Za-z_]\w*)?)`)
})

func (s *scope) expandText(node *yaml.Node) (*yaml.Node, error) {
	places := reference().FindAllStringIndex(node.Value, -1)
	if places == nil {
		return node, nil
	}
	text, end := "", 0
	for _, place := range places {
		name := node.Value[place[0]+1 : place[1]]
		text, end = text+node.Value[end:place[0]], place[1]
		if name == "$" {
			text += name
			continue
		}
		value, err := s.lookUp(strings.Trim(name, "{}"), node)
		if err != nil || node.Value == "$"+name || value.Tag == unsetTag {
			return value, err
		}
		if value = nameOf(value); value.Kind != yaml.ScalarNode {
			return nil, yamlfile.Errorf(node, "$%s is not one value, so it cannot be part of a text", name)
		} else if present(value) {
			text += value.Value
		}
	}
	return scalar(text+node.Value[end:], node.Line), nil
}

// nameOf returns the name of a point of an axis that has fields, and any other node as it is.
func nameOf(node *yaml.Node) *yaml.Node {
	if name := field(node, "name"); name != nil {
		return name
	}
	return node
}

func field(node *yaml.Node, name string) *yaml.Node {
	pairs, _ := yamlfile.Pairs(node) // What is no mapping has no fields.
	if i := slices.IndexFunc(pairs, func(pair yamlfile.Pair) bool { return pair.Key.Value == name }); i >= 0 {
		return pairs[i].Value
	}
	return nil
}

func (s *scope) lookUp(reference string, at *yaml.Node) (*yaml.Node, error) {
	name, fieldName, hasField := strings.Cut(reference, ".")
	if name == environment && hasField {
		if os.Getenv(fieldName) == "" {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: unsetTag, Value: "$" + fieldName, Line: at.Line}, nil
		}
		return scalar(os.Getenv(fieldName), at.Line), nil
	}
	value, err := s.valueOf(name, at)
	if err != nil || !hasField {
		return value, err
	}
	if value = field(value, fieldName); value == nil {
		return nil, yamlfile.Errorf(at, "$%s has no field %q; if that is text, write ${%[1]s}.%[2]s", name, fieldName)
	}
	return value, nil
}

func (s *scope) valueOf(name string, at *yaml.Node) (*yaml.Node, error) {
	switch s.used[name] = true; {
	case s.values[name] != nil:
		return s.values[name], nil
	case s.variables[name] == nil:
		known := maps.Clone(s.values)
		maps.Copy(known, s.variables)
		return nil, yamlfile.Errorf(at, "$%s means nothing here: use %s", name, listOf(known))
	case slices.Contains(s.open, name):
		return nil, yamlfile.Errorf(at, "$%s is defined by itself", name)
	}
	s.open = append(s.open, name)
	defer func() { s.open = s.open[:len(s.open)-1] }()
	return s.expand(s.variables[name])
}

// pairs expands a mapping, which may be absent.
func (s *scope) pairs(node *yaml.Node) ([]yamlfile.Pair, error) {
	expanded, err := s.expand(node)
	if err != nil {
		return nil, err
	}
	return yamlfile.Pairs(expanded)
}
