package reports

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"textsql/internal/yamlfile"
)

// A List is names, which YAML may give as a list or as one name alone.
type List []string

// Set adds the names in text, which is one line of CSV.
func (l *List) Set(text string) error {
	if *l == nil {
		*l = List{} // An empty list is not an absent one.
	}
	if text == "" {
		return nil
	}
	given, err := csv.NewReader(strings.NewReader(text)).Read()
	*l = append(*l, given...)
	return err
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	*l = List{}
	for _, item := range yamlfile.Items(node) {
		if item.Kind != yaml.ScalarNode {
			return yamlfile.Errorf(item, "expected a name or a list of names")
		}
		*l = append(*l, item.Value)
	}
	return nil
}

// A publication is one item of a file of reported figures.
type publication struct {
	Citation string `yaml:"citation"`
	// Labels hold for all the results.
	Labels  map[string]string `yaml:"labels"`
	Results []struct {
		Labels map[string]string   `yaml:"labels"`
		Values map[string]*float64 `yaml:"values"`
	} `yaml:"results"`
}

// ReadReported reads published figures from YAML or JSON files. Each file is a
// list of citations with their results; docs/reports.md has an example.
func ReadReported(paths ...string) ([]*Entry, error) {
	var entries []*Entry
	seen := map[string]bool{}
	for _, path := range paths {
		root, err := yamlfile.Read(path)
		if err != nil {
			return nil, err
		}
		for _, node := range yamlfile.Items(root) {
			quoted, err := readPublication(node)
			if err != nil {
				return nil, yamlfile.Locate(path, err)
			}
			for _, entry := range quoted {
				for metric := range entry.Values {
					key := fmt.Sprintf("%s of %q", metric, entry.Labels)
					if seen[key] {
						return nil, yamlfile.Locate(path, yamlfile.Errorf(node, "%s of %s is reported twice: give the two results different labels", metric, entry.Labels[LabelSystem]))
					}
					seen[key] = true
				}
			}
			entries = append(entries, quoted...)
		}
	}
	return entries, nil
}

func readPublication(node *yaml.Node) ([]*Entry, error) {
	var source publication
	if err := yamlfile.Decode(node, &source); err != nil {
		return nil, err
	}
	if strings.TrimSpace(source.Citation) == "" {
		return nil, yamlfile.Errorf(node, "reported figures need a citation")
	}
	var entries []*Entry
	for i, result := range source.Results {
		labels := map[string]string{}
		maps.Copy(labels, source.Labels)
		maps.Copy(labels, result.Labels)
		if labels[LabelSystem] == "" || labels[LabelDataset] == "" || len(result.Values) == 0 {
			return nil, yamlfile.Errorf(node, "result %d needs the labels system and dataset, and values", i+1)
		}
		values := map[string]float64{}
		for metric, value := range result.Values {
			if value == nil || math.IsNaN(*value) || math.IsInf(*value, 0) {
				return nil, yamlfile.Errorf(node, "%s of result %d is not a number", metric, i+1)
			}
			values[metric] = *value
		}
		entries = append(entries, &Entry{Labels: labels, Values: values, Citation: strings.TrimSpace(source.Citation)})
	}
	return entries, nil
}
