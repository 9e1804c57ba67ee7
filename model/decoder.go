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
	headWidth                 int
}

// Project maps x [tokens, width] to [tokens, heads, head width]. Unless rows is nil, only those get queries.
func (a *selfAttention) Project(x *torch.Tensor, rotary rotation, rows []int) (query, key, value *torch.Tensor) {
	key = rotary.Forward(a.splitHeads(a.key.Forward(x)))
	value = a.splitHeads(a.value.Forward(x))
	if rows != nil {
		x = x.Rows(rows)
		rotary = rotation{rotary.cosines.Rows(rows), rotary.sines.Rows(rows)}
	}
	query = rotary.Forward(a.splitHeads(a.query.Forward(x)))
	return query, key, value
}

func (a *selfAttention) splitHeads(x *torch.Tensor) *torch.Tensor {
	return x.Reshape(x.Size(0), x.Size(1)/a.headWidth, a.headWidth)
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
	layer         int
	rotation      rotation
	rows          []int // whose states are wanted; nil means all
	attend        attender
	checkpointing bool
}

// segment runs the part of a layer before or after attention. Checkpointing leaves
// attention out: it keeps little, and a later pass may need its keys and values.
func (p layerPass) segment(work func([]*torch.Tensor) []*torch.Tensor, inputs ...*torch.Tensor) []*torch.Tensor {
	if p.checkpointing {
		return torch.Recompute(inputs, work)
	}
	return torch.ScopedAll(func() []*torch.Tensor { return work(inputs) })
}

type decoderLayer struct {
	attentionNorm *RMSNorm
	attention     *selfAttention
	mlpNorm       *RMSNorm
	mlp           *gatedMLP
}

// Forward maps hidden [tokens, width] to [rows, width].
func (l *decoderLayer) Forward(hidden *torch.Tensor, pass layerPass) *torch.Tensor {
	beforeAttention := func(inputs []*torch.Tensor) []*torch.Tensor {
		x := l.attentionNorm.Forward(inputs[0])
		query, key, value := l.attention.Project(x, rotation{inputs[1], inputs[2]}, pass.rows)
		return []*torch.Tensor{query, key, value}
	}
	projected := pass.segment(beforeAttention, hidden, pass.rotation.cosines, pass.rotation.sines)
	query, key, value := projected[0], projected[1], projected[2]
	attended := pass.attend(pass.layer, query, key, value)
	attended = attended.Reshape(query.Size(0), query.Size(1)*query.Size(2))
	if pass.rows != nil {
		hidden = hidden.Rows(pass.rows)
	}
	return pass.segment(l.afterAttention, hidden, attended)[0]
}

func (l *decoderLayer) afterAttention(inputs []*torch.Tensor) []*torch.Tensor {
	hidden, attended := inputs[0], inputs[1]
	hidden = hidden.Add(l.attention.output.Forward(attended))
	hidden = hidden.Add(l.mlp.Forward(l.mlpNorm.Forward(hidden)))
	return []*torch.Tensor{hidden}
}

func newDecoderLayer(w *Weights, c DecoderConfig, name string) *decoderLayer {
	inputBias := c.AttentionBias || c.Type == "qwen2"
	outputBias := c.AttentionBias && c.Type == "llama"
	return &decoderLayer{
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
}

// A Decoder is a Llama or a Qwen2 language model; they differ only in their biases.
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
	case c.Type != "llama" && c.Type != "qwen2":
		torch.Fail("its type is %q, and only llama and qwen2 decoders are supported", c.Type)
	case c.Activation != "silu" || c.SlidingWindow:
		torch.Fail("sliding windows, and activations other than silu, are not supported")
	case min(c.Vocabulary, c.Width, c.InnerWidth, c.Layers, c.Heads) < 1 || c.Heads%cmp.Or(c.KeyHeads, 1) != 0:
		torch.Fail("the sizes in %s are missing or do not fit together", configFile)
	}
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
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
	hidden := d.embedding.Forward(tokens)
	pass := layerPass{rotation: d.rotationAt(positions), attend: attend, checkpointing: d.Checkpointing}
	for index, layer := range d.layers {
		pass.layer = index
		if index == len(d.layers)-1 {
			pass.rows = rows // The last layer needs only the keys and values of the others.
		}
		next := torch.Scoped(func() *torch.Tensor { return layer.Forward(hidden, pass) })
		hidden.Free()
		hidden = next
	}
	return d.norm.Forward(hidden)
}

// Logits maps final states [rows, width] to fp32 scores [rows, vocabulary].
func (d *Decoder) Logits(hidden *torch.Tensor) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor { return d.output.Forward(hidden).To(torch.Float32) })
}
