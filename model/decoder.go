package model

import (
	"cmp"
	"fmt"
	"math"

	"textsql/model/torch"
)

// DecoderConfig is the part of config.json that shapes a Llama or a Qwen2 model.
type DecoderConfig struct {
	Type          string      `json:"model_type"`
	Vocabulary    int         `json:"vocab_size"`
	Width         int         `json:"hidden_size"`
	InnerWidth    int         `json:"intermediate_size"`
	Layers        int         `json:"num_hidden_layers"`
	Heads         int         `json:"num_attention_heads"`
	KeyHeads      int         `json:"num_key_value_heads"`
	HeadWidth     int         `json:"head_dim"`
	MaxPositions  int         `json:"max_position_embeddings"`
	Epsilon       float64     `json:"rms_norm_eps"`
	Activation    string      `json:"hidden_act"`
	AttentionBias bool        `json:"attention_bias"`
	MLPBias       bool        `json:"mlp_bias"`
	Tied          bool        `json:"tie_word_embeddings"`
	SlidingWindow bool        `json:"use_sliding_window"`
	RotaryBase    float64     `json:"rope_theta"`
	RotaryScaling *ropeConfig `json:"rope_scaling"`
	Rotary        *ropeConfig `json:"rope_parameters"` // replaces the two above from transformers 5 on
}

type ropeConfig struct {
	Type            string  `json:"rope_type"`
	OldType         string  `json:"type"`
	Base            float64 `json:"rope_theta"`
	Factor          float64 `json:"factor"`
	LowFactor       float64 `json:"low_freq_factor"`
	HighFactor      float64 `json:"high_freq_factor"`
	OriginalContext float64 `json:"original_max_position_embeddings"`
}

// A Decoder is a Llama or a Qwen2 language model; they differ only in their biases.
// It works on tokens packed into one matrix, without padding: see Forward.
type Decoder struct {
	*Weights
	DecoderConfig
	// Checkpointing trades time for memory: the backward pass computes each layer's activations again.
	Checkpointing bool

	embedding   *Embedding
	layers      []decoderLayer
	norm        *RMSNorm
	output      *Linear
	frequencies []float32 // of the rotary embedding
}

type decoderLayer struct {
	attentionNorm, mlpNorm    *RMSNorm
	query, key, value, output *Linear
	gate, up, down            *Linear
}

// NewDecoder is the constructor to give to Load or Random.
func NewDecoder(w *Weights) *Decoder {
	c := DecoderConfig{Epsilon: 1e-6, Activation: "silu", RotaryBase: 10000, MaxPositions: 2048}
	w.Config(&c)
	switch {
	case c.Type != "llama" && c.Type != "qwen2":
		torch.Fail("its type is %q, and only llama and qwen2 decoders are supported", c.Type)
	case c.Activation != "silu" || c.SlidingWindow:
		torch.Fail("sliding windows, and activations other than silu, are not supported")
	case min(c.Vocabulary, c.Width, c.InnerWidth, c.Layers, c.Heads) < 1 || c.Heads%cmp.Or(c.KeyHeads, 1) != 0:
		torch.Fail("the sizes in %s are missing or do not fit together", configFile)
	}
	c.KeyHeads, c.HeadWidth = cmp.Or(c.KeyHeads, c.Heads), cmp.Or(c.HeadWidth, c.Width/c.Heads)

	d := &Decoder{Weights: w, DecoderConfig: c, frequencies: c.rotaryFrequencies()}
	d.embedding = w.Embedding("model.embed_tokens", c.Vocabulary, c.Width)
	inputBias := c.AttentionBias || c.Type == "qwen2"
	for index := range c.Layers {
		name := fmt.Sprintf("model.layers.%d.", index)
		d.layers = append(d.layers, decoderLayer{
			attentionNorm: w.RMSNorm(name+"input_layernorm", c.Width, c.Epsilon),
			query:         w.Linear(name+"self_attn.q_proj", c.Width, c.Heads*c.HeadWidth, inputBias),
			key:           w.Linear(name+"self_attn.k_proj", c.Width, c.KeyHeads*c.HeadWidth, inputBias),
			value:         w.Linear(name+"self_attn.v_proj", c.Width, c.KeyHeads*c.HeadWidth, inputBias),
			output:        w.Linear(name+"self_attn.o_proj", c.Heads*c.HeadWidth, c.Width, c.AttentionBias && c.Type == "llama"),
			mlpNorm:       w.RMSNorm(name+"post_attention_layernorm", c.Width, c.Epsilon),
			gate:          w.Linear(name+"mlp.gate_proj", c.Width, c.InnerWidth, c.MLPBias),
			up:            w.Linear(name+"mlp.up_proj", c.Width, c.InnerWidth, c.MLPBias),
			down:          w.Linear(name+"mlp.down_proj", c.InnerWidth, c.Width, c.MLPBias),
		})
	}
	d.norm = w.RMSNorm("model.norm", c.Width, c.Epsilon)
	if c.Tied {
		d.output = w.TiedLinear(d.embedding)
	} else {
		d.output = w.Linear("lm_head", c.Width, c.Vocabulary, false)
	}
	return d
}

func (c DecoderConfig) rotaryFrequencies() []float32 {
	rope := cmp.Or(c.Rotary, c.RotaryScaling, &ropeConfig{})
	frequencies := make([]float32, c.HeadWidth/2)
	for index := range frequencies {
		frequency := math.Pow(cmp.Or(rope.Base, c.RotaryBase), -float64(2*index)/float64(c.HeadWidth))
		switch kind := cmp.Or(rope.Type, rope.OldType, "default"); kind {
		case "default":
		case "linear":
			frequency /= rope.Factor
		case "llama3":
			// Long waves are stretched, short ones are not, and those between are blended.
			waves := rope.OriginalContext * frequency / (2 * math.Pi)
			unchanged := min(1, max(0, (waves-rope.LowFactor)/(rope.HighFactor-rope.LowFactor)))
			frequency *= unchanged + (1-unchanged)/rope.Factor
		default:
			torch.Fail("the rotary scaling %q is not supported", kind)
		}
		frequencies[index] = float32(frequency)
	}
	return frequencies
}

// rotation returns the rotary embedding's cosines and signed sines, [tokens, 1, head width].
func (d *Decoder) rotation(positions []int) (cosines, sines *torch.Tensor) {
	tables := torch.ScopedAll(func() []*torch.Tensor {
		angles := torch.FromInts(positions, len(positions), 1, 1).On(d.Device).Mul(torch.FromFloats(d.frequencies).On(d.Device))
		angles = torch.Cat(2, angles.Mul(-1), angles)
		return []*torch.Tensor{torch.Call("cos", angles).To(d.DType), torch.Call("sin", angles).To(d.DType)}
	})
	return tables[0], tables[1]
}

// heads projects x [tokens, width] to [tokens, heads, head width], and rotates it if given the tables.
func (d *Decoder) heads(projection *Linear, x, cosines, sines *torch.Tensor) *torch.Tensor {
	x = projection.Forward(x)
	x = x.Reshape(x.Size(0), x.Size(1)/d.HeadWidth, d.HeadWidth)
	if cosines == nil {
		return x
	}
	return torch.Call("addcmul", x.Mul(cosines), torch.Call("roll", x, d.HeadWidth/2, 2), sines)
}

// An attender mixes a layer's values for its queries. All are [tokens, heads, head width].
// It is where training and generation differ.
type attender func(layer int, query, key, value *torch.Tensor) *torch.Tensor

// run returns the final, normalised states [rows, width] of the given rows, or
// of all if rows is nil. The last layer needs only the keys and values of the others.
func (d *Decoder) run(tokens []int32, positions, rows []int, attend attender) *torch.Tensor {
	hidden := d.embedding.Forward(tokens)
	cosines, sines := d.rotation(positions)
	for index, layer := range d.layers {
		var chosen []int
		if index == len(d.layers)-1 {
			chosen = rows
		}
		previous := hidden
		hidden = torch.Scoped(func() *torch.Tensor {
			projected := d.segment(func(in []*torch.Tensor) []*torch.Tensor {
				x, cosines, sines := layer.attentionNorm.Forward(in[0]), in[1], in[2]
				key, value := d.heads(layer.key, x, cosines, sines), d.heads(layer.value, x, nil, nil)
				if chosen != nil {
					x, cosines, sines = x.Rows(chosen), cosines.Rows(chosen), sines.Rows(chosen)
				}
				return []*torch.Tensor{d.heads(layer.query, x, cosines, sines), key, value}
			}, hidden, cosines, sines)
			attended := attend(index, projected[0], projected[1], projected[2])
			if chosen != nil {
				hidden = hidden.Rows(chosen)
			}
			return d.segment(func(in []*torch.Tensor) []*torch.Tensor {
				residual := in[0].Add(layer.output.Forward(in[1]))
				x := layer.mlpNorm.Forward(residual)
				return []*torch.Tensor{residual.Add(layer.down.Forward(layer.gate.Forward(x).SiLU().Mul(layer.up.Forward(x))))}
			}, hidden, attended.Reshape(hidden.Size(0), d.Heads*d.HeadWidth))[0]
		})
		previous.Free()
	}
	return d.norm.Forward(hidden)
}

// segment runs the part of a layer before or after attention. Checkpointing leaves
// attention out: it keeps little, and a later pass may need its keys and values.
func (d *Decoder) segment(work func([]*torch.Tensor) []*torch.Tensor, inputs ...*torch.Tensor) []*torch.Tensor {
	if d.Checkpointing {
		return torch.Recompute(inputs, work)
	}
	return torch.ScopedAll(func() []*torch.Tensor { return work(inputs) })
}

// Logits maps final states [rows, width] to fp32 scores [rows, vocabulary].
func (d *Decoder) Logits(hidden *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor { return d.output.Forward(hidden).To(torch.Float32) })
}
