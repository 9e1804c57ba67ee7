package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"textsql/internal/atomicfile"
	"textsql/model/hub"
	"textsql/model/torch"
)

// The files and tensor names of a PEFT adapter.
const (
	adapterConfigFile  = "adapter_config.json"
	adapterWeightsFile = "adapter_model.safetensors"
	adapterPrefix      = "base_model.model."
	downSuffix         = ".lora_A.weight"
	upSuffix           = ".lora_B.weight"
)

// LoRA describes low-rank adapters (Hu et al. 2021).
type LoRA struct {
	Rank    int     `json:"r"`
	Alpha   float64 `json:"lora_alpha"`
	Dropout float64 `json:"lora_dropout"`
}

type adapterConfig struct {
	LoRA
	Kind           string         `json:"peft_type"`
	Task           string         `json:"task_type"`
	BaseModel      string         `json:"base_model_name_or_path"`
	Targets        any            `json:"target_modules"` // a list, or in others' files a pattern
	RankStabilized bool           `json:"use_rslora"`
	AlphaPattern   map[string]any `json:"alpha_pattern,omitempty"`
	RankPattern    map[string]any `json:"rank_pattern,omitempty"`
}

// An adapter adds scale · dropout(x)·downᵀ·upᵀ to a Linear's output.
type adapter struct {
	down, up       Parameter // [rank, inputs] and [outputs, rank]
	scale, dropout float64
}

func (a *adapter) addTo(y, x *torch.Tensor, training bool) *torch.Tensor {
	scale := a.scale
	if training && a.dropout > 0 {
		dropped, factor := drop(x, a.dropout)
		x, scale = dropped.Reshape(x.Shape()...), scale*factor
	}
	// In place: no gradient needs y, and a sum apart would cost two more passes over it.
	return torch.Call("addmm_", y, product(x, a.down.as(x), nil), a.up.as(x).T(), 1, scale)
}

func (l *Linear) attachAdapter(down, up *torch.Tensor, config adapterConfig) {
	scale := config.Alpha / float64(config.Rank)
	if config.RankStabilized {
		scale = config.Alpha / math.Sqrt(float64(config.Rank))
	}
	trainable := func(suffix string, value *torch.Tensor) Parameter {
		return Parameter{adapterPrefix + l.name + suffix, value.On(l.weights.Device).To(torch.Float32).Detach().RequireGrad().Keep()}
	}
	l.adapter = &adapter{trainable(downSuffix, down), trainable(upSuffix, up), scale, config.Dropout}
}

func (l *Linear) detachAdapter() {
	if l.adapter != nil {
		l.adapter.down.Tensor.Free()
		l.adapter.up.Tensor.Free()
		l.adapter = nil
	}
}

// mergedWeight sums in fp32, so that a bf16 weight is rounded once.
func (l *Linear) mergedWeight() *torch.Tensor {
	weight, a := l.Weight.Tensor.Detach(), l.adapter
	return torch.Call("addmm", weight.To(torch.Float32), a.up.Tensor.Detach(), a.down.Tensor.Detach(), 1, a.scale).To(weight.DType())
}

func (w *Weights) mergeAdapters() {
	for _, linear := range w.linears {
		if linear.adapter != nil {
			torch.Scope(func() { linear.Weight.Tensor.Detach().CopyFrom(linear.mergedWeight()) })
			linear.detachAdapter()
		}
	}
}

func (w *Weights) adapterParameters() []Parameter {
	var parameters []Parameter
	for _, linear := range w.linears {
		if linear.adapter != nil {
			parameters = append(parameters, linear.adapter.down, linear.adapter.up)
		}
	}
	return parameters
}

// AddLoRA gives every linear layer but the vocabulary's a trainable adapter that
// starts at zero, initialised as in PEFT. Torch.Seed fixes its values.
func (w *Weights) AddLoRA(lora LoRA) error {
	if lora.Rank < 1 || !(lora.Alpha > 0) || !(lora.Dropout >= 0 && lora.Dropout < 1) {
		return fmt.Errorf("LoRA needs a positive rank and alpha and a dropout from 0 to below 1, not %d, %v and %v", lora.Rank, lora.Alpha, lora.Dropout)
	}
	if len(w.adapterParameters()) > 0 {
		return errors.New("the model already has an adapter: start from its base model, or from a merged export")
	}
	w.lora = adapterConfig{LoRA: lora}
	return torch.Run(func() error {
		for _, linear := range w.linears {
			if !linear.tied && linear.name != "lm_head" {
				outputs, inputs := linear.Weight.Tensor.Size(0), linear.Weight.Tensor.Size(1)
				down := torch.Uniform(1/math.Sqrt(float64(inputs)), lora.Rank, inputs)
				linear.attachAdapter(down, torch.Zeros(torch.Float32, torch.CPU, outputs, lora.Rank), w.lora)
			}
		}
		return nil
	})
}

// SaveAdapter writes the LoRA adapter into a folder that PEFT loads.
func (w *Weights) SaveAdapter(folder string) (err error) {
	config := w.lora
	config.Kind, config.Task = "LORA", "CAUSAL_LM"
	if w.Setting("is_encoder_decoder").Bool() {
		config.Task = "SEQ_2_SEQ_LM"
	}
	if w.Repository != nil {
		// The adapter must find its base from any working directory.
		config.BaseModel = w.Repository.Name()
		if w.Repository.IsLocal() {
			if config.BaseModel, err = filepath.Abs(config.BaseModel); err != nil {
				return err
			}
		}
	}
	targets := map[string]bool{}
	for _, linear := range w.linears {
		if linear.adapter != nil {
			targets[linear.name[strings.LastIndex(linear.name, ".")+1:]] = true
		}
	}
	if len(targets) == 0 {
		return errors.New("the model has no adapter to save")
	}
	config.Targets = slices.Sorted(maps.Keys(targets))
	if err := WriteTensors(filepath.Join(folder, adapterWeightsFile), w.adapterParameters(), nil); err != nil {
		return err
	}
	return atomicfile.WriteJSON(filepath.Join(folder, adapterConfigFile), config)
}

func readAdapterConfig(ctx context.Context, repository *hub.Repository) (config adapterConfig, err error) {
	content, err := repository.Read(ctx, adapterConfigFile)
	if err != nil {
		return config, err
	}
	if err := json.Unmarshal(content, &config); err != nil {
		return config, fmt.Errorf("cannot read %s of %s: %w", adapterConfigFile, repository.Name(), err)
	}
	if config.Kind != "LORA" || config.Rank < 1 || len(config.AlphaPattern)+len(config.RankPattern) > 0 {
		return config, fmt.Errorf("the adapter %s is not LoRA with one rank and one alpha, the only kind supported", repository.Name())
	}
	return config, nil
}

// LoadAdapter attaches a PEFT LoRA adapter, in place of any that the model has.
func (w *Weights) LoadAdapter(ctx context.Context, repository *hub.Repository) (err error) {
	if w.lora, err = readAdapterConfig(ctx, repository); err != nil {
		return err
	}
	path, err := repository.File(ctx, adapterWeightsFile)
	if err != nil {
		return err
	}
	return torch.Run(func() error {
		tensors, _, err := ReadTensors(path)
		if err != nil {
			return err
		}
		for _, linear := range w.linears {
			linear.detachAdapter()
			name := adapterPrefix + linear.name
			down, up := tensors[name+downSuffix], tensors[name+upSuffix]
			if down == nil || up == nil {
				continue
			}
			shape := linear.Weight.Tensor.Shape()
			if !slices.Equal(down.Shape(), []int{w.lora.Rank, shape[1]}) || !slices.Equal(up.Shape(), []int{shape[0], w.lora.Rank}) {
				return fmt.Errorf("the adapter does not fit %s of its base model", linear.name)
			}
			linear.attachAdapter(down, up, w.lora)
			delete(tensors, name+downSuffix)
			delete(tensors, name+upSuffix)
		}
		// Ignoring these, which DoRA and saved modules bring, would give another model than the one trained.
		if len(tensors) > 0 {
			return fmt.Errorf("the adapter holds %s, which is not a LoRA matrix of a linear layer of its base model", slices.Min(slices.Collect(maps.Keys(tensors))))
		}
		return nil
	})
}
