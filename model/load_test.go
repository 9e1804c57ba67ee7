package model

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

func lastLogits(t *testing.T, decoder *Decoder) (logits []float32) {
	torchtest.Run(t, func() error {
		logits = decoder.Logits(decoder.Forward(Sequence{Tokens: randomTokens(1, 6), Rows: []int{5}})).Floats()
		return nil
	})
	return logits
}

// savedModels writes a sharded base model, an adapter for it and their merger into one folder.
func savedModels(t *testing.T) (folder string, tuned *Decoder) {
	defer func(before int64) { shardBytes = before }(shardBytes)
	folder, shardBytes = filepath.Join(t.TempDir(), "my modèls"), 60_000
	err := tinyDecoder(t, torchtest.Require(t), tinyConfig("qwen2", `, "tie_word_embeddings": true`)).Save(filepath.Join(folder, "base"))
	if err == nil {
		tuned, err = loadDecoder(t, filepath.Join(folder, "base"))
	}
	if err != nil {
		t.Fatal(err)
	}
	addTrainedLoRA(t, tuned, 0)
	shardBytes = 1e9
	if err := cmp.Or(tuned.SaveAdapter(filepath.Join(folder, "adapter")), tuned.Save(filepath.Join(folder, "merged"))); err != nil {
		t.Fatal(err)
	}
	return folder, tuned
}

func TestSavedModelsLoadAgain(t *testing.T) {
	folder, tuned := savedModels(t)
	want := lastLogits(t, tuned)
	for _, name := range []string{"adapter", "merged"} {
		before := torch.LiveTensors()
		loaded, err := loadDecoder(t, filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		torchtest.Near(t, name, lastLogits(t, loaded), want, 1e-5)
		if err := loaded.Freeze(); err != nil {
			t.Fatal(err)
		}
		torchtest.Near(t, "frozen "+name, lastLogits(t, loaded), want, 1e-5)
		if loaded.Close(); torch.LiveTensors() != before {
			t.Errorf("%s: %d tensors leaked", name, torch.LiveTensors()-before)
		}
	}
}

func TestBadModelsAreRefusedWithTheCause(t *testing.T) {
	swap := func(old, replacement string) func([]byte) []byte {
		return func(content []byte) []byte { return bytes.Replace(content, []byte(old), []byte(replacement), 1) }
	}
	cases := []struct {
		file   string
		change func([]byte) []byte // nil removes the file
		want   string
	}{
		{"merged/config.json", nil, "config.json"},
		{"merged/config.json", swap("{", "["), "not valid JSON"},
		{"merged/config.json", swap(`"qwen2"`, `"gpt2"`), `"gpt2"`},
		{"merged/config.json", swap(`"vocab_size": 40`, `"vocab_size": 41`), "has the shape [40 32]"},
		{"merged/config.json", swap(`"num_hidden_layers": 3`, `"num_hidden_layers": 4`), "lack the tensor model.layers.3"},
		{"merged/config.json", swap(`"num_attention_heads": 4`, `"num_attention_heads": 0`), "do not fit"},
		{"merged/config.json", swap("{", `{"quantization_config": {},`), "quantised"},
		{"merged/config.json", swap("{", `{"rope_scaling": {"type": "yarn"},`), `"yarn"`},
		{"merged/model.safetensors", nil, "only safetensors"},
		{"merged/model.safetensors", func(content []byte) []byte { return content[:len(content)-1] }, "cut short"},
		{"merged/model.safetensors", func([]byte) []byte { return []byte("version https://git-lfs") }, "Git LFS"},
		{"merged/model.safetensors", swap("[40,32]", "[40,33]"), "disagree"},
		{"merged/model.safetensors", swap(`"F32"`, `"I16"`), "I16"},
		{"base/model-00002-of-00002.safetensors", nil, "model-00002-of-00002"},
		{"adapter/adapter_config.json", swap(`"LORA"`, `"IA3"`), "not LoRA"},
		{"adapter/adapter_config.json", swap(`"r": 4`, `"r": 8`), "does not fit"},
		{"adapter/adapter_config.json", swap(`/base"`, `/moved"`), "base model"},
		{"adapter/adapter_model.safetensors", swap("lora_A", "dora_A"), "dora_A"},
		{"base/" + indexFile, swap(`"total_size": `, `"total_size": 9000000000`), "--dtype bf16"},
	}
	if runtime.GOOS != "linux" {
		cases = cases[:len(cases)-1] // Only Linux tells how much memory is free.
	}
	folder, _ := savedModels(t)
	for _, c := range cases {
		path, before := filepath.Join(folder, c.file), torch.LiveTensors()
		content, err := os.ReadFile(path)
		if err = cmp.Or(err, os.Remove(path)); err == nil && c.change != nil {
			err = os.WriteFile(path, c.change(content), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := loadDecoder(t, filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), c.want) || torch.LiveTensors() != before {
			t.Errorf("%s: got %v and %d leaked tensors, want an error with %q", c.file, err, torch.LiveTensors()-before, c.want)
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCheckDevice(t *testing.T) {
	torchtest.Require(t)
	if err := CheckDevice(t.Context(), torch.CPU); err != nil {
		t.Error(err)
	}
}

func TestCUDAEqualsTheCPU(t *testing.T) {
	torchtest.Require(t)
	placement, err := torch.Options{Device: "cuda"}.Apply()
	if err != nil {
		t.Skip(err)
	}
	if err := CheckDevice(t.Context(), placement.Device); err != nil {
		t.Error(err)
	}
}
