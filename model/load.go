// Package model holds the neural networks: their weights and files, shared
// layers, one file for each architecture, and text generation.
//
// A function that returns an error can be called from anywhere, unless its
// comment says otherwise. One that takes or returns tensors belongs inside torch.Run.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"textsql/model/hub"
	"textsql/model/torch"
)

// The files of the Hugging Face layout.
const (
	configFile     = "config.json"
	generationFile = "generation_config.json"
	weightsFile    = "model.safetensors"
	indexFile      = "model.safetensors.index.json"
)

var errNeedsTensors = errors.New("the configuration is accepted")

type shardIndex struct {
	Metadata struct {
		TotalSize int64 `json:"total_size"`
	} `json:"metadata"`
	WeightMap map[string]string `json:"weight_map"`
}

// Load reads a model in the Hugging Face layout. Build is an architecture's
// constructor, such as NewDecoder. A repository that holds a PEFT adapter gives
// the base model that the adapter names, with the adapter attached.
func Load[Model any](ctx context.Context, repository *hub.Repository, placement torch.Placement, build func(*Weights) Model) (Model, error) {
	var none Model
	base, err := Base(ctx, repository)
	if err != nil {
		return none, err
	}
	weights := &Weights{Placement: placement, Repository: base}
	if err := weights.readConfig(ctx); err != nil {
		return none, err
	}
	// An architecture checks its configuration before it asks for a tensor, so gigabytes are not downloaded in vain.
	if _, err := construct(&Weights{config: weights.config, configOnly: true}, build); !errors.Is(err, errNeedsTensors) {
		return none, fmt.Errorf("cannot load the model %s: %w", repository.Name(), err)
	}
	if err := weights.open(ctx); err != nil {
		return none, err
	}
	built, err := construct(weights, build)
	if err == nil && base != repository {
		err = weights.LoadAdapter(ctx, repository)
	}
	if err != nil {
		weights.Close()
		return none, fmt.Errorf("cannot load the model %s: %w", repository.Name(), err)
	}
	return built, nil
}

// Random builds a model with random weights from the text of a config.json. Torch.Seed fixes them.
func Random[Model any](config []byte, placement torch.Placement, build func(*Weights) Model) (Model, error) {
	weights := &Weights{Placement: placement, config: config}
	built, err := construct(weights, build)
	if err != nil {
		weights.Close()
	}
	return built, err
}

func construct[Model any](weights *Weights, build func(*Weights) Model) (built Model, err error) {
	err = torch.Run(func() error {
		built = build(weights)
		return nil
	})
	return built, err
}

// Base returns the repository that has the whole weights: the one given or,
// if that holds only a PEFT adapter, the one that the adapter names.
func Base(ctx context.Context, repository *hub.Repository) (*hub.Repository, error) {
	_, missing := repository.File(ctx, configFile)
	if !errors.Is(missing, hub.ErrNotFound) {
		return repository, missing
	}
	adapter, err := readAdapterConfig(ctx, repository)
	if errors.Is(err, hub.ErrNotFound) {
		return nil, missing
	} else if err != nil {
		return nil, err
	}
	base, err := hub.Open(ctx, adapter.BaseModel)
	if err != nil {
		return nil, fmt.Errorf("cannot find the base model that %s of %s names: %w", adapterConfigFile, repository.Name(), err)
	}
	return base, nil
}

func (w *Weights) readConfig(ctx context.Context) (err error) {
	if w.config, err = w.Repository.Read(ctx, configFile); err != nil {
		return err
	}
	if !json.Valid(w.config) {
		return fmt.Errorf("%s of the model %s is not valid JSON", configFile, w.Repository.Name())
	}
	if gjson.GetBytes(w.config, "quantization_config").IsObject() {
		return fmt.Errorf("the model %s is quantised, which is not supported: use its original", w.Repository.Name())
	}
	if w.generation, err = w.Repository.Read(ctx, generationFile); err != nil && !errors.Is(err, hub.ErrNotFound) {
		return err
	}
	return nil
}

// open reads the tensors' headers.
func (w *Weights) open(ctx context.Context) error {
	names, err := w.shardNames(ctx)
	if err != nil {
		return err
	}
	w.stored = map[string]storedTensor{}
	for _, name := range names {
		path, err := w.Repository.File(ctx, name)
		if err != nil {
			return err
		}
		entries, _, err := readHeader(path)
		if err != nil {
			return err
		}
		maps.Copy(w.stored, entries)
		w.Files = append(w.Files, path)
	}
	var count float64
	for _, entry := range w.stored {
		count += entry.count()
	}
	return w.checkFits(count)
}

func (w *Weights) shardNames(ctx context.Context) ([]string, error) {
	if _, err := w.Repository.File(ctx, weightsFile); !errors.Is(err, hub.ErrNotFound) {
		return []string{weightsFile}, err
	}
	content, err := w.Repository.Read(ctx, indexFile)
	if errors.Is(err, hub.ErrNotFound) {
		return nil, fmt.Errorf("the model %s has neither %s nor %s: only safetensors weights are read", w.Repository.Name(), weightsFile, indexFile)
	} else if err != nil {
		return nil, err
	}
	var index shardIndex
	if err := json.Unmarshal(content, &index); err != nil {
		return nil, fmt.Errorf("cannot read %s of the model %s: %w", indexFile, w.Repository.Name(), err)
	}
	// The index tells the size before gigabytes are downloaded.
	storedSize := 4.0
	if name := cmp.Or(w.Setting("dtype").String(), w.Setting("torch_dtype").String()); name == "bfloat16" || name == "float16" {
		storedSize = 2
	}
	return slices.Compact(slices.Sorted(maps.Values(index.WeightMap))), w.checkFits(float64(index.Metadata.TotalSize) / storedSize)
}

func (w *Weights) checkFits(parameters float64) error {
	advice := "choose a smaller model or a larger device"
	if w.DType == torch.Float32 {
		advice = "--dtype bf16 halves that; or " + advice
	}
	if err := CheckMemory(w.Device, parameters*float64(w.DType.Size())); err != nil {
		return fmt.Errorf("the model %s (%.1f billion parameters) is too large: %w; %s", w.Repository.Name(), parameters/1e9, err, advice)
	}
	return nil
}
