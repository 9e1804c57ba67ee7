package retriever

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
)

// The tokens of one pass: few enough for a CPU's cache, and enough to fill a GPU.
const cpuPassTokens, gpuPassTokens = 512, 16384

// An Encoder is a sentence-transformers BERT model on our own runtime.
type Encoder struct {
	bert        *model.BERT
	tokenizer   *tokenizer.Tokenizer
	fingerprint model.Fingerprint
	pooling     model.Pooling
	maxTokens   int
	lowerCase   bool
}

// OpenEncoder loads a Hugging Face id or a folder. It computes in fp32 unless hardware says otherwise.
func OpenEncoder(ctx context.Context, name string, hardware torch.Options) (*Encoder, error) {
	if hardware.DType == "" || hardware.DType == "auto" {
		hardware.DType = "fp32"
	}
	placement, err := hardware.Apply()
	if err != nil {
		return nil, err
	}
	repository, err := hub.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	e := &Encoder{}
	if e.tokenizer, err = tokenizer.Load(ctx, repository); err != nil {
		return nil, err
	}
	settings, err := e.readSettings(ctx, repository)
	if err != nil {
		return nil, fmt.Errorf("cannot load the model %s: %w", name, err)
	}
	if e.bert, err = model.Load(ctx, repository, placement, model.NewBERT); err != nil {
		return nil, err
	}
	e.maxTokens = min(cmp.Or(e.maxTokens, e.bert.MaxPositions), e.bert.MaxPositions)
	if e.fingerprint, err = e.bert.Fingerprint(ctx, repository, settings...); err == nil {
		err = e.bert.Freeze()
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// readSettings follows the files that sentence-transformers adds to a model, and returns their names.
func (e *Encoder) readSettings(ctx context.Context, repository *hub.Repository) (names []string, err error) {
	read := func(name string) gjson.Result {
		content, failure := repository.Read(ctx, name)
		if !errors.Is(failure, hub.ErrNotFound) {
			names, err = append(names, name), cmp.Or(err, failure)
		}
		return gjson.ParseBytes(content)
	}
	settings := read("sentence_bert_config.json")
	e.maxTokens, e.lowerCase = int(settings.Get("max_seq_length").Int()), settings.Get("do_lower_case").Bool()
	modes := []string{"mean"} // as sentence-transformers pools a plain model
	for _, module := range read("modules.json").Array() {
		switch kind := path.Ext(module.Get("type").Str); kind {
		case ".Transformer", ".Normalize":
		case ".Pooling":
			modes = poolingModes(read(path.Join(module.Get("path").Str, "config.json")))
		default:
			return nil, fmt.Errorf("its module %q is not supported", module.Get("type").Str)
		}
	}
	switch mode := strings.Join(modes, " and "); mode {
	case "cls":
		e.pooling = func(states *torch.Tensor) *torch.Tensor { return states.Select(1, 0) }
	case "mean", "mean_sqrt_len": // They differ only in length.
		e.pooling = func(states *torch.Tensor) *torch.Tensor { return states.Mean(1) }
	case "max":
		e.pooling = func(states *torch.Tensor) *torch.Tensor { return torch.Call("amax", states, []int{1}) }
	default:
		err = cmp.Or(err, fmt.Errorf("its pooling, %q, is not supported", mode))
	}
	return names, err
}

// poolingModes reads both "pooling_mode": "cls" and the older "pooling_mode_cls_token": true.
func poolingModes(config gjson.Result) (modes []string) {
	for _, mode := range config.Get("pooling_mode").Array() {
		modes = append(modes, mode.Str)
	}
	for key, value := range config.ForEach {
		if mode, found := strings.CutPrefix(key.Str, "pooling_mode_"); found && value.Bool() {
			modes = append(modes, strings.TrimSuffix(strings.TrimSuffix(mode, "_tokens"), "_token"))
		}
	}
	return modes
}

// Identity is a digest of the model's files and precision.
func (e *Encoder) Identity() string { return e.fingerprint.Identity }

// Close frees the model.
func (e *Encoder) Close() { e.bert.Close() }

// Embed returns a vector for each text, of which it reads as much as the model was trained on.
func (e *Encoder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	room := max(1, e.maxTokens-len(e.tokenizer.Wrap(nil)))
	tokens, order := make([][]int32, len(texts)), make([]int, len(texts))
	for i, text := range texts {
		if e.lowerCase {
			text = strings.ToLower(text)
		}
		ids := e.tokenizer.Encode(strings.TrimSpace(text)).IDs
		tokens[i], order[i] = e.tokenizer.Wrap(ids[:min(len(ids), room)]), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(tokens[b]) - len(tokens[a]) })
	limit := gpuPassTokens
	if e.bert.Device == torch.CPU {
		limit = cpuPassTokens
	}
	vectors := make([][]float32, len(texts))
	for len(order) > 0 {
		var pass [][]int32
		for size := 0; len(pass) < len(order) && size < limit; size += len(pass[len(pass)-1]) {
			pass = append(pass, tokens[order[len(pass)]])
		}
		var values []float32
		err := torch.Run(func() error {
			torch.NoGrad(func() { values = e.bert.Forward(pass, e.pooling).Floats() })
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		for vector := range slices.Chunk(values, e.bert.Width) {
			vectors[order[0]], order = vector, order[1:]
		}
	}
	return vectors, nil
}
