package jolt

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"textsql/model"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

const chatTemplate = `{% for message in messages %}<|im_start|>{{ message['role'] }}
{{ message['content'] }}<|im_end|>
{% endfor %}`

// words are single tokens, which keeps the tests' prompts short. Other printable ASCII is spelt out.
var words = []string{"Write one SQLite query that answers the question.", "List the columns that the question needs, one on each line.",
	"### Question:", "### Schema:", "<schema>", "</schema>", "user", "assistant", "CREATE TABLE ", "PRIMARY KEY ", " INTEGER", " TEXT", ", Example: ",
	"SELECT ", " FROM ", "count(*)", "pet", "owner", "name", "age", "city"}

// tinyModel writes a Qwen2 model with random weights and its tokenizer, and returns their folder.
func tinyModel(t testing.TB) string {
	t.Helper()
	placement, folder := torchtest.Require(t), t.TempDir()
	vocabulary := map[string]int{}
	add := func(token string) { vocabulary[token] = len(vocabulary) }
	var added []map[string]any
	for i, token := range append([]string{"<|endoftext|>", "<|im_start|>", "<|im_end|>"}, words...) {
		added = append(added, map[string]any{"id": i, "content": token, "special": i < 3})
		add(token)
	}
	for character := ' '; character <= '~'; character++ {
		add(string(character))
	}
	add("\n")
	for name, content := range map[string]any{
		"tokenizer.json": map[string]any{
			"added_tokens": added, "decoder": map[string]any{"type": "Fuse"},
			"model": map[string]any{"type": "BPE", "vocab": vocabulary, "merges": []string{}},
		},
		"tokenizer_config.json": map[string]any{"chat_template": chatTemplate, "eos_token": "<|im_end|>"},
	} {
		text, err := json.Marshal(content)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	torchtest.Run(t, func() error {
		torch.Seed(1)
		decoder, err := model.Random(fmt.Appendf(nil, `{"model_type": "qwen2", "vocab_size": %d, "hidden_size": 32, "intermediate_size": 64,
			"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1, "eos_token_id": 2}`, len(vocabulary)), placement, model.NewDecoder)
		if err != nil {
			return err
		}
		defer decoder.Close()
		return decoder.Save(folder)
	})
	return folder
}
