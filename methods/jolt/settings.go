package jolt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"textsql/internal/atomicfile"
	"textsql/internal/options"
	"textsql/labels"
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

func (v Variant) known() bool { return v == Joint || v == Plain || v == TwoStage }

const (
	// settingsFile marks a folder that `train jolt` wrote.
	settingsFile = "jolt.json"
	// linkerFolder holds the first model of TwoStage, inside the second's folder.
	linkerFolder = "linker"
	// paperMaxLength is the length limit of the paper's Table 10.
	paperMaxLength = 4096
	// paperThreshold is the probability from which an item is linked. It is low, to favour recall.
	paperThreshold = 0.05

	// A model gets the lowest version whose reader would ignore nothing of it. Version 2 adds the layout, and 3 short SQL.
	settingsVersion = 3
)

// modelSettings are what prediction must know of a model's training.
type modelSettings struct {
	Variant Variant `json:"variant"`
	Marker  string  `json:"marker,omitempty"`
	// Causal switches off the schema's local bidirectional attention.
	Causal       bool `json:"causal"`
	NoEvidence   bool `json:"no_evidence"`
	Descriptions bool `json:"descriptions"`
	NoValues     bool `json:"no_values,omitempty"`
	MaxLength    int  `json:"max_length"`
	ShortSQL     bool `json:"short_sql,omitempty"`
	// The rest of the layout is stored only where it is not the paper's. The template is stored as text, so its file is not needed.
	Template     labels.Template     `json:"template,omitempty"`
	SchemaFormat labels.SchemaFormat `json:"schema_format,omitempty"`
	Values       labels.ValueChoice  `json:"values,omitempty"`
	System       string              `json:"system,omitempty"`
}

// withLayout returns the settings with what a layout gives laid over their own.
func (s modelSettings) withLayout(given labels.Layout) (modelSettings, error) {
	own, err := s.layout().Resolve(labels.Layout{})
	if err != nil {
		return s, err
	}
	own.SchemaFormat = s.SchemaFormat // An open format follows the template.
	layout, err := given.Resolve(own)
	if err != nil {
		return s, err
	}
	s.Template, s.SchemaFormat, s.Values = "", "", ""
	s.NoValues, s.System = layout.Values == labels.NoValues, layout.System
	if layout.Template != labels.JOLTTemplate || layout.SchemaFormat != labels.JOLT {
		s.Template, s.SchemaFormat = layout.Template, layout.SchemaFormat
	}
	if layout.Values == labels.QuestionValues {
		s.Values = layout.Values
	}
	text := string(layout.Template)
	if s.Variant == Joint && s.Causal && strings.Index(text, "{question}") > strings.Index(text, "{schema}") {
		return s, options.Mistakef("with --no-bidirectional the template must have {question} before {schema}, or no marker could see it")
	}
	return s, nil
}

func (s modelSettings) layout() labels.Layout {
	return labels.Layout{Template: s.Template, SchemaFormat: s.SchemaFormat, Values: s.Values, NoValues: s.NoValues, System: s.System}
}

type storedSettings struct {
	Version int `json:"format_version"`
	modelSettings
}

func (s modelSettings) write(folder string) error {
	version := 1
	if s.ShortSQL {
		version = 3
	} else if s.layout() != (labels.Layout{NoValues: s.NoValues}) {
		version = 2
	}
	return atomicfile.WriteJSON(filepath.Join(folder, settingsFile), storedSettings{version, s})
}

// errUntrained says that a model has no settingsFile.
var errUntrained = errors.New("not a finished output of `textsql train jolt`")

// readSettings reads those of a trained model.
func readSettings(ctx context.Context, repository *hub.Repository) (modelSettings, error) {
	content, err := repository.Read(ctx, settingsFile)
	if errors.Is(err, hub.ErrNotFound) {
		return modelSettings{}, fmt.Errorf("%s has no %s, so it is %w; --untuned runs a model as it is", repository.Name(), settingsFile, errUntrained)
	} else if err != nil {
		return modelSettings{}, err
	}
	var stored storedSettings
	if json.Unmarshal(content, &stored) != nil || !stored.Variant.known() || stored.Version < 1 || stored.Version > settingsVersion {
		return modelSettings{}, fmt.Errorf("%s of %s is damaged or from a newer textsql", settingsFile, repository.Name())
	}
	return stored.modelSettings, nil
}

// openLinker finds the first model of TwoStage, given the second.
func openLinker(ctx context.Context, writer *hub.Repository) (*hub.Repository, error) {
	folder := filepath.Join(writer.Name(), linkerFolder)
	if _, err := os.Stat(filepath.Join(folder, settingsFile)); err != nil {
		return nil, fmt.Errorf("the stage that lists links is missing, as when its training has not finished: %w", err)
	}
	return hub.Open(ctx, folder)
}
