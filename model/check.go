package model

import (
	"context"
	"fmt"
	"slices"

	"textsql/model/torch"
)

const checkConfig = `{"model_type": "qwen2", "vocab_size": 256, "hidden_size": 256, "intermediate_size": 512,
	"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}`

// CheckDevice runs a small random model on a device, in fp32 and in bf16, and
// reports any result that differs from the CPU's in fp32.
func CheckDevice(ctx context.Context, device torch.Device) error {
	return torch.Run(func() error {
		want, wantAnswer, err := probe(ctx, torch.Placement{Device: torch.CPU, DType: torch.Float32})
		if err != nil {
			return err
		}
		for dtype, tolerance := range map[torch.DType]float64{torch.Float32: 1e-3, torch.BFloat16: 0.05} {
			got, answer, err := probe(ctx, torch.Placement{Device: device, DType: dtype})
			if err != nil {
				return err
			}
			for name := range want {
				if gap := got[name].Sub(want[name]).Abs().Max().Div(want[name].Abs().Max()).Float(); !(gap <= tolerance) {
					return fmt.Errorf("on %s in %s, the %s differ from the CPU's by %.2g of their size", device, dtype, name, gap)
				}
			}
			// In bf16 a near tie may fall the other way.
			if dtype == torch.Float32 && !slices.Equal(answer, wantAnswer) {
				return fmt.Errorf("on %s the generated tokens are %v, and on the CPU %v", device, answer, wantAnswer)
			}
		}
		return nil
	})
}

// probe takes the paths that training and generation take: causal and masked
// attention, a past, an adapter, checkpointing, and a cache with padding.
func probe(ctx context.Context, placement torch.Placement) (results map[string]*torch.Tensor, answer []int32, err error) {
	decoder, err := Random([]byte(checkConfig), placement, NewDecoder)
	if err != nil {
		return nil, nil, err
	}
	defer decoder.Close()
	if err := decoder.AddLoRA(LoRA{Rank: 8, Alpha: 8}); err != nil {
		return nil, nil, err
	}
	// Devices draw different random numbers, so all values come from the CPU.
	torch.Seed(0)
	for _, parameter := range decoder.parameters {
		if shape := parameter.Tensor.Shape(); len(shape) == 1 {
			parameter.Tensor.CopyFrom(torch.Normal(0.1, shape...).Add(0.5))
		} else {
			parameter.Tensor.CopyFrom(torch.Normal(0.1, shape...))
		}
	}
	for _, parameter := range decoder.Trainable() {
		parameter.Tensor.Detach().CopyFrom(torch.Normal(0.05, parameter.Tensor.Shape()...))
	}
	tokens := make([]int32, 21)
	for index := range tokens {
		tokens[index] = int32(index * 37 % 256)
	}
	var past Past
	decoder.Checkpointing = true
	decoder.Forward(Sequence{Tokens: tokens, Remember: &past})
	logits := decoder.Logits(decoder.Forward(Sequence{Tokens: tokens[:5], Past: &past, PastRows: []int{0, 3, 20}, Rows: []int{1, 4}}))
	torch.CrossEntropy(logits, []int{7, 9}).Backward()
	var gradients []*torch.Tensor
	for _, parameter := range decoder.Trainable() {
		gradients = append(gradients, parameter.Tensor.Grad().Reshape(-1))
	}
	results = map[string]*torch.Tensor{"logits": logits.Detach().On(torch.CPU), "gradients": torch.Cat(0, gradients...).On(torch.CPU)}
	if err := decoder.Freeze(); err != nil {
		return nil, nil, err
	}
	answers, err := Generate(ctx, decoder, [][]int32{tokens, tokens[:6]}, GenerateOptions{MaxTokens: 4})
	for _, one := range answers {
		answer = append(answer, one.Tokens...)
	}
	return results, answer, err
}
