package yamlfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type settings struct {
	Name  string     `yaml:"name"`
	Size  int        `yaml:"size"`
	Parts []settings `yaml:"parts"`
}

func decode(t *testing.T, text string) (value settings, err error) {
	path := filepath.Join(t.TempDir(), "a.yaml")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	root, err := Read(path)
	if err == nil {
		if err = Decode(root, &value); err != nil {
			err = Locate(path, err)
		}
	}
	return value, err
}

func TestMergesAndWindowsFiles(t *testing.T) {
	value, err := decode(t, "\ufeffparts:\r\n- &first {name: a, size: 1}\r\n- {<<: *first, size: 2}\r\n---\r\n")
	if err != nil || len(value.Parts) != 2 || value.Parts[1].Name != "a" || value.Parts[1].Size != 2 {
		t.Errorf("got %+v, %v", value, err)
	}
}

func TestMistakesHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nparts:\n- name: b\n  sise: 2\n": `a.yaml: line 4: unknown key "sise": use name, parts, size`,
		"name: a\nname: b\n":                      `a.yaml: line 2: mapping key "name" already defined`,
		"name: a\nparts: b\n":                     "a.yaml: line 2: expected a list",
		"name: a\nsize: big\n":                    "a.yaml: line 2: cannot unmarshal",
		"name: a\n---\nname: b\n":                 "a.yaml: line 2: a second document begins",
		"parts: &self [{parts: *self}]\n":         "contains itself",
		"# nothing\n":                             "a.yaml is empty",
	} {
		if _, err := decode(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
