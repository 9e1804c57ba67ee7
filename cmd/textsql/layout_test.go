package main

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the project's folders from the top down, as docs/architecture.md does.
// A package imports only from its own folder and from those that come after it.
var layers = []string{
	"bench", "cmd",
	"experiment", "bootstrap",
	"reports", "methods",
	"predict", "evaluate",
	"labels", "orm", "train",
	"transpile", "retriever",
	"ingest", "demopool",
	"engine", "model",
	"sqlparse", "internal",
	"dataset",
}

const module = "textsql/"

// goList returns, by package, the words that a template prints for it.
func goList(t *testing.T, template string, arguments ...string) map[string][]string {
	t.Helper()
	output, err := exec.Command("go", slices.Concat([]string{"list", "-f", "{{.ImportPath}} " + template}, arguments, []string{module + "..."})...).Output()
	if err != nil {
		t.Fatal(err)
	}
	listed := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		words := strings.Fields(line)
		listed[words[0]] = words[1:]
	}
	return listed
}

func layerOf(path string) int {
	folder, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
	return slices.Index(layers, folder)
}

func TestImportsPointDown(t *testing.T) {
	for path, imports := range goList(t, `{{join .Imports " "}}`) {
		if layerOf(path) < 0 {
			t.Errorf("%s has no place among the layers", path)
		}
		for _, imported := range imports {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(path) {
				t.Errorf("%s imports %s, which is above it", path, imported)
			}
		}
	}
}

func TestWhatPackagesMayNotReach(t *testing.T) {
	dependencies := goList(t, `{{join .Deps " "}}`)
	for from, barred := range map[string]string{
		"evaluate":           "model",
		"reports":            "model",
		"methods/jolt":       "methods/(prompted|schemaless)",
		"methods/prompted":   "methods/(jolt|schemaless)",
		"methods/schemaless": "methods/(jolt|prompted)",
	} {
		if len(dependencies[module+from]) == 0 {
			t.Errorf("there is no package %s", from)
		}
		if i := slices.IndexFunc(dependencies[module+from], regexp.MustCompile("^"+module+barred).MatchString); i >= 0 {
			t.Errorf("%s depends on %s", from, dependencies[module+from][i])
		}
	}
}

func TestNoPublicSignatureHasAnInternalType(t *testing.T) {
	exports := goList(t, "{{.Export}}", "-export", "-deps")
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path][0]) })
	internalType := regexp.MustCompile(module + `\S*internal/\S+`)
	for path, export := range exports {
		if !strings.HasPrefix(path, module) || strings.Contains(path, "internal/") || len(export) == 0 {
			continue
		}
		library, err := loader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range library.Scope().Names() {
			for _, shown := range publicTypes(library.Scope().Lookup(name)) {
				if found := internalType.FindString(shown.String()); found != "" {
					t.Errorf("%s.%s shows %s", path, name, found)
				}
			}
		}
	}
}

// publicTypes returns the types that a caller meets in an object, its fields and its methods.
func publicTypes(object types.Object) (shown []types.Type) {
	if !object.Exported() {
		return nil
	}
	named, isNamed := object.Type().(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !isNamed {
		return []types.Type{types.Unalias(object.Type())}
	}
	for method := range named.Methods() {
		shown = append(shown, publicTypes(method)...)
	}
	structure, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return append(shown, named.Underlying())
	}
	for field := range structure.Fields() {
		shown = append(shown, publicTypes(field)...)
	}
	return shown
}

func TestAnotherModuleUsesTheLibrary(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	project := workspace{t, root}
	caller := workspace{t, t.TempDir()}
	// The caller takes the project's own requirements, so that nothing is downloaded.
	requirements := strings.Replace(project.read("go.mod"), "module textsql", "module caller", 1)
	for name, content := range map[string]string{
		"go.mod":  requirements + "\nrequire textsql v0.0.0\nreplace textsql => " + root + "\n",
		"go.sum":  project.read("go.sum"),
		"main.go": project.read("cmd/textsql/testdata/caller/main.go"),
	} {
		if err := os.WriteFile(caller.path(name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	program := exec.CommandContext(t.Context(), "go", "run", ".")
	program.Dir = caller.folder
	output, err := program.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	caller.wantText(string(output), "the model was asked 3 times", "match mismatch mismatch")
}
