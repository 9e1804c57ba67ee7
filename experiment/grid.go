package experiment

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"textsql/internal/yamlfile"
)

// An axis is a label with the values that it takes.
type axis struct {
	key    *yaml.Node
	points []*yaml.Node
}

// axes reads grids, of which a later one replaces the axes of the same name.
func (s *scope) axes(grids ...*yaml.Node) ([]axis, error) {
	var axes []axis
	for _, grid := range grids {
		pairs, err := s.pairs(grid)
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			name := pair.Key.Value
			if slices.Contains(reservedNames, name) || name == "system" || name == "rule" {
				return nil, yamlfile.Errorf(pair.Key, "an axis cannot be named %q", name)
			}
			next := axis{pair.Key, yamlfile.Items(pair.Value)}
			seen := map[string]bool{}
			for _, point := range next.points {
				label := nameOf(point)
				if label.Kind != yaml.ScalarNode || !present(label) {
					return nil, yamlfile.Errorf(point, "a point of %s is one value, or fields that include a name", name)
				} else if seen[label.Value] {
					return nil, yamlfile.Errorf(point, "%s lists %s twice", name, label.Value)
				}
				seen[label.Value] = true
			}
			axes = append(slices.DeleteFunc(axes, func(other axis) bool { return other.key.Value == name }), next)
		}
	}
	return axes, nil
}

// mostCells bounds one system's grid, so that a slip gets an error and not an endless plan.
const mostCells = 10_000

// product returns every choice of one point from each axis, the last axis varying fastest.
func product(axes []axis) ([]map[string]*yaml.Node, error) {
	choices := []map[string]*yaml.Node{{}}
	for _, axis := range axes {
		if len(choices)*len(axis.points) > mostCells {
			return nil, yamlfile.Errorf(axis.key, "the grid has more than %d cells", mostCells)
		}
		var longer []map[string]*yaml.Node
		for _, choice := range choices {
			for _, point := range axis.points {
				longer = append(longer, maps.Clone(choice))
				longer[len(longer)-1][axis.key.Value] = point
			}
		}
		choices = longer
	}
	return choices, nil
}
