package model

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"textsql/internal/atomicfile"
	"textsql/model/hub"
	"textsql/model/torch"
)

// A Parameter is a tensor with the name that it has in a file.
type Parameter struct {
	Name   string
	Tensor *torch.Tensor
}

func (p Parameter) bytes() int64 { return int64(p.Tensor.Count() * p.Tensor.DType().Size()) }

// replace makes the parameter own tensor in place of its old one.
func (p *Parameter) replace(tensor *torch.Tensor) {
	p.Tensor.Free()
	p.Tensor = tensor.Keep()
}

// Weights own a model's tensors. An architecture embeds them, and its
// constructor asks them for its layers by name.
//
// Frozen weights are held in the placement's type. Trained ones are held in
// fp32, and each layer casts them to the type of its input.
type Weights struct {
	torch.Placement
	// Repository is where the base model came from, or nil if it is random.
	Repository *hub.Repository
	// Files are the paths of its safetensors files.
	Files []string
	// Training switches dropout on.
	Training bool

	config, generation []byte
	stored             map[string]storedTensor // nil if the model is random
	configOnly         bool                    // stops a constructor at its first tensor
	parameters         []*Parameter
	linears            []*Linear
	lora               adapterConfig
}

// Config decodes config.json into target, whose fields hold the defaults.
func (w *Weights) Config(target any) {
	if err := json.Unmarshal(w.config, target); err != nil {
		torch.Fail("cannot read %s: %w", configFile, err)
	}
}

// Setting returns one value of config.json.
func (w *Weights) Setting(path string) gjson.Result { return gjson.GetBytes(w.config, path) }

// StopTokens returns the tokens with which the model ends an answer.
func (w *Weights) StopTokens() []int32 {
	var tokens []int32
	for _, file := range [][]byte{w.config, w.generation} {
		for _, token := range gjson.GetBytes(file, "eos_token_id").Array() {
			tokens = append(tokens, int32(token.Int()))
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// Has reports whether the model's files hold a tensor of that name.
func (w *Weights) Has(name string) bool {
	_, found := w.stored[name]
	return found
}

// Parameter loads a tensor, which must have the given shape.
func (w *Weights) Parameter(name string, shape ...int) *Parameter {
	if w.configOnly {
		torch.Fail("%w", errNeedsTensors)
	}
	parameter := &Parameter{Name: name}
	torch.Scope(func() { parameter.replace(w.initialValue(name, shape).On(w.Device).To(w.DType)) })
	w.parameters = append(w.parameters, parameter)
	return parameter
}

func (w *Weights) initialValue(name string, shape []int) *torch.Tensor {
	if w.stored == nil {
		// Drawn on the device, because a large model takes minutes on the CPU. Vectors, which are mostly the gains of norms, lie around 1.
		value, mean := torch.Empty(w.DType, w.Device, shape...), 0.0
		if len(shape) == 1 && filepath.Ext(name) != ".bias" {
			mean = 1
		}
		torch.Do("normal_", value, mean, 0.05)
		return value
	}
	entry, found := w.stored[name]
	if !found {
		torch.Fail("its files lack the tensor %s", name)
	}
	if !slices.Equal(entry.Shape, shape) {
		torch.Fail("the tensor %s has the shape %v, but %s implies %v", name, entry.Shape, configFile, shape)
	}
	return entry.read()
}

// TrainAll makes every weight trainable, for full fine-tuning.
func (w *Weights) TrainAll() error {
	return torch.Run(func() error {
		var count float64
		for _, parameter := range w.parameters {
			count += float64(parameter.Tensor.Count())
		}
		// The weights, their gradients and AdamW's two moments, less what is loaded already.
		if err := CheckMemory(w.Device, count*float64(4*torch.Float32.Size()-w.DType.Size())); err != nil {
			return fmt.Errorf("the model is too large to train in full: %w; use LoRA or a smaller model", err)
		}
		for _, parameter := range w.parameters {
			torch.Scope(func() {
				value := parameter.Tensor
				if w.stored != nil && w.DType != torch.Float32 {
					value = w.stored[parameter.Name].read() // Loading rounded it.
				}
				parameter.replace(value.On(w.Device).To(torch.Float32).Detach().RequireGrad())
			})
		}
		w.mergeAdapters()
		return nil
	})
}

// Trainable returns the parameters that AddLoRA or TrainAll has made trainable.
func (w *Weights) Trainable() []Parameter {
	var trainable []Parameter
	for _, parameter := range w.parameters {
		if parameter.Tensor.RequiresGrad() {
			trainable = append(trainable, *parameter)
		}
	}
	return append(trainable, w.adapterParameters()...)
}

// Freeze prepares the model for fast inference: it merges any adapter and lays
// the matrices out for the CPU's kernels. The model cannot be trained or saved afterwards.
func (w *Weights) Freeze() error {
	return torch.Run(func() error {
		w.Training = false
		w.mergeAdapters()
		for _, parameter := range w.parameters {
			if parameter.Tensor != nil {
				torch.Scope(func() { parameter.replace(parameter.Tensor.Detach().To(w.DType)) })
			}
		}
		if w.Device == torch.CPU && w.DType == torch.Float32 && torch.HasOneDNN() {
			for _, linear := range w.linears {
				linear.pack()
			}
		}
		return nil
	})
}

// shardBytes is the size at which Save starts another file. Tests lower it.
var shardBytes int64 = 5e9

// Save writes the whole model, with any adapter merged in, into a folder that
// transformers and vLLM load. It leaves the tokenizer to the caller.
func (w *Weights) Save(folder string) error {
	return torch.Run(func() error {
		shards, err := w.shards()
		if err != nil {
			return err
		}
		merged := func(parameter Parameter) *torch.Tensor {
			for _, linear := range w.linears {
				if linear.adapter != nil && linear.Weight.Name == parameter.Name {
					return linear.mergedWeight()
				}
			}
			return parameter.Tensor
		}
		index := shardIndex{WeightMap: map[string]string{}}
		for number, shard := range shards {
			name := weightsFile
			if len(shards) > 1 {
				name = fmt.Sprintf("model-%05d-of-%05d.safetensors", number+1, len(shards))
			}
			for _, parameter := range shard {
				index.WeightMap[parameter.Name] = name
				index.Metadata.TotalSize += parameter.bytes()
			}
			if err := writeTensors(filepath.Join(folder, name), shard, nil, merged); err != nil {
				return err
			}
		}
		if len(shards) > 1 {
			if err := atomicfile.WriteJSON(filepath.Join(folder, indexFile), index); err != nil {
				return err
			}
		}
		return w.saveConfig(folder)
	})
}

func (w *Weights) shards() ([][]Parameter, error) {
	var shards [][]Parameter
	var size int64
	for _, parameter := range w.parameters {
		if parameter.Tensor == nil {
			return nil, fmt.Errorf("a frozen model cannot be saved")
		}
		size += parameter.bytes()
		if shards == nil || size > shardBytes {
			shards = append(shards, nil)
			size = parameter.bytes()
		}
		shards[len(shards)-1] = append(shards[len(shards)-1], *parameter)
	}
	return shards, nil
}

// saveConfig comes last, because a folder without config.json is no model.
func (w *Weights) saveConfig(folder string) error {
	if w.generation != nil {
		if err := atomicfile.WriteBytes(filepath.Join(folder, generationFile), w.generation); err != nil {
			return err
		}
	}
	var config map[string]json.RawMessage
	w.Config(&config)
	// Transformers has renamed the key, and its versions read one or the other.
	config["dtype"] = fmt.Appendf(nil, "%q", w.parameters[0].Tensor.DType())
	config["torch_dtype"] = config["dtype"]
	return atomicfile.WriteJSON(filepath.Join(folder, configFile), config)
}

// Close frees the model's tensors.
func (w *Weights) Close() {
	// Run fails only if the runtime never started, and then there is nothing to free.
	_ = torch.Run(func() error {
		for _, parameter := range w.parameters {
			parameter.Tensor.Free()
		}
		for _, linear := range w.linears {
			linear.packed.Free()
			linear.detachAdapter()
		}
		return nil
	})
}
