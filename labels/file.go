package labels

import (
	"context"
	"io"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/progress"
	"textsql/internal/provenance"
)

// FileOptions say what WriteFile writes, and where.
type FileOptions struct {
	Out          string `option:"out,operational" help:"the .parquet or .jsonl <file> to write"`
	Tokenizer    string `option:"tokenizer,input" help:"add the ids and token spans of this <model>, a Hugging Face id or a folder"`
	Marker       string `option:"marker" help:"the <text> after each schema item (default: the tokenizer's padding token, or else Qwen2's)"`
	NoEvidence   bool   `option:"no-evidence" help:"leave the evidence out of the prompt"`
	Descriptions bool   `option:"descriptions" help:"put the columns' descriptions in the prompt"`
	NoValues     bool   `option:"no-values" help:"leave the columns' example values out of the prompt"`
	Chat         bool   `option:"chat" help:"write chat messages without markers, for other trainers"`
	// Progress gets a progress bar, unless it is nil.
	Progress io.Writer
}

// Check refuses options that do not fit together.
func (o FileOptions) Check() error {
	_, err := o.format()
	return err
}

func (o FileOptions) format() (Format, error) {
	format, err := FormatOf(o.Out)
	switch {
	case o.Out == "":
		return "", options.Mistakef("--out is needed")
	case err != nil:
		return "", options.Mistake{Err: err}
	case o.Chat && (format != JSONLines || o.Tokenizer != "" || o.Marker != ""):
		return "", options.Mistakef("--chat writes a .jsonl file, and takes no --tokenizer or --marker")
	case o.Chat:
		return Chat, nil
	}
	return format, nil
}

func (o FileOptions) newBuilder(ctx context.Context, dialect dataset.Dialect) (_ *Builder, err error) {
	prompts := Options{
		Dialect: dialect, NoEvidence: o.NoEvidence, Descriptions: o.Descriptions,
		NoValues: o.NoValues, Marker: o.Marker, NoMarkers: o.Chat,
	}
	if o.Tokenizer != "" {
		if prompts.Tokenizer, err = LoadTokenizer(ctx, o.Tokenizer); err != nil {
			return nil, err
		}
	}
	return NewBuilder(prompts)
}

// WriteFile labels the source's examples into a file, whole or not at all.
// Beside it goes the record of how it was made, which Merge needs.
func WriteFile(ctx context.Context, source *ingest.Source, o FileOptions) (Summary, error) {
	format, err := o.format()
	if err != nil {
		return Summary{}, err
	}
	if err := source.CheckOutput(o.Out); err != nil {
		return Summary{}, err
	}
	builder, err := o.newBuilder(ctx, source.Dialect)
	if err != nil {
		return Summary{}, err
	}
	record := provenance.New("labels", options.Values(&o, new(source.Options())), 0)
	record.Options["dataset"] = source.Name
	var summary Summary
	err = provenance.WriteFile(o.Out, func(out io.Writer) (_ dataset.Provenance, err error) {
		bar := progress.New(o.Progress, "labelling", progress.Unknown)
		defer bar.Close()
		if summary, err = builder.Write(ctx, out, format, source, bar.Add); err != nil {
			return record, err
		}
		record.Inputs, err = provenance.Hash(ctx, source.Inputs()...)
		return record, err
	})
	return summary, err
}
