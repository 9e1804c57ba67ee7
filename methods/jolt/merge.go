package jolt

import (
	"cmp"
	"context"
	"path/filepath"

	"textsql/internal/atomicfile"
	"textsql/internal/options"
	"textsql/internal/provenance"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
)

// mergedFile marks a folder that Merge wrote.
const mergedFile = "merged.json"

// MergeOptions say where, and in what precision, a merged model is written.
type MergeOptions struct {
	Out      string `option:"out,operational" help:"the <folder> to write"`
	Hardware torch.Options
}

// Merge writes a trained model with its adapter merged in, as a folder that
// transformers, vLLM and Open all load without the base model.
func Merge(ctx context.Context, trained string, o MergeOptions) error {
	if o.Out == "" {
		return options.Mistakef("--out is needed")
	}
	if err := atomicfile.CheckNotInput(o.Out, trained); err != nil {
		return err
	}
	placement, err := o.Hardware.Apply()
	if err != nil {
		return err
	}
	values := options.Values(&o)
	values["model"] = trained
	record := map[string]any{"format_version": 1, "provenance": provenance.New("train merge", values, 0)}
	return atomicfile.WriteFolder(o.Out, mergedFile, func(folder string) error {
		variant, err := mergeOne(ctx, trained, folder, placement)
		if err == nil && variant == TwoStage {
			_, err = mergeOne(ctx, filepath.Join(trained, linkerFolder), filepath.Join(folder, linkerFolder), placement)
		}
		return cmp.Or(err, atomicfile.WriteJSON(filepath.Join(folder, mergedFile), record))
	})
}

func mergeOne(ctx context.Context, trained, folder string, placement torch.Placement) (Variant, error) {
	repository, err := hub.Open(ctx, trained)
	if err != nil {
		return "", err
	}
	settings, err := readSettings(ctx, repository)
	if err != nil {
		return "", err
	}
	vocabulary, err := tokenizer.Load(ctx, repository)
	if err != nil {
		return "", err
	}
	loaded, err := loadNetwork(ctx, repository, settings, placement)
	if err != nil {
		return "", err
	}
	defer loaded.Close()
	return settings.Variant, cmp.Or(vocabulary.Save(ctx, folder), loaded.Save(folder, true))
}
