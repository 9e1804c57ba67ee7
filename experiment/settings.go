package experiment

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"textsql/internal/yamlfile"
)

// settings are flags with the places where the file gives them.
type settings struct {
	flags []Flag
	keys  map[string]*yaml.Node
	// taken holds the values of keys that are not flags.
	taken map[string]*yaml.Node
	// obstacle is set if an environment variable is missing.
	obstacle string
}

// settings reads a mapping of flags. A list repeats its flag, and null leaves it out.
func (s *scope) settings(node *yaml.Node, notFlags ...string) (*settings, error) {
	pairs, err := s.pairs(node)
	if err != nil {
		return nil, err
	}
	read := &settings{keys: map[string]*yaml.Node{}, taken: map[string]*yaml.Node{}}
	for _, pair := range pairs {
		name := pair.Key.Value
		if read.keys[name] = pair.Key; !present(pair.Value) {
			continue
		}
		for _, item := range yamlfile.Items(pair.Value) {
			if item.Tag == unsetTag {
				read.obstacle = "the environment variable " + item.Value[1:] + " is not set"
			}
		}
		if slices.Contains(notFlags, name) {
			read.taken[name] = pair.Value
			continue
		}
		for _, item := range yamlfile.Items(pair.Value) {
			if item = nameOf(item); item.Kind != yaml.ScalarNode {
				return nil, yamlfile.Errorf(item, "%s takes a value or a list of values", name)
			}
			read.flags = append(read.flags, Flag{name, item.Value})
		}
	}
	return read, nil
}

// locate gives a tool's error the line of its flag, or else that of fallback.
func (s *settings) locate(err error, fallback *yaml.Node) error {
	if mistake, ok := errors.AsType[*FlagError](err); ok && s.keys[mistake.Name] != nil {
		fallback = s.keys[mistake.Name]
	}
	return yamlfile.Errorf(fallback, "%w", err)
}

// settingsOr reads a mapping, or one value that stands for its main key.
func (s *scope) settingsOr(node *yaml.Node, mainKey string, notFlags ...string) (*settings, error) {
	if node.Kind == yaml.ScalarNode {
		node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Content: []*yaml.Node{scalar(mainKey, node.Line), node}}
	}
	read, err := s.settings(node, append(notFlags, mainKey)...)
	if err == nil && (read.taken[mainKey] == nil || read.taken[mainKey].Kind != yaml.ScalarNode) {
		return nil, yamlfile.Errorf(node, "one %s is needed", mainKey)
	}
	return read, err
}
