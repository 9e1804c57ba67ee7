package model

import (
	"fmt"

	"textsql/model/torch"
)

// BERTConfig is the part of config.json that shapes a BERT encoder.
type BERTConfig struct {
	Type         string  `json:"model_type"`
	Vocabulary   int     `json:"vocab_size"`
	Width        int     `json:"hidden_size"`
	InnerWidth   int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	MaxPositions int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	Positions    string  `json:"position_embedding_type"`
}

// A BERT is an encoder, for inference. It packs texts into one matrix, without padding.
type BERT struct {
	*Weights
	BERTConfig

	words, positions, segments *Embedding
	norm                       *LayerNorm
	layers                     []bertLayer
}

type bertLayer struct {
	query, key, value, output *Linear
	up, down                  *Linear
	attentionNorm, mlpNorm    *LayerNorm
}

// NewBERT is the constructor to give to Load or Random.
func NewBERT(w *Weights) *BERT {
	c := BERTConfig{Segments: 2, Epsilon: 1e-12, Activation: "gelu", Positions: "absolute", MaxPositions: 512}
	w.Config(&c)
	switch {
	case c.Type != "bert":
		torch.Fail("its type is %q, and only bert encoders are supported", c.Type)
	case c.Activation != "gelu" || c.Positions != "absolute":
		torch.Fail("relative positions, and activations other than gelu, are not supported")
	case min(c.Vocabulary, c.Width, c.InnerWidth, c.Layers, c.Heads, c.Segments) < 1 || c.Width%c.Heads != 0:
		torch.Fail("the sizes in %s are missing or do not fit together", configFile)
	}
	root := ""
	if w.Has("bert.embeddings.word_embeddings.weight") { // It was saved with a head.
		root = "bert."
	}
	b := &BERT{
		Weights: w, BERTConfig: c,
		words:     w.Embedding(root+"embeddings.word_embeddings", c.Vocabulary, c.Width),
		positions: w.Embedding(root+"embeddings.position_embeddings", c.MaxPositions, c.Width),
		segments:  w.Embedding(root+"embeddings.token_type_embeddings", c.Segments, c.Width),
		norm:      w.LayerNorm(root+"embeddings.LayerNorm", c.Width, c.Epsilon),
	}
	for index := range c.Layers {
		name := fmt.Sprintf("%sencoder.layer.%d.", root, index)
		b.layers = append(b.layers, bertLayer{
			query:         w.Linear(name+"attention.self.query", c.Width, c.Width, true),
			key:           w.Linear(name+"attention.self.key", c.Width, c.Width, true),
			value:         w.Linear(name+"attention.self.value", c.Width, c.Width, true),
			output:        w.Linear(name+"attention.output.dense", c.Width, c.Width, true),
			attentionNorm: w.LayerNorm(name+"attention.output.LayerNorm", c.Width, c.Epsilon),
			up:            w.Linear(name+"intermediate.dense", c.Width, c.InnerWidth, true),
			down:          w.Linear(name+"output.dense", c.InnerWidth, c.Width, true),
			mlpNorm:       w.LayerNorm(name+"output.LayerNorm", c.Width, c.Epsilon),
		})
	}
	return b
}

// A Pooling makes one vector [texts, width] of the states [texts, tokens, width].
type Pooling func(states *torch.Tensor) *torch.Tensor

// A run is neighbouring texts of one length, which can attend as a batch without a mask.
type run struct{ first, texts, length int }

func (r run) of(packed *torch.Tensor, shape ...int) *torch.Tensor {
	return packed.Narrow(0, r.first, r.texts*r.length).Reshape(append([]int{r.texts, r.length}, shape...)...)
}

// Forward returns [texts, width]. It is fastest when the texts are sorted by length.
func (b *BERT) Forward(texts [][]int32, pool Pooling) *torch.Tensor {
	var tokens, positions []int32
	var runs []run
	for _, text := range texts {
		if len(runs) == 0 || runs[len(runs)-1].length != len(text) {
			runs = append(runs, run{first: len(tokens), length: len(text)})
		}
		runs[len(runs)-1].texts++
		for position, token := range text {
			tokens = append(tokens, token)
			positions = append(positions, int32(position))
		}
	}
	return torch.Scoped(func() *torch.Tensor {
		hidden := b.norm.Forward(b.words.Forward(tokens).Add(b.segments.Forward([]int32{0})).Add(b.positions.Forward(positions)))
		for _, layer := range b.layers {
			previous := hidden
			hidden = torch.Scoped(func() *torch.Tensor {
				x := layer.attentionNorm.Forward(layer.output.Forward(b.attend(layer, hidden, runs)).Add(hidden))
				return layer.mlpNorm.Forward(layer.down.Forward(layer.up.Forward(x).GELU()).Add(x))
			})
			previous.Free()
		}
		pooled := make([]*torch.Tensor, len(runs))
		for i, run := range runs {
			pooled[i] = pool(run.of(hidden, b.Width).To(torch.Float32))
		}
		return torch.Cat(0, pooled...)
	})
}

// attend maps [tokens, width] to [tokens, width].
func (b *BERT) attend(layer bertLayer, x *torch.Tensor, runs []run) *torch.Tensor {
	return torch.Scoped(func() *torch.Tensor {
		query, key, value := layer.query.Forward(x), layer.key.Forward(x), layer.value.Forward(x)
		attended := make([]*torch.Tensor, len(runs))
		for i, run := range runs {
			heads := func(x *torch.Tensor) *torch.Tensor { return run.of(x, b.Heads, b.Width/b.Heads).Transpose(1, 2) }
			attended[i] = Attention{}.Attend(heads(query), heads(key), heads(value)).Transpose(1, 2).Reshape(-1, b.Width)
		}
		return torch.Cat(0, attended...)
	})
}
