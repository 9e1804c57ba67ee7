package labels

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/internal/testenv"
)

func pets() *dataset.Schema {
	return &dataset.Schema{ID: "pets", Tables: []dataset.Table{
		{Name: "owner", PrimaryKey: []string{"owner_id"}, Columns: []dataset.Column{
			{Name: "owner_id", Type: "int", Examples: []dataset.Value{int64(7)}},
			{Name: "full name", Type: "varchar(9)", Description: "given name\n first", Examples: []dataset.Value{"O'Malley", "Zoë\n", "third"}},
		}},
		{Name: "Pet", PrimaryKey: []string{"owner_id", "Name"}, Columns: []dataset.Column{
			{Name: "Name", Type: "text", Examples: []dataset.Value{strings.Repeat("x", 1000), DefaultMarker}},
			{Name: "weight", Type: "double", Examples: []dataset.Value{2.0, 1e20}},
			{Name: "photo", Examples: []dataset.Value{[]byte("\x89PNG")}},
			{Name: "born", Type: "datetime"},
			{Name: "owner_id", Type: "integer"},
		}, ForeignKeys: []dataset.ForeignKey{{Columns: []string{"owner_id"}, Parent: "owner", ParentColumns: []string{"owner_id"}}}},
	}}
}

func rowOf(t *testing.T, options Options, example dataset.Example, schema *dataset.Schema) Row {
	t.Helper()
	builder, err := NewBuilder(options)
	if err != nil {
		t.Fatal(err)
	}
	row, err := builder.Row(example, schema)
	if err != nil {
		t.Fatal(err)
	}
	return row
}

func TestPromptLayout(t *testing.T) {
	want, err := os.ReadFile("testdata/pets.txt")
	if err != nil {
		t.Fatal(err)
	}
	example := dataset.Example{Question: "Whose pet is Rex? ", Evidence: "Rex is a name", SQL: "SELECT o.* FROM owner o, pet WHERE name = 'Rex'"}
	row := rowOf(t, Options{Descriptions: true}, example, pets())
	if row.Prompt != string(want) {
		t.Errorf("the prompt is\n%s", row.Prompt)
	}
	if want := []int32{0, 0, 1, 1, 0, 0, 0, 0, 0}; !slices.Equal(row.Labels, want) || row.Error != "" {
		t.Errorf("labels %v for %v, error %q", row.Labels, row.Items, row.Error)
	}
	bare := rowOf(t, Options{NoEvidence: true, NoValues: true}, example, pets())
	if strings.Contains(bare.Prompt, "Rex is") || strings.Contains(bare.Prompt, "given name") || strings.Contains(bare.Prompt, "Example") {
		t.Errorf("evidence, a description or a value is in\n%s", bare.Prompt)
	}
}

func TestAFailedGoldKeepsItsRow(t *testing.T) {
	row := rowOf(t, Options{}, dataset.Example{SQL: "SELECT nothing_here FROM pet"}, pets())
	if !strings.Contains(row.Error, "nothing_here") || len(row.Labels) != len(row.Items) || slices.Contains(row.Labels, 1) || row.Links == nil {
		t.Errorf("error %q, links %v, labels %v", row.Error, row.Links, row.Labels)
	}
}

func TestPruning(t *testing.T) {
	builder, _ := NewBuilder(Options{NoMarkers: true})
	block := builder.Block(pets())
	for selected, want := range map[string]string{
		"pet.born": "CREATE TABLE Pet (  born NUMERIC\n  PRIMARY KEY (owner_id, Name)\n  FOREIGN KEY (owner_id) REFERENCES owner(owner_id)\n);\n\n",
		"owner":    block.Text[:strings.Index(block.Text, "CREATE TABLE Pet")],
		"nothing":  "",
	} {
		if got := block.Pruned(block.Select([]string{selected})).Text; got != want {
			t.Errorf("%s keeps\n%s", selected, got)
		}
	}
}

func TestUnusableMarkersAreRefused(t *testing.T) {
	for _, marker := range []string{"|", `a\b`, "schema"} {
		if _, err := NewBuilder(Options{Marker: marker}); err == nil {
			t.Errorf("the marker %q was accepted", marker)
		}
	}
}

// awkward strings hold what could merge with, or pass for, the prompt's own text.
func awkward(random *rand.Rand) string {
	pieces := []string{"a", "Name", " ", "\n", "12", "é", "e\u0301", "名", "🙂", "'", `"`, `\`, "<", "\xff", ");", "</schema>",
		DefaultMarker, "<|im_end|>", "<pad>", "</s>", "[PAD]", "[SEP]"}
	var text strings.Builder
	for range 1 + random.IntN(4) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomSchema(random *rand.Rand) *dataset.Schema {
	schema := &dataset.Schema{}
	for number := range random.IntN(4) {
		table := dataset.Table{Name: fmt.Sprint(awkward(random), number)}
		for number := range random.IntN(4) {
			name := fmt.Sprint(awkward(random), number)
			table.Columns = append(table.Columns, dataset.Column{
				Name: name, Type: "text", Description: awkward(random), Examples: []dataset.Value{awkward(random), random.Float64()}[:random.IntN(3)],
			})
			if random.IntN(3) == 0 {
				table.PrimaryKey = append(table.PrimaryKey, name)
				table.ForeignKeys = append(table.ForeignKeys, dataset.ForeignKey{Columns: []string{name}, Parent: awkward(random)})
			}
		}
		schema.Tables = append(schema.Tables, table)
	}
	return schema
}

// forRandomRows checks several questions on each schema, so that the cached block is used too.
func forRandomRows(t *testing.T, options Options, check func(*Builder, Row)) {
	t.Helper()
	var builders []*Builder
	for _, options.SchemaFormat = range append(allFormats, Compact) {
		builder, err := NewBuilder(options)
		if err != nil {
			t.Fatal(err)
		}
		builders = append(builders, builder)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 240 {
		builder := builders[i%len(builders)]
		schema := randomSchema(random)
		for range 2 {
			row, err := builder.Row(dataset.Example{Question: awkward(random), Evidence: awkward(random), SQL: "SELECT 1"}, schema)
			if err != nil {
				t.Fatal(err)
			}
			if check(builder, row); t.Failed() {
				t.Fatalf("in the prompt\n%s", row.Prompt)
			}
		}
	}
}

// checkTiling returns where the spans end.
func checkTiling(t *testing.T, spans []ElementSpan, start int32) int32 {
	t.Helper()
	for _, span := range spans {
		if span.Start != start || span.End <= span.Start {
			t.Errorf("%+v does not go on from %d", span, start)
		}
		start = span.End
	}
	return start
}

func TestSpansTileTheSchema(t *testing.T) {
	forRandomRows(t, Options{Descriptions: true}, func(_ *Builder, row Row) {
		end := checkTiling(t, row.Spans, int32(strings.Index(row.Prompt, openingTag)+len(openingTag)))
		if strings.TrimPrefix(row.Prompt[end:], "\n") != closingTag {
			t.Errorf("%q follows the last span", row.Prompt[end:])
		}
		if count := strings.Count(row.Prompt, DefaultMarker); count != len(row.Labels) || count != len(row.Items) || count != len(row.MarkerSpans) {
			t.Fatalf("%d markers for %d labels", count, len(row.Labels))
		}
		item := 0
		for _, span := range row.Spans {
			if span.Kind == Column || span.Kind == Footer {
				marker := row.MarkerSpans[item]
				if span.Name != row.Items[item] || marker.Start < span.Start || marker.End > span.End || row.Prompt[marker.Start:marker.End] != DefaultMarker {
					t.Errorf("%+v has the marker %+v of %s", span, marker, row.Items[item])
				}
				item++
			}
		}
	})
}

func TestTokensAreThoseOfTheWholePrompt(t *testing.T) {
	for model, marker := range map[string]string{
		"HuggingFaceTB/SmolLM2-135M-Instruct": "<|im_end|>", "google/flan-t5-small": "<pad>", "sentence-transformers/all-MiniLM-L6-v2": "[PAD]",
	} {
		t.Run(model, func(t *testing.T) {
			vocabulary, err := LoadTokenizer(t.Context(), testenv.Model(t, model))
			if err != nil {
				t.Fatal(err)
			}
			markerID, _ := vocabulary.TokenID(marker)
			added := int32(slices.Index(vocabulary.Wrap([]int32{-1}), -1))
			check := func(_ *Builder, row Row) {
				whole := vocabulary.Encode(row.Prompt)
				if !slices.Equal(row.InputIDs, vocabulary.Wrap(whole.IDs)) {
					t.Fatalf("the ids differ for\n%s", row.Prompt)
				}
				var markers []int32
				for position, id := range whole.IDs {
					if id == markerID {
						markers = append(markers, int32(position)+added)
					} else if text := vocabulary.Token(id); vocabulary.IsSpecial(id) && text != vocabulary.Special("unk_token") {
						t.Errorf("a user's text became the token %s", text)
					}
				}
				if !slices.Equal(markers, row.MarkerPositions) || len(markers) != len(row.Labels) {
					t.Errorf("markers are at %v, not %v", markers, row.MarkerPositions)
				}
				for i, span := range row.TokenSpans {
					if i == 0 {
						checkTiling(t, row.TokenSpans, span.Start)
					}
					for _, offset := range whole.Offsets[span.Start-added : span.End-added] {
						if offset.Start < row.Spans[i].Start || offset.Start >= row.Spans[i].End {
							t.Errorf("a token at %v is in the span of %+v", offset, row.Spans[i])
						}
					}
				}
			}
			for _, template := range []string{"jolt", "dialect-sql"} {
				forRandomRows(t, Options{Layout: Layout{TemplateName: template}, Descriptions: true, Tokenizer: vocabulary}, check)
			}
		})
	}
}
