package model

import (
	"cmp"
	"fmt"
	"math"

	"textsql/model/torch"
)

// DecoderConfig is the part of config.json that shapes a Llama, Qwen2 or Qwen3 model.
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

// A rotation holds the rotary embedding's cosines and signed sines, [tokens, 1, head width].
type rotation struct{ cosines, sines *torch.Tensor }

// Forward rotates x [tokens, heads, head width].
func (r rotation) Forward(x *torch.Tensor) *torch.Tensor {
	scaled := x.Mul(r.cosines)
	swapped := torch.Call("roll", x, x.Size(2)/2, 2)
	return torch.Call("addcmul", scaled, swapped, r.sines)
}

type selfAttention struct {
	query, key, value, output *Linear
	// queryNorm and keyNorm are Qwen3's, and otherwise nil.
	queryNorm, keyNorm *RMSNorm
	headWidth          int
}

// Project maps x [tokens, width] to [tokens, heads, head width]. Unless rows is nil, only those get queries.
func (a *selfAttention) Project(x *torch.Tensor, rotary rotation, rows []int) (query, key, value *torch.Tensor) {
	key = rotary.Forward(a.splitHeads(a.key.Forward(x), a.keyNorm))
	value = a.splitHeads(a.value.Forward(x), nil)
	if rows != nil {
		x = x.Rows(rows)
		rotary = rotation{rotary.cosines.Rows(rows), rotary.sines.Rows(rows)}
	}
	query = rotary.Forward(a.splitHeads(a.query.Forward(x), a.queryNorm))
	return query, key, value
}

func (a *selfAttention) splitHeads(x *torch.Tensor, norm *RMSNorm) *torch.Tensor {
	heads := x.Reshape(x.Size(0), x.Size(1)/a.headWidth, a.headWidth)
	if norm == nil {
		return heads
	}
	return norm.Forward(heads)
}

type gatedMLP struct{ gate, up, down *Linear }

// Forward maps [tokens, width] to the same shape.
func (m *gatedMLP) Forward(x *torch.Tensor) *torch.Tensor {
	gate := m.gate.Forward(x).SiLU()
	return m.down.Forward(gate.Mul(m.up.Forward(x)))
}

// An attender mixes a layer's values for its queries. All are [tokens, heads, head width].
// It is where training and generation differ.
type attender func(layer int, query, key, value *torch.Tensor) *torch.Tensor

// A layerPass is what a layer needs besides its input.
type layerPass struct {
	layer    int
	rotation rotation
	rows     []int // whose states are wanted; nil means all
}

type decoderLayer struct {
	attentionNorm *RMSNorm
	attention     *selfAttention
	mlpNorm       *RMSNorm
	mlp           *gatedMLP
}

// Forward maps hidden [tokens, width] to [rows, width].
func (l *decoderLayer) Forward(hidden *torch.Tensor, pass layerPass, attend attender) *torch.Tensor {
	projected := torch.ScopedAll(func() []*torch.Tensor {
		query, key, value := l.attention.Project(l.attentionNorm.Forward(hidden), pass.rotation, pass.rows)
		return []*torch.Tensor{query, key, value}
	})
	query, key, value := projected[0], projected[1], projected[2]
	attended := attend(pass.layer, query, key, value)
	return torch.Scoped(func() *torch.Tensor {
		attended = attended.Reshape(query.Size(0), query.Size(1)*query.Size(2))
		if pass.rows != nil {
			hidden = hidden.Rows(pass.rows)
		}
		hidden = hidden.Add(l.attention.output.Forward(attended))
		return hidden.Add(l.mlp.Forward(l.mlpNorm.Forward(hidden)))
	})
}

func newDecoderLayer(w *Weights, c DecoderConfig, name string) *decoderLayer {
	inputBias := c.AttentionBias || c.Type == "qwen2"
	outputBias := c.AttentionBias && c.Type != "qwen2"
	layer := &decoderLayer{
		attentionNorm: w.RMSNorm(name+"input_layernorm", c.Width, c.Epsilon),
		attention: &selfAttention{
			query:     w.Linear(name+"self_attn.q_proj", c.Width, c.Heads*c.HeadWidth, inputBias),
			key:       w.Linear(name+"self_attn.k_proj", c.Width, c.KeyHeads*c.HeadWidth, inputBias),
			value:     w.Linear(name+"self_attn.v_proj", c.Width, c.KeyHeads*c.HeadWidth, inputBias),
			output:    w.Linear(name+"self_attn.o_proj", c.Heads*c.HeadWidth, c.Width, outputBias),
			headWidth: c.HeadWidth,
		},
		mlpNorm: w.RMSNorm(name+"post_attention_layernorm", c.Width, c.Epsilon),
		mlp: &gatedMLP{
			gate: w.Linear(name+"mlp.gate_proj", c.Width, c.InnerWidth, c.MLPBias),
			up:   w.Linear(name+"mlp.up_proj", c.Width, c.InnerWidth, c.MLPBias),
			down: w.Linear(name+"mlp.down_proj", c.InnerWidth, c.Width, c.MLPBias),
		},
	}
	if c.Type == "qwen3" {
		layer.attention.queryNorm = w.RMSNorm(name+"self_attn.q_norm", c.HeadWidth, c.Epsilon)
		layer.attention.keyNorm = w.RMSNorm(name+"self_attn.k_norm", c.HeadWidth, c.Epsilon)
	}
	return layer
}

// A Decoder is a Llama, Qwen2 or dense Qwen3 language model. They differ in their biases, and in Qwen3's norms of each head.
// It works on tokens packed into one matrix, without padding: see Forward.
type Decoder struct {
	*Weights
	DecoderConfig
	// Checkpointing trades time for memory: the backward pass computes each layer's activations again.
	Checkpointing bool

	embedding   *Embedding
	layers      []*decoderLayer
	norm        *RMSNorm
	output      *Linear
	frequencies []float32 // of the rotary embedding
}

// NewDecoder is the constructor to give to Load or Random.
func NewDecoder(w *Weights) *Decoder {
	c := DecoderConfig{Epsilon: 1e-6, Activation: "silu", RotaryBase: 10000, MaxPositions: 2048}
	w.Config(&c)
	switch {
	case c.Type != "llama" && c.Type != "qwen2" && c.Type != "qwen3":
		torch.Fail("its type is %q, and only llama, qwen2 and qwen3 decoders are supported", c.Type)
	case c.Activation != "silu" || c.SlidingWindow:
		torch.Fail("sliding windows, and activations other than silu, are not supported")
	case min(c.Vocabulary, c.Width, c.InnerWidth, c.Layers, c.Heads) < 1 || c.Heads%cmp.Or(c.KeyHeads, 1) != 0:
		torch.Fail("the sizes in %s are missing or do not fit together", configFile)
	}
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
	if c.Type == "qwen3" {
		c.HeadWidth = cmp.Or(c.HeadWidth, 128)
	}
	c.HeadWidth = cmp.Or(c.HeadWidth, c.Width/c.Heads)

	d := &Decoder{Weights: w, DecoderConfig: c, frequencies: c.rotaryFrequencies()}
	d.embedding = w.Embedding("model.embed_tokens", c.Vocabulary, c.Width)
	for index := range c.Layers {
		d.layers = append(d.layers, newDecoderLayer(w, c, fmt.Sprintf("model.layers.%d.", index)))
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

// rotationAt returns the rotary embedding of each position.
func (d *Decoder) rotationAt(positions []int) rotation {
	tables := torch.ScopedAll(func() []*torch.Tensor {
		angles := torch.FromInts(positions, len(positions), 1, 1).On(d.Device)
		angles = angles.Mul(torch.FromFloats(d.frequencies).On(d.Device))
		angles = torch.Cat(2, angles.Mul(-1), angles)
		return []*torch.Tensor{torch.Call("cos", angles).To(d.DType), torch.Call("sin", angles).To(d.DType)}
	})
	return rotation{cosines: tables[0], sines: tables[1]}
}

// run returns the final, normalised states [rows, width] of the given rows, or of all if rows is nil.
func (d *Decoder) run(tokens []int32, positions, rows []int, attend attender) *torch.Tensor {
	return d.runLayers(tokens, positions, rows, func(hidden *torch.Tensor, pass layerPass) *torch.Tensor {
		return torch.Scoped(func() *torch.Tensor { return d.layers[pass.layer].Forward(hidden, pass, attend) })
	})
}

// runLayers is run for a caller that has its own way through a layer.
func (d *Decoder) runLayers(tokens []int32, positions, rows []int, through func(*torch.Tensor, layerPass) *torch.Tensor) *torch.Tensor {
	hidden := d.embedding.Forward(tokens)
	pass := layerPass{rotation: d.rotationAt(positions)}
	for index := range d.layers {
		pass.layer = index
		if index == len(d.layers)-1 {
			pass.rows = rows // The last layer needs only the keys and values of the others.
		}
		next := through(hidden, pass)
		hidden.Free()
		hidden = next
	}
	return d.norm.Forward(hidden)
}

// Logits maps final states [rows, width] to fp32 scores [rows, vocabulary].
func (d *Decoder) Logits(hidden *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor { return d.output.Forward(hidden).To(torch.Float32) })
}
