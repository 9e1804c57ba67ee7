package retriever

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/internal/testenv"
	"textsql/model/llm"
	"textsql/model/llm/llmtest"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// clustered returns unit vectors that lie close together.
func clustered(random *rand.Rand, count, width int, spread float64) [][]float32 {
	vectors := make([][]float32, count)
	for i := range vectors {
		for column := range width {
			vectors[i] = append(vectors[i], float32(float64(column%7)-3+random.NormFloat64()*spread))
		}
		_ = normalise(vectors[i])
	}
	return vectors
}

func TestSearchIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, width := range []int{1, 5, 384, 1031} {
		for _, spread := range []float64{0.01, 0.3, 50} {
			vectors := clustered(random, 300, width, spread)
			vectors = append(vectors, vectors[:20]...)
			for _, query := range append(clustered(random, 5, width, spread), vectors[3]) {
				var want []hit
				for row, vector := range vectors {
					want = append(want, hit{row, dot(vector, query)})
				}
				slices.SortStableFunc(want, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
				if got := nearest(vectors, query, 8); !slices.Equal(got, want[:8]) {
					t.Fatalf("width %d, spread %g: got %v, want %v", width, spread, got, want[:8])
				}
			}
		}
	}
}

func TestMasks(t *testing.T) {
	schema := &dataset.Schema{Tables: []dataset.Table{{Name: "City", Columns: []dataset.Column{{Name: "PostalAddress"}, {Name: "number_of_singers"}}}}}
	for _, c := range []struct {
		mask           Mask
		question, want string
	}{
		{MaskNone, "Which cities are in New Zealand?", "Which cities are in New Zealand?"},
		{MaskValues, "Which cities are in New Zealand? List 10.", "Which cities are in value? List value."},
		{MaskAll, "Give the number of singers and postal addresses of cities over 3.5", "Give the number of item and item of item over value"},
		{MaskAll, `Who sang 'It's in the rain' or "the end", or “so long”?`, "Who sang value or value, or value?"},
		{MaskAll, "What is each singer's and the cities' address?", "What is each item's and the item' item?"},
		{MaskAll, `an "open quote, 城市 é`, `an "open quote, 城市 é`},
	} {
		if got := (&masker{mask: c.mask}).text(Query{c.question, schema}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.mask, got, c.want)
		}
	}
}

// embeddingServer gives each text a vector of that width, which counts some of its letters. It lists them backwards.
func embeddingServer(t *testing.T, width *int) *llmtest.Server {
	return llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		var items []string
		for i, text := range request.Body.Get("input").Array() {
			var counts []string
			for _, letter := range "aeiout"[:*width] {
				counts = append(counts, fmt.Sprint(strings.Count(text.Str, string(letter))))
			}
			items = slices.Insert(items, 0, fmt.Sprintf(`{"index": %d, "embedding": [%s]}`, i, strings.Join(counts, ",")))
		}
		return llmtest.Response{Body: `{"data": [` + strings.Join(items, ",") + "]}"}
	})
}

func TestEmbeddingsAreStoredAndNeverMixed(t *testing.T) {
	width, cache, seeds := 6, t.TempDir(), demopool.Seeds()
	server := embeddingServer(t, &width)
	search := func(model, question string) ([]Match, error) {
		embedder, _ := NewServerEmbedder(model, ServerOptions{URL: server.URL})
		defer embedder.Close()
		index, err := New(Options{Embedder: embedder, Cache: cache, Mask: MaskNone}).Index(t.Context(), seeds)
		if err != nil {
			return nil, err
		}
		return index.Search(t.Context(), Query{Question: question}, 99)
	}
	for _, step := range []struct {
		model    string
		requests int
	}{{"first", 1}, {"first", 1}, {"second", 2}} {
		matches, err := search(step.model, seeds[3].Question)
		if err != nil || len(matches) != 5 || matches[0].Index != 3 || matches[0].Score < 0.9999 || len(server.Requests()) != step.requests {
			t.Fatalf("%+v: %+v after %d requests, %v", step, matches, len(server.Requests()), err)
		}
	}
	width = 4
	if _, err := search("first", "a new question"); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("another model under the old name: %v", err)
	}
	if _, err := search("third", "zzz"); err == nil || !strings.Contains(err.Error(), "zero") {
		t.Errorf("a vector of zeros: %v", err)
	}
}

func TestEncoderEqualsSentenceTransformers(t *testing.T) {
	torchtest.Require(t)
	request := struct {
		Model   string
		Texts   []string
		Folders map[string]string
	}{
		testenv.Model(t, "sentence-transformers/all-MiniLM-L6-v2"),
		[]string{"How many singers are there?", "", "  Où est le café 城市? ", "How many players are there?", "a [SEP] b", strings.Repeat("far too long, ", 100)},
		map[string]string{"cls": t.TempDir(), "max": t.TempDir()},
	}
	var reply map[string][][]float32
	torchtest.Oracle(t, "testdata/embed.py", request, &reply)
	identities, lowest := map[string]bool{}, float32(1)
	for name, want := range reply {
		encoder, err := OpenEncoder(t.Context(), name, torch.Options{Device: "cpu", Threads: 1})
		if err != nil {
			t.Fatal(err)
		}
		got, err := encoder.Embed(t.Context(), request.Texts)
		if encoder.Close(); err != nil {
			t.Fatal(err)
		}
		for i, text := range request.Texts {
			if normalise(got[i]) != nil || normalise(want[i]) != nil || dot(got[i], want[i]) < 0.9999 {
				t.Errorf("%s, %.20q: the cosine is %g", name, text, dot(got[i], want[i]))
			}
			lowest = min(lowest, dot(got[i], want[i]))
		}
		identities[encoder.Identity()] = true
	}
	if t.Log("the lowest cosine is", lowest); len(identities) != 3 {
		t.Errorf("three poolings have %d identities", len(identities))
	}
}

func TestAutomaticChoiceDoesNotHideABrokenEncoder(t *testing.T) {
	for name, value := range map[string]string{"TEXTSQL_LIBTORCH": t.TempDir(), "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "1"} {
		t.Setenv(name, value)
	}
	if _, err := DefaultChoice().Open(t.Context(), llm.Options{}, io.Discard); err == nil || !strings.Contains(err.Error(), "--retriever bm25") {
		t.Errorf("got %v", err)
	}
}

func Example() {
	index, _ := New(Options{Mask: MaskNone}).Index(context.Background(), demopool.Seeds())
	matches, _ := index.Search(context.Background(), Query{Question: "Which is the longest river?"}, 1)
	fmt.Println(matches[0].Question)
	// Output: Which is the longest book that is either crime or poetry?
}
