package tokenizer

import (
	"encoding/json"
	"os/exec"
	"slices"
	"testing"

	"textsql/internal/testenv"
)

func TestQwen3sVocabularyAndTemplateEqualTransformers(t *testing.T) {
	const question = "How many singers are from Côte d'Ivoire?"
	python := testenv.Variable(t, "TEXTSQL_TORCH_PYTHON", "a Python that has transformers")
	folder := t.TempDir()
	command := exec.CommandContext(t.Context(), python, "testdata/qwen_oracle.py", testenv.Data(t, "models", "Qwen3-8B"), folder, question)
	command.Stderr = t.Output()
	output, err := command.Output()
	var want []int32
	if err != nil || json.Unmarshal(output, &want) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	tokenizer := load(t, folder)
	frame, err := tokenizer.ChatFrame(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Concat(tokenizer.Encode(frame.BeforeUser).IDs, tokenizer.EncodeText(question).IDs, tokenizer.Encode(frame.BeforeAnswer).IDs)
	if !slices.Equal(got, want) || frame.AfterAnswer != "<|im_end|>" {
		t.Errorf("the frame is %q, and its ids %v, want %v", frame, got, want)
	}
	compareWithPython(t, folder)
}
