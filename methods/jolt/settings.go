package jolt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"textsql/internal/atomicfile"
	"textsql/model/hub"
)

// A Variant is JOLT-SQL or one of the baselines of the paper's Table 6.
type Variant string

// The variants.
const (
	Joint Variant = "joint"
	// Plain is ordinary fine-tuning on the whole schema.
	Plain Variant = "sft"
	// TwoStage has one model list the links and another write SQL from them.
	TwoStage Variant = "two-stage"
)

// ParseVariant reads a variant's name.
func ParseVariant(name string) (Variant, error) {
	if variant := Variant(name); variant == Joint || variant == Plain || variant == TwoStage {
		return variant, nil
	}
	return "", fmt.Errorf("unknown variant %q: use joint, sft or two-stage", name)
}

const (
	// SettingsFile marks a folder that `train jolt` wrote.
	SettingsFile = "jolt.json"
	// LinkerFolder holds the first model of TwoStage, inside the second's folder.
	LinkerFolder = "linker"
	// PaperMaxLength is the length limit of the paper's Table 10.
	PaperMaxLength = 4096
	// PaperThreshold is the probability from which an item is linked. It is low, to favour recall.
	PaperThreshold = 0.05

	settingsVersion = 1
)

// Settings are what prediction must know of a model's training.
type Settings struct {
	Variant Variant `json:"variant"`
	Marker  string  `json:"marker,omitempty"`
	// Causal switches off the schema's local bidirectional attention.
	Causal       bool `json:"causal"`
	NoEvidence   bool `json:"no_evidence"`
	Descriptions bool `json:"descriptions"`
	NoValues     bool `json:"no_values,omitempty"`
	MaxLength    int  `json:"max_length"`
}

type storedSettings struct {
	Version int `json:"format_version"`
	Settings
}

func (s Settings) write(folder string) error {
	return atomicfile.WriteJSON(filepath.Join(folder, SettingsFile), storedSettings{settingsVersion, s})
}

// ErrUntrained says that a model has no SettingsFile.
var ErrUntrained = errors.New("not a finished output of `textsql train jolt`")

// ReadSettings reads those of a trained model.
func ReadSettings(ctx context.Context, repository *hub.Repository) (Settings, error) {
	content, err := repository.Read(ctx, SettingsFile)
	if errors.Is(err, hub.ErrNotFound) {
		return Settings{}, fmt.Errorf("%s has no %s, so it is %w; --untuned runs a model as it is", repository.Name(), SettingsFile, ErrUntrained)
	} else if err != nil {
		return Settings{}, err
	}
	var stored storedSettings
	if err = json.Unmarshal(content, &stored); err == nil {
		_, err = ParseVariant(string(stored.Variant))
	}
	if err != nil || stored.Version != settingsVersion {
		return Settings{}, fmt.Errorf("%s of %s is damaged or from a newer textsql", SettingsFile, repository.Name())
	}
	return stored.Settings, nil
}

// OpenLinker finds the first model of TwoStage, given the second.
func OpenLinker(ctx context.Context, writer *hub.Repository) (*hub.Repository, error) {
	folder := filepath.Join(writer.Name(), LinkerFolder)
	if _, err := os.Stat(filepath.Join(folder, SettingsFile)); err != nil {
		return nil, fmt.Errorf("the stage that lists links is missing, as when its training has not finished: %w", err)
	}
	return hub.Open(ctx, folder)
}
