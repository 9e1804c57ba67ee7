package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"textsql/model/torch"
)

// T5Config is the part of config.json that T5 reads.
type T5Config struct {
	Kind          string  `json:"model_type"`
	Vocabulary    int     `json:"vocab_size"`
	Width         int     `json:"d_model"`
	HeadWidth     int     `json:"d_kv"`
	InnerWidth    int     `json:"d_ff"`
	Heads         int     `json:"num_heads"`
	EncoderLayers int     `json:"num_layers"`
	DecoderLayers int     `json:"num_decoder_layers"`
	Buckets       int     `json:"relative_attention_num_buckets"`
	MaxDistance   int     `json:"relative_attention_max_distance"`
	Epsilon       float64 `json:"layer_norm_epsilon"`
	DropoutRate   float64 `json:"dropout_rate"`
	FeedForward   string  `json:"feed_forward_proj"`
	Tied          bool    `json:"tie_word_embeddings"`
	StartToken    int32   `json:"decoder_start_token_id"`
	// Scaled shrinks the final states, as the first T5 does and Flan-T5 does not.
	Scaled bool `json:"scale_decoder_outputs"`
}

// T5 is the encoder-decoder of Raffel et al. (2020), in its first form and in that of Flan-T5.
//
// A batch is packed: its tokens lie end to end as [tokens, width], and are
// padded only inside attention, so no matrix product is spent on padding.
type T5 struct {
	*Weights
	T5Config
	embedding, head  *Embedding
	encoder, decoder t5Stack
}

type t5Stack struct {
	blocks    []t5Block
	positions *Embedding // [buckets, heads], shared by all blocks
	norm      *RMSNorm
	causal    bool
}

type t5Block struct {
	self, cross *t5Attention // The encoder has no cross.
	norm        *RMSNorm
	gate        *Linear // The first T5 has none.
	up, down    *Linear
}

type t5Attention struct {
	norm                      *RMSNorm
	query, key, value, output *Linear
}

// NewT5 builds the model from its weights, for Load and Random.
func NewT5(w *Weights) *T5 {
	m := &T5{Weights: w, T5Config: T5Config{Buckets: 32, MaxDistance: 128, Epsilon: 1e-6, DropoutRate: 0.1, FeedForward: "relu", Tied: true}}
	w.Config(&m.T5Config)
	if m.Kind != "t5" {
		torch.Fail("its model_type is %q, and the schema-less method needs a T5 such as google/flan-t5-base", m.Kind)
	}
	if m.FeedForward != "relu" && m.FeedForward != "gated-gelu" {
		torch.Fail("the feed_forward_proj %q is not supported", m.FeedForward)
	}
	m.embedding = w.Embedding("shared", m.Vocabulary, m.Width)
	// Transformers 5 calls every T5 tied, even one whose own output layer it saves.
	if w.Setting("scale_decoder_outputs").Exists() {
		m.Tied = m.Tied && !w.Has("lm_head.weight")
	} else {
		m.Scaled = m.Tied
	}
	m.encoder = m.newStack("encoder", m.EncoderLayers)
	m.decoder = m.newStack("decoder", cmp.Or(m.DecoderLayers, m.EncoderLayers))
	m.head = m.embedding
	if !m.Tied {
		m.head = w.Embedding("lm_head", m.Vocabulary, m.Width)
	}
	return m
}

func (m *T5) newStack(name string, layers int) t5Stack {
	stack := t5Stack{
		positions: m.Embedding(name+".block.0.layer.0.SelfAttention.relative_attention_bias", m.Buckets, m.Heads),
		norm:      m.RMSNorm(name+".final_layer_norm", m.Width, m.Epsilon),
		causal:    name == "decoder",
	}
	for layer := range layers {
		part := func(number int) string { return fmt.Sprintf("%s.block.%d.layer.%d.", name, layer, number) }
		block, last := t5Block{self: m.newAttention(part(0), "SelfAttention")}, part(1)
		if stack.causal {
			block.cross, last = m.newAttention(part(1), "EncDecAttention"), part(2)
		}
		block.norm = m.RMSNorm(last+"layer_norm", m.Width, m.Epsilon)
		up := "wi"
		if m.FeedForward != "relu" {
			block.gate, up = m.Linear(last+"DenseReluDense.wi_0", m.Width, m.InnerWidth, false), "wi_1"
		}
		block.up = m.Linear(last+"DenseReluDense."+up, m.Width, m.InnerWidth, false)
		block.down = m.Linear(last+"DenseReluDense.wo", m.InnerWidth, m.Width, false)
		stack.blocks = append(stack.blocks, block)
	}
	return stack
}

func (m *T5) newAttention(prefix, name string) *t5Attention {
	inner := m.Heads * m.HeadWidth
	return &t5Attention{
		norm:   m.RMSNorm(prefix+"layer_norm", m.Width, m.Epsilon),
		query:  m.Linear(prefix+name+".q", m.Width, inner, false),
		key:    m.Linear(prefix+name+".k", m.Width, inner, false),
		value:  m.Linear(prefix+name+".v", m.Width, inner, false),
		output: m.Linear(prefix+name+".o", inner, m.Width, false),
	}
}

// FixVocabulary takes the embedding and the output layer out of training, after TrainAll.
// They are two fifths of flan-t5-small, and a few hundred examples touch few of their rows.
func (m *T5) FixVocabulary() error {
	return torch.Run(func() error {
		m.embedding.Weight.replace(m.embedding.Weight.Tensor.Detach())
		m.head.Weight.replace(m.head.Weight.Tensor.Detach())
		return nil
	})
}

// A packing moves a batch between its packed and its padded form.
type packing struct {
	rows, length     int
	padded, unpadded *torch.Tensor // Indices for IndexSelect.
	visible          []bool        // [rows, length]
}

func (m *T5) newPacking(sequences [][]int32) packing {
	p := packing{rows: len(sequences)}
	for _, sequence := range sequences {
		p.length = max(p.length, len(sequence))
	}
	padded, unpadded := make([]int, p.rows*p.length), []int{}
	p.visible = make([]bool, len(padded))
	for row, sequence := range sequences {
		if len(sequence) == 0 {
			torch.Fail("a sequence has no token")
		}
		for position := range sequence {
			cell := row*p.length + position
			padded[cell] = len(unpadded)
			p.visible[cell] = true
			unpadded = append(unpadded, cell)
		}
	}
	p.padded, p.unpadded = torch.FromInts(padded).On(m.Device), torch.FromInts(unpadded).On(m.Device)
	return p
}

// pad maps [tokens, heads·width] to [rows, heads, length, width].
func (p packing) pad(x *torch.Tensor, heads int) *torch.Tensor {
	return x.IndexSelect(0, p.padded).Reshape(p.rows, p.length, heads, -1).Transpose(1, 2)
}

func (p packing) unpad(x *torch.Tensor) *torch.Tensor {
	return x.Transpose(1, 2).Reshape(p.rows*p.length, -1).IndexSelect(0, p.unpadded)
}

// bucket groups the distances from a query to a key: near ones singly, far ones on a logarithmic scale.
func (m *T5) bucket(distance int, causal bool) int32 {
	buckets, first := m.Buckets, 0
	if !causal {
		buckets /= 2
		if distance > 0 {
			first = buckets
		}
	}
	distance = max(distance, -distance)
	if exact := buckets / 2; distance >= exact {
		// In float32, as transformers computes it, so that the borders fall alike.
		scaled := float32(math.Log(float64(float32(distance)/float32(exact)))) / float32(math.Log(float64(m.MaxDistance)/float64(exact)))
		distance = min(buckets-1, exact+int(scaled*float32(buckets-exact)))
	}
	return int32(first + distance)
}

// positionBias returns [1, heads, queries, keys] for the last queries of keys positions, with a decoder's future hidden.
func (m *T5) positionBias(stack t5Stack, queries, keys int) *torch.Tensor {
	buckets, visible := make([]int32, queries*keys), make([]bool, queries*keys)
	for cell := range buckets {
		distance := cell%keys - (keys - queries + cell/keys)
		buckets[cell], visible[cell] = m.bucket(distance, stack.causal), distance <= 0 || !stack.causal
	}
	return torch.Scoped(func() *torch.Tensor {
		bias := stack.positions.Forward(buckets).T().Reshape(1, m.Heads, queries, keys)
		return bias.Add(m.AdditiveMask(visible, queries, keys)).Contiguous()
	})
}

// attention takes no square root of the width: T5 folds that into its weights.
func (m *T5) attention(mask *torch.Tensor) Attention {
	attention := Attention{Mask: mask, Scale: 1}
	if m.Training {
		attention.Dropout = m.DropoutRate
	}
	return attention
}

// A t5Attend returns what the normalised states x find in one attention layer, before its output projection.
type t5Attend func(layer int, a *t5Attention, x *torch.Tensor) *torch.Tensor

// run maps tokens to states [tokens, width].
func (m *T5) run(stack t5Stack, tokens []int32, self, cross t5Attend) *torch.Tensor {
	drop := func(x *torch.Tensor) *torch.Tensor { return m.Dropout(x, m.DropoutRate) }
	return torch.Scoped(func() *torch.Tensor {
		x := drop(m.embedding.Forward(tokens))
		for layer, block := range stack.blocks {
			input := x
			x = torch.Scoped(func() *torch.Tensor {
				y := input.Add(drop(block.self.output.Forward(self(layer, block.self, block.self.norm.Forward(input)))))
				if block.cross != nil {
					y = y.Add(drop(block.cross.output.Forward(cross(layer, block.cross, block.cross.norm.Forward(y)))))
				}
				normalised := block.norm.Forward(y)
				inner := block.up.Forward(normalised)
				if block.gate == nil {
					inner = inner.ReLU()
				} else {
					inner = inner.Mul(block.gate.Forward(normalised).GELUTanh())
				}
				return y.Add(drop(block.down.Forward(drop(inner))))
			})
			input.Free()
		}
		return drop(stack.norm.Forward(x))
	})
}

// attendPacked lets packed queries look at a packed source, or at themselves if that is nil.
func (m *T5) attendPacked(mask, source *torch.Tensor, queries, keys packing) t5Attend {
	return func(_ int, a *t5Attention, x *torch.Tensor) *torch.Tensor {
		source := cmp.Or(source, x)
		return queries.unpad(m.attention(mask).Attend(
			queries.pad(a.query.Forward(x), m.Heads), keys.pad(a.key.Forward(source), m.Heads), keys.pad(a.value.Forward(source), m.Heads)))
	}
}

// encode returns the packed states of the inputs, and the mask [rows, 1, 1, length] of their padding.
func (m *T5) encode(inputs [][]int32, p packing) (states, padding *torch.Tensor) {
	padding = m.AdditiveMask(p.visible, p.rows, 1, 1, p.length)
	mask := m.positionBias(m.encoder, p.length, p.length).Add(padding)
	return m.run(m.encoder, slices.Concat(inputs...), m.attendPacked(mask, nil, p, p), nil), padding
}

// outputLayer returns the rows [tokens, width] that score the given tokens, or every token for nil.
func (m *T5) outputLayer(vocabulary []int32) *torch.Tensor {
	if vocabulary == nil {
		return m.head.Weight.Tensor.To(m.DType)
	}
	return m.head.Forward(vocabulary)
}

func (m *T5) score(states, outputLayer *torch.Tensor) *torch.Tensor {
	if m.Scaled {
		states = states.Mul(1 / math.Sqrt(float64(m.Width)))
	}
	return product(states, outputLayer, nil)
}

// Logits returns the scores [target tokens, vocabulary] of each target token,
// given the input and the target before it. A nil vocabulary is the whole one.
func (m *T5) Logits(inputs, targets [][]int32, vocabulary []int32) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		source, target := m.newPacking(inputs), m.newPacking(targets)
		encoded, padding := m.encode(inputs, source)
		var shifted []int32
		for _, tokens := range targets {
			shifted = append(append(shifted, m.StartToken), tokens[:len(tokens)-1]...)
		}
		// Padding comes last, so the causal mask hides it too.
		self := m.attendPacked(m.positionBias(m.decoder, target.length, target.length), nil, target, target)
		return m.score(m.run(m.decoder, shifted, self, m.attendPacked(padding, encoded, target, source)), m.outputLayer(vocabulary))
	})
}

// Loss returns the summed cross-entropy of the targets. With a vocabulary, the softmax
// covers only its tokens and the targets', which saves most of the output layer's work.
func (m *T5) Loss(inputs, targets [][]int32, vocabulary []int32) *torch.Tensor {
	labels := slices.Concat(targets...)
	if vocabulary != nil {
		vocabulary = tokenSet(vocabulary, labels)
		labels = positionsIn(vocabulary, labels)
	}
	return torch.Scoped(func() *torch.Tensor {
		return torch.CrossEntropy(m.Logits(inputs, targets, vocabulary), Indices(labels))
	})
}

// tokenSet returns the distinct tokens of the lists, in order.
func tokenSet(lists ...[]int32) []int32 {
	tokens := slices.Concat(lists...)
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

func positionsIn(set, tokens []int32) []int32 {
	positions := make([]int32, len(tokens))
	for i, token := range tokens {
		position, _ := slices.BinarySearch(set, token)
		positions[i] = int32(position)
	}
	return positions
}
