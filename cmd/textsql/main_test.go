package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"textsql/internal/testenv"
)

// binary is the program under test. These tests know it only by its command line, so they outlive any layout of the code.
var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "textsql-binary")
	if err != nil {
		log.Fatal(err)
	}
	binary = filepath.Join(folder, "textsql")
	output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".").CombinedOutput()
	if err == nil {
		m.Run()
	}
	os.RemoveAll(folder)
	if err != nil {
		log.Fatalf("cannot build textsql: %v\n%s", err, output)
	}
}

// A workspace is the folder in which one test runs its commands.
type workspace struct {
	*testing.T
	folder string
}

// run returns the standard output of a command that must succeed. It skips the test if that needs an absent libtorch.
func (w workspace) run(line string, arguments ...string) string {
	w.Helper()
	var messages bytes.Buffer
	command := exec.CommandContext(w.Context(), binary, append(strings.Fields(line), arguments...)...)
	command.Dir = w.folder
	command.Env = append(command.Environ(), "HF_HUB_OFFLINE=1", "OPENAI_API_KEY=")
	command.Stderr = &messages
	output, err := command.Output()
	if err != nil && strings.Contains(messages.String(), "needs the tensor runtime") {
		testenv.Missing(w, "run `textsql setup`, or set TEXTSQL_LIBTORCH to a libtorch folder")
	}
	if err != nil {
		w.Fatalf("textsql %s: %v\n%s%s", line, err, output, &messages)
	}
	return string(output)
}

func (w workspace) path(name string) string { return filepath.Join(w.folder, name) }

func (w workspace) read(name string) string {
	w.Helper()
	content, err := os.ReadFile(w.path(name))
	if err != nil {
		w.Fatal(err)
	}
	return string(content)
}

func (w workspace) replace(name, before, after string) {
	w.Helper()
	content := w.read(name)
	w.wantText(content, before)
	if err := os.WriteFile(w.path(name), []byte(strings.ReplaceAll(content, before, after)), 0o666); err != nil {
		w.Fatal(err)
	}
}

func (w workspace) wantAbsent(name string) {
	w.Helper()
	if _, err := os.Stat(w.path(name)); err == nil {
		w.Errorf("%s is still there", name)
	}
}

func (w workspace) wantText(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from\n%.2000s", part, text)
		}
	}
}

// wantJSON checks that got has all that want has. Each is a series of JSON values.
func (w workspace) wantJSON(got, want string) {
	w.Helper()
	if found := difference(w.decode(got), w.decode(want)); found != "" {
		w.Errorf("values%s", found)
	}
}

func (w workspace) decode(text string) (values []any) {
	w.Helper()
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value any
		if err := decoder.Decode(&value); err != nil {
			w.Fatalf("%v in\n%.2000s", err, text)
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		w.Fatal("there is no JSON to compare")
	}
	return values
}

// difference names a place where got departs from want. It allows new fields, other timings and another processor's rounding.
func difference(got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if found := difference(fields[name], value); found != "" && !strings.HasSuffix(name, "seconds") {
				return "." + name + found
			}
		}
		return ""
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Sprintf(" has %d items, want %d", len(items), len(want))
		}
		for i := range want {
			if found := difference(items[i], want[i]); found != "" {
				return fmt.Sprintf("[%d]%s", i, found)
			}
		}
		return ""
	case float64:
		number, isNumber := got.(float64)
		tolerance := min(0.01, 1e-3*math.Abs(want)+1e-6)
		if isNumber && math.Abs(number-want) <= tolerance {
			return ""
		}
	default:
		if got == want {
			return ""
		}
	}
	return fmt.Sprintf(" is %#v, want %#v", got, want)
}
