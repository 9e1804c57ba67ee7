package model

import (
	"cmp"
	"reflect"
	"testing"

	"textsql/internal/testenv"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// An oracleCase is what testdata/decoder_oracle.py reads.
type oracleCase struct {
	Model, Adapter, Merged string
	Sequence
	Targets   []int
	Prompts   [][]int32
	Stop      []int32
	Beams     []int
	MaxTokens int
}

type oracleResult struct {
	Logits    []float32 // of the first 2,000 tokens
	Loss      float32
	Gradients map[string][]float32 // the first 64 values
	Answers   [][][]int32          // for each number of beams and each prompt
}

func loadDecoder(t testing.TB, name string) (*Decoder, error) {
	t.Helper()
	repository, err := hub.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := Load(t.Context(), repository, torchtest.Require(t), NewDecoder)
	if err == nil {
		t.Cleanup(decoder.Close)
	}
	return decoder, err
}

// maskedCase has a block that sees both ways, hidden tokens and a gap in the positions.
func maskedCase(name string, tokens []int32) oracleCase {
	c, count := oracleCase{Model: name, Sequence: Sequence{Tokens: tokens}}, len(tokens)
	for row := range count {
		c.Positions = append(c.Positions, row+200*(row/8))
		for column := range count {
			c.Mask = append(c.Mask, row == column || column%5 != 4 && (column < row || max(row, column) < count/2))
		}
	}
	c.Rows, c.Targets = []int{2, count - 2, count - 1}, Indices(tokens[:3])
	return c
}

// ours gives the case's model an adapter, saves that for peft, and computes what the oracle does.
func (c *oracleCase) ours(t *testing.T) oracleResult {
	decoder, err := loadDecoder(t, c.Model)
	if err != nil {
		t.Fatal(err)
	}
	addTrainedLoRA(t, decoder, 0)
	c.Adapter, c.Stop = t.TempDir(), decoder.StopTokens()
	result := oracleResult{Gradients: map[string][]float32{}}
	torchtest.Run(t, func() error {
		logits := decoder.Logits(decoder.Forward(c.Sequence))
		loss := torch.CrossEntropy(logits, c.Targets)
		loss.Backward()
		result.Logits, result.Loss = logits.Narrow(1, 0, min(2000, decoder.Vocabulary)).Floats(), float32(loss.Float())
		for _, parameter := range decoder.Trainable() {
			result.Gradients[parameter.Name] = parameter.Tensor.Grad().Floats()[:64]
		}
		if c.Merged != "" {
			if err := decoder.Save(c.Merged); err != nil {
				return err
			}
		}
		return cmp.Or(decoder.SaveAdapter(c.Adapter), decoder.Freeze())
	})
	for _, beams := range c.Beams {
		var texts [][]int32
		for _, answer := range generate(t, decoder, c.Prompts, GenerateOptions{MaxTokens: c.MaxTokens, Stop: c.Stop, Beams: beams}) {
			texts = append(texts, answer.Tokens)
		}
		result.Answers = append(result.Answers, texts)
	}
	return result
}

func pretrainedCase(t *testing.T) oracleCase {
	name := testenv.Model(t, "HuggingFaceTB/SmolLM2-135M-Instruct")
	repository, err := hub.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	words, err := tokenizer.Load(t.Context(), repository)
	if err != nil {
		t.Fatal(err)
	}
	const schema = "CREATE TABLE pet (name TEXT, age INTEGER);\n-- "
	c := maskedCase(name, words.Encode(schema+"How many pets are there?\nSELECT").IDs)
	c.Prompts, c.Beams, c.MaxTokens = [][]int32{c.Tokens, words.Encode(schema + "The oldest pet\nSELECT").IDs}, []int{1}, 8
	return c
}

func TestDecodersEqualTransformersAndPEFT(t *testing.T) {
	torchtest.Python(t)
	cases := []oracleCase{pretrainedCase(t)}
	// The merged exports are sharded, as large ones are.
	defer func(before int64) { shardBytes = before }(shardBytes)
	shardBytes = 40_000
	for _, config := range [][]byte{
		tinyConfig("qwen2", `, "rope_theta": 1000000.0`),
		tinyConfig("qwen3", `, "head_dim": 16, "rope_theta": 1000000, "tie_word_embeddings": true`),
		tinyConfig("llama", `, "head_dim": 16, "attention_bias": true, "mlp_bias": true, "rope_scaling": {"rope_type": "llama3",
			"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 128}`),
	} {
		c := maskedCase(t.TempDir(), randomTokens(1, 20))
		c.Merged, c.Prompts, c.Beams, c.MaxTokens = t.TempDir(), tinyPrompts()[5:], []int{1, 3}, 14
		if err := tinyDecoder(t, torchtest.Require(t), config).Save(c.Model); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	var ours, theirs []oracleResult
	for index := range cases {
		ours = append(ours, cases[index].ours(t))
	}
	torchtest.Oracle(t, "testdata/decoder_oracle.py", cases, &theirs)
	for index, c := range cases {
		got, want := ours[index], theirs[index]
		torchtest.Near(t, c.Model+": logits", got.Logits, want.Logits, 1e-4)
		torchtest.Near(t, c.Model+": loss", []float32{got.Loss}, []float32{want.Loss}, 1e-5)
		if len(got.Gradients) != len(want.Gradients) {
			t.Errorf("%s: we train %d matrices, peft %d", c.Model, len(got.Gradients), len(want.Gradients))
		}
		for name, gradient := range want.Gradients {
			torchtest.Near(t, c.Model+": gradient of "+name, got.Gradients[name], gradient, 1e-3)
		}
		if !reflect.DeepEqual(got.Answers, want.Answers) {
			t.Errorf("%s: answers\ngot  %v\nwant %v", c.Model, got.Answers, want.Answers)
		}
	}
}
