package tokenizer

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/internal/testenv"
	"textsql/model/hub"
)

const (
	smolLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
	flanT5 = "google/flan-t5-small"
	miniLM = "sentence-transformers/all-MiniLM-L6-v2"
)

func load(t testing.TB, idOrFolder string) *Tokenizer {
	t.Helper()
	repository, err := hub.Open(t.Context(), idOrFolder)
	if err != nil {
		t.Fatal(err)
	}
	tokenizer, err := Load(t.Context(), repository)
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

// sampleTexts returns the written cases, and seeded splices of them.
func sampleTexts(t testing.TB) []string {
	t.Helper()
	content, err := os.ReadFile("testdata/texts.json")
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	if err := json.Unmarshal(content, &texts); err != nil {
		t.Fatal(err)
	}
	characters, random := []rune(strings.Join(texts, "")), rand.New(rand.NewPCG(1, 2))
	for range 400 {
		// The letter avoids a fault of the reference, which shifts every offset when it drops a text's first character.
		spliced := "a"
		for range 1 + random.IntN(8) {
			start := random.IntN(len(characters) - 12)
			spliced += string(characters[start : start+random.IntN(12)])
		}
		texts = append(texts, spliced)
	}
	return texts
}

func runPython(t *testing.T, input any, arguments ...string) []byte {
	t.Helper()
	encoded, err := json.Marshal(input)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), testenv.Python(t), arguments...)
	command.Stdin, command.Stderr = bytes.NewReader(encoded), t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func compareWithPython(t *testing.T, idOrFolder string) {
	tokenizer, texts := load(t, idOrFolder), sampleTexts(t)
	file, err := tokenizer.repository.File(t.Context(), "tokenizer.json")
	if err != nil {
		t.Fatal(err)
	}
	var answers []struct {
		IDs, Wrapped []int32
		TextIDs      []int32 `json:"text_ids"`
		Offsets      []Span
		Decoded      string
		DecodedHalf  string `json:"decoded_half"`
	}
	output := runPython(t, map[string]any{"file": file, "texts": texts}, "testdata/oracle.py")
	if err := json.Unmarshal(output, &answers); err != nil || len(answers) != len(texts) {
		t.Fatalf("%d answers for %d texts: %v", len(answers), len(texts), err)
	}
	_, isUnigram := tokenizer.model.(*unigram)
	for i, want := range answers {
		got, plain := tokenizer.Encode(texts[i]), tokenizer.EncodeText(texts[i]).IDs
		// A Unigram vocabulary holds the special tokens, and the reference finds them there even in plain text.
		referenceLeaks := isUnigram && !slices.Equal(got.IDs, plain)
		switch half := want.Wrapped[len(want.Wrapped)/2:]; {
		case !slices.Equal(got.IDs, want.IDs):
			t.Errorf("ids of %+q:\n got %v\nwant %v", texts[i], got.IDs, want.IDs)
		case !slices.Equal(got.Offsets, want.Offsets):
			t.Errorf("offsets of %+q:\n got %v\nwant %v", texts[i], got.Offsets, want.Offsets)
		case !slices.Equal(plain, want.TextIDs) && !referenceLeaks:
			t.Errorf("ids of the plain text %+q:\n got %v\nwant %v", texts[i], plain, want.TextIDs)
		case !slices.Equal(tokenizer.Wrap(got.IDs), want.Wrapped):
			t.Errorf("wrapped ids of %+q: want %v", texts[i], want.Wrapped)
		case tokenizer.Decode(want.Wrapped, false) != want.Decoded:
			t.Errorf("decoded %+q, want %+q", tokenizer.Decode(want.Wrapped, false), want.Decoded)
		case tokenizer.Decode(half, true) != want.DecodedHalf:
			t.Errorf("decoded %+q, want %+q", tokenizer.Decode(half, true), want.DecodedHalf)
		}
	}
}

func TestPublishedTokenizersEqualPython(t *testing.T) {
	for _, id := range []string{smolLM, flanT5, miniLM, "openai-community/gpt2", "google-bert/bert-base-cased", "google-t5/t5-small"} {
		t.Run(id, func(t *testing.T) { compareWithPython(t, testenv.Model(t, id)) })
	}
}

func TestOtherFamiliesComponentsEqualPython(t *testing.T) {
	folder := t.TempDir()
	runPython(t, sampleTexts(t), "testdata/variants.py", folder)
	for _, name := range []string{"qwen2", "llama3", "llama2", "mistral", "roberta", "other-patterns"} {
		t.Run(name, func(t *testing.T) { compareWithPython(t, filepath.Join(folder, name)) })
	}
}
