// Package yamlfile reads the YAML files that users write, so that a mistyped
// key is an error with its line.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Read parses a file that holds one document.
func Read(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var document, another yaml.Node
	decoder := yaml.NewDecoder(file)
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty", path)
	} else if err != nil {
		return nil, Locate(path, err)
	}
	if err := decoder.Decode(&another); err == nil && another.Content[0].Tag != "!!null" {
		return nil, Locate(path, Errorf(&another, "a second document begins"))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, Locate(path, err)
	}
	// Decoding finds repeated keys, and aliases that contain themselves or multiply without bound.
	if err := document.Decode(new(any)); err != nil {
		return nil, Locate(path, err)
	}
	return document.Content[0], nil
}

// Errorf returns an error that starts with the node's line.
func Errorf(node *yaml.Node, format string, arguments ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, arguments...))
}

// Locate puts the file's name before an error of this package or of the parser.
func Locate(path string, err error) error {
	var list *yaml.TypeError
	if errors.As(err, &list) {
		return fmt.Errorf("%s: %s", path, list.Errors[0])
	}
	return fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "yaml: "))
}

// Decode fills target from node, and refuses a key for which it has no field.
func Decode(node *yaml.Node, target any) error {
	if err := checkKeys(node, reflect.TypeOf(target)); err != nil {
		return err
	}
	return node.Decode(target)
}

// A Pair is a key with its value.
type Pair struct{ Key, Value *yaml.Node }

// Pairs lists a mapping in the order it is written, with aliases and merges (<<) resolved.
func Pairs(node *yaml.Node) ([]Pair, error) {
	if node = Resolve(node); node.Kind == 0 || node.Tag == "!!null" {
		return nil, nil
	} else if node.Kind != yaml.MappingNode {
		return nil, Errorf(node, "expected keys with values")
	}
	var pairs []Pair
	put := func(pair Pair, replace bool) {
		if i := slices.IndexFunc(pairs, func(other Pair) bool { return other.Key.Value == pair.Key.Value }); i < 0 {
			pairs = append(pairs, pair)
		} else if replace {
			pairs[i] = pair
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag != "!!merge" {
			put(Pair{pair[0], Resolve(pair[1])}, true)
			continue
		}
		for _, source := range Items(pair[1]) {
			merged, err := Pairs(source)
			if err != nil {
				return nil, err
			}
			for _, pair := range merged {
				put(pair, false)
			}
		}
	}
	return pairs, nil
}

// Items returns the items of a list, or any other node alone.
func Items(node *yaml.Node) []*yaml.Node {
	if node = Resolve(node); node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = Resolve(item)
	}
	return items
}

// Resolve follows an alias.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func checkKeys(node *yaml.Node, target reflect.Type) error {
	if target == reflect.TypeFor[yaml.Node]() || reflect.PointerTo(target).Implements(reflect.TypeFor[yaml.Unmarshaler]()) {
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		return checkKeys(node, target.Elem())
	case reflect.Slice:
		if node = Resolve(node); node.Kind != yaml.SequenceNode && node.Tag != "!!null" {
			return Errorf(node, "expected a list")
		}
		for _, item := range node.Content {
			if err := checkKeys(item, target.Elem()); err != nil {
				return err
			}
		}
	case reflect.Map, reflect.Struct:
		pairs, err := Pairs(node)
		if err != nil {
			return err
		}
		for _, pair := range pairs {
			element, err := elementType(target, pair.Key)
			if err != nil {
				return err
			}
			if err := checkKeys(pair.Value, element); err != nil {
				return err
			}
		}
	}
	return nil
}

func elementType(container reflect.Type, key *yaml.Node) (reflect.Type, error) {
	if container.Kind() == reflect.Map {
		return container.Elem(), nil
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(container) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	if fields[key.Value] == nil {
		return nil, Errorf(key, "unknown key %q: use %s", key.Value, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	return fields[key.Value], nil
}
