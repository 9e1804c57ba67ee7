package labels

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/testenv"
)

var allFormats = []SchemaFormat{JOLT, DDL, OmniSQL, MSchema}

func blockOf(t *testing.T, options Options, schema *dataset.Schema) *Block {
	t.Helper()
	options.NoMarkers = true
	builder, err := NewBuilder(options)
	if err != nil {
		t.Fatal(err)
	}
	return builder.Block(schema)
}

func TestFormatsEqualTheirAuthors(t *testing.T) {
	examples := regexp.MustCompile(`Examples: \[.*\]`)
	for _, c := range []struct {
		format              SchemaFormat
		benchmark, id, file string
	}{
		{OmniSQL, "spider", "car_1", "OmniSQL/examples/example_2.txt"},
		{MSchema, "spider", "concert_singer", "M-Schema/concert_singer.txt"},
		{MSchema, "bird", "superhero", "M-Schema/superhero.txt"},
	} {
		reference, err := os.ReadFile(testenv.Data(t, "formats", c.file))
		if err != nil {
			t.Fatal(err)
		}
		want := string(reference)
		if c.format == OmniSQL {
			want = want[strings.Index(want, "CREATE TABLE"):strings.Index(want, "\nThis schema")]
		}
		catalog, err := ingest.OpenCatalog(ingest.Options{Databases: []string{testenv.Data(t, c.benchmark)}})
		if err != nil {
			t.Fatal(err)
		}
		schema, err := catalog.SampledSchema(t.Context(), c.id)
		if err != nil {
			t.Fatal(err)
		}
		got := blockOf(t, Options{Layout: Layout{SchemaFormat: c.format}}, schema).Text
		if examples.ReplaceAllString(got, "Examples") != examples.ReplaceAllString(want, "Examples") {
			t.Errorf("%s differs from\n%s", c.file, got)
		}
	}
}

// shop is a server's own schema, with all that a SQLite file lacks.
func shop() *dataset.Schema {
	return &dataset.Schema{ID: "shop", Server: dataset.Postgres, SearchPath: []string{"public"}, Tables: []dataset.Table{
		{Name: "customer", Description: "Who has\nan account", PrimaryKey: []string{"id"}, Columns: []dataset.Column{
			{Name: "id", Type: "integer", Examples: []dataset.Value{int64(1), int64(2)}},
			{Name: "Mail", Type: "address", BaseType: "text", Description: "where bills go", Examples: []dataset.Value{"a@b.c"}},
			{Name: "active", Type: "boolean", Examples: []dataset.Value{true, false}},
		}},
		{Schema: "sales", Name: "order", Columns: []dataset.Column{
			{Name: "customer_id", Type: "integer"},
			{Name: "state", Type: "order_state", Labels: []string{"New", "won't pay"}},
			{Name: "total", Type: "numeric(8,2)"},
		}, ForeignKeys: []dataset.ForeignKey{{Columns: []string{"customer_id"}, Parent: "customer", ParentColumns: []string{"id"}}}},
		{Name: "debtor", View: true, Columns: []dataset.Column{{Name: "id", Type: "integer"}}},
	}}
}

func TestFormatsShowAServersCatalogue(t *testing.T) {
	var got []string
	for _, format := range allFormats {
		got = append(got, strings.TrimSpace(blockOf(t, Options{Dialect: dataset.Postgres, Layout: Layout{SchemaFormat: format}}, shop()).Text))
	}
	want, _ := os.ReadFile("testdata/shop.txt")
	if text := strings.Join(got, "\n\n====\n\n") + "\n"; text != string(want) {
		t.Errorf("the formats are\n%s", text)
	}
}

func TestEveryFormatLabelsItsOwnMarkers(t *testing.T) {
	for _, format := range allFormats {
		options := Options{Dialect: dataset.Postgres, Layout: Layout{SchemaFormat: format, TemplateName: "llama"}}
		row := rowOf(t, options, dataset.Example{SQL: `SELECT state, d.* FROM sales."order", debtor d`}, shop())
		var linked []string
		for i, marker := range row.MarkerSpans {
			if row.Labels[i] == 1 {
				linked = append(linked, row.Items[i])
			}
			line := row.Prompt[strings.LastIndex(row.Prompt[:marker.Start], "\n"):marker.Start]
			if strings.Contains(strings.ToLower(line), "order_state") != (row.Items[i] == "sales.order.state") {
				t.Errorf("%s: the marker of %s follows %q", format, row.Items[i], line)
			}
		}
		if slices.Sort(linked); !slices.Equal(linked, []string{"debtor", "sales.order.state"}) {
			t.Errorf("%s links %v: %s", format, linked, row.Error)
		}
	}
}

func TestPruningKeepsAFormatWellFormed(t *testing.T) {
	for format, want := range map[SchemaFormat]string{
		DDL:     "CREATE VIEW debtor (\n  id integer\n);",
		MSchema: "【DB_ID】 shop\n【Schema】\n# Table: debtor, view\n[\n(id:INTEGER)\n]",
	} {
		block := blockOf(t, Options{Dialect: dataset.Postgres, Layout: Layout{SchemaFormat: format}}, shop())
		if got := block.Pruned(block.Select([]string{"debtor.id"})).Text; got != want {
			t.Errorf("%s keeps\n%s", format, got)
		}
		if got := block.Pruned(block.Select([]string{"sales.order.state"})).Text; !strings.Contains(got, "customer_id") || strings.Contains(got, "total") {
			t.Errorf("%s keeps no key, or another column:\n%s", format, got)
		}
	}
}

func TestTemplateFiles(t *testing.T) {
	example := dataset.Example{Question: "Q {schema}", Evidence: "E\n{question}", Earlier: []string{"A", "B"}}
	for content, want := range map[string]string{
		"\ufeff{dialect}\r\n{\"ask\": \"{question}\"}\r\n": "SQLite\n{\"ask\": \"(Earlier questions: A | B) Q {schema} Hint: E {question}\"}",
		"{earlier}/{evidence}/{question} {{schema}}":       "A\nB/E\n{question}/Q {schema} {S}",
		"{schema}":           "has no {question}",
		"{shema} {question}": "has {shema}",
		"caf\xe9 {question}": "not UTF-8",
	} {
		path := filepath.Join(t.TempDir(), "prompt.txt")
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		builder, err := NewBuilder(Options{NoMarkers: true, Layout: Layout{TemplateName: path}})
		if err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		} else if err == nil {
			if got := builder.Ask(&Block{Text: "S"}, example, "").Text; got != want {
				t.Errorf("%q: got %q", content, got)
			}
		}
	}
}
