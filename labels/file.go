package labels

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"textsql/dataset"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/progress"
	"textsql/internal/provenance"
)

// FileOptions say what WriteFile writes, and where.
type FileOptions struct {
	Layout
	Out          string `option:"out,operational" help:"the .parquet or .jsonl <file> to write"`
	Tokenizer    string `option:"tokenizer,input" help:"add the ids and token spans of this <model>, a Hugging Face id or a folder"`
	Marker       string `option:"marker" help:"the <text> after each schema item (default: the tokenizer's padding token, or else Qwen2's)"`
	NoEvidence   bool   `option:"no-evidence" help:"leave the evidence out of the prompt"`
	Descriptions bool   `option:"descriptions" help:"put the columns' descriptions in the prompt"`
	// NoValues is the same as Layout's.
	NoValues  bool
	Chat      bool    `option:"chat" help:"write chat messages without markers, for other trainers"`
	Reasoning bool    `option:"reasoning" help:"with --chat, answer with the example's reasoning and then the SQL"`
	Trainer   Trainer `option:"trainer" help:"write prompts and golds for reinforcement learning with this <trainer>: trl or verl"`
	// Progress gets a progress bar, unless it is nil.
	Progress io.Writer
}

// Check refuses options that do not fit together.
func (o FileOptions) Check() error {
	_, err := o.format()
	return cmp.Or(err, o.Layout.Check())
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
	case o.Trainer != "" && o.Trainer != TRL && o.Trainer != Verl:
		return "", options.Mistakef("unknown trainer %q: use trl or verl", o.Trainer)
	case o.Trainer != "" && (o.Chat || o.Tokenizer != "" || o.Marker != ""):
		return "", options.Mistakef("--trainer takes no --chat, --tokenizer or --marker")
	case o.Reasoning && !o.Chat:
		return "", options.Mistakef("--reasoning needs --chat")
	case o.System != "" && !o.Chat && o.Trainer == "":
		return "", options.Mistakef("--system needs --chat or --trainer")
	case o.Chat:
		return Chat, nil
	}
	return format, nil
}

func (o FileOptions) newBuilder(ctx context.Context, dialect dataset.Dialect) (_ *Builder, err error) {
	prompts := Options{
		Dialect: dialect, NoEvidence: o.NoEvidence, Descriptions: o.Descriptions,
		Layout: o.Layout, Marker: o.Marker, NoMarkers: o.Chat || o.Trainer != "",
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
	o.Layout.NoValues = o.Layout.NoValues || o.NoValues
	if err := source.CheckOutput(o.Out, o.Inputs()...); err != nil {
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
		columns := shape{dialogue: dialogue{reasoning: o.Reasoning}, trainer: o.Trainer}
		if summary, err = builder.write(ctx, out, format, columns, source, bar.Add); err != nil {
			return record, err
		}
		if o.Reasoning && summary.Reasoned == 0 && summary.Examples > 0 {
			return record, fmt.Errorf("no example of %s has a reasoning: name its field with --field reasoning=NAME", source.Path)
		}
		record.Inputs, err = provenance.Hash(ctx, append(source.Inputs(), o.Inputs()...)...)
		return record, err
	})
	return summary, err
}
