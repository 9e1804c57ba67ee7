package train

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/internal/options"
	"textsql/internal/provenance"
	"textsql/model/torch"
)

// recordVersion covers the checkpoint too.
const recordVersion = 2

// A runRecord marks a folder as a training run's.
type runRecord struct {
	FormatVersion int                `json:"format_version"`
	Provenance    dataset.Provenance `json:"provenance"`
	// Identity must be the same for a run to go on: the options that change the result, and the digests.
	Identity map[string]string `json:"identity"`
	// Base holds the digests of the weights that the run started from.
	Base []dataset.Input `json:"base_weights,omitempty"`
	// Files are the model's, and Snapshot those that a pause wrote. Nothing else is ever removed.
	Files    []string `json:"files,omitempty"`
	Snapshot []string `json:"snapshot_files,omitempty"`
	// Result is set once the model is whole.
	Result *Result `json:"result,omitempty"`

	// declarations are the structs of options that Identity comes from.
	declarations []any
}

// The digests in a record's identity.
const (
	inputsDigest     = "input files"
	examplesDigest   = "examples"
	parametersDigest = "parameters"
)

// newRecord describes the run, but for its base weights, which only the leader reads again.
func (l *loop) newRecord(ctx context.Context) (record runRecord, err error) {
	record = runRecord{FormatVersion: recordVersion, declarations: []any{&l.Options}}
	if l.Settings != nil {
		record.declarations = append(record.declarations, l.Settings)
	}
	record.Identity = options.Values(record.declarations...)
	values := map[string]string{}
	var paths []string
	for _, source := range l.Sources {
		maps.Copy(values, options.Values(new(source.Options())))
		paths = append(paths, source.Inputs()...)
	}
	maps.Copy(values, record.Identity)
	record.Provenance = provenance.New("train "+l.Method, values, l.Seed)
	if record.Provenance.Inputs, err = provenance.Hash(ctx, paths...); err != nil {
		return record, err
	}
	if installation, err := torch.Installed(); err == nil {
		record.Provenance.Engines = map[string]string{
			"libtorch": installation.Version, "device": string(l.Weights.Device), "dtype": l.Weights.DType.String(),
		}
	}
	var shapes []string
	for _, parameter := range l.optimizer.parameters {
		shapes = append(shapes, fmt.Sprint(parameter.Name, parameter.Tensor.Shape()))
	}
	for name, value := range map[string]any{inputsDigest: contents(record.Provenance.Inputs), examplesDigest: l.Lengths, parametersDigest: shapes} {
		record.Identity[name] = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, value)))
	}
	return record, nil
}

// contents knows files by their digests alone, so that a run survives being moved.
func contents(files []dataset.Input) (digests []string) {
	for _, file := range files {
		digests = append(digests, file.SHA256)
	}
	slices.Sort(digests)
	return digests
}

// difference says why a stored run is not the one that is asked for now, or returns "".
func (r *runRecord) difference(now runRecord) string {
	if r.FormatVersion == 1 {
		r.upgrade(now)
	}
	if difference := options.Difference(r.Identity, now.Identity, now.declarations...); difference != "" {
		return difference
	}
	for _, name := range []string{inputsDigest, examplesDigest, parametersDigest} {
		if r.Identity[name] != now.Identity[name] {
			return "it has other " + name
		}
	}
	if r.Base != nil && !slices.Equal(contents(r.Base), contents(now.Base)) {
		return "the weights of " + now.Identity["model"] + " have changed"
	}
	return ""
}

// parse reports whether content is a folder's record in a format that this version can read.
func (r *runRecord) parse(content []byte, folder string) bool {
	if json.Unmarshal(content, r) != nil || r.FormatVersion < 1 || r.FormatVersion > recordVersion || r.Identity == nil {
		return false
	}
	if r.FormatVersion == 1 && r.Result == nil && r.Snapshot == nil {
		for _, pattern := range version1Snapshot {
			names, _ := fs.Glob(os.DirFS(filepath.Join(folder, snapshotFolder)), pattern)
			r.Snapshot = append(r.Snapshot, names...)
		}
	}
	return true
}

// Began returns the options of the run in Out that these would go on with, or nil if there is none.
func (o Options) Began() map[string]string {
	var record runRecord
	content, _ := os.ReadFile(filepath.Join(o.Out, recordFile))
	if o.Restart || !record.parse(content, o.Out) {
		return nil
	}
	return record.Identity
}

// Version 1 does not list a snapshot's files. These are all that it could write.
var version1Snapshot = strings.Fields(`model.safetensors model-*-of-*.safetensors model.safetensors.index.json adapter_model.safetensors
	jolt_head.safetensors jolt.json schemaless.json tokenizer.json tokenizer_config.json special_tokens_map.json chat_template.jinja
	generation_config.json config.json adapter_config.json`)

// Version 1 has other names for these options.
var version1Names = map[string]string{"causal": "no-bidirectional", "full-attention": "no-selective", "full-attention-for": "selective-after"}

// upgrade rewrites an identity of version 1, which holds JSON and leaves the precision and the preset's name open.
func (r *runRecord) upgrade(now runRecord) {
	identity := map[string]string{"dtype": now.Identity["dtype"], "preset": now.Identity["preset"]}
	for key, text := range r.Identity {
		name := strings.ReplaceAll(strings.TrimPrefix(key, "task."), "_", "-")
		name = cmp.Or(version1Names[name], name)
		if name != inputsDigest && name != examplesDigest && name != parametersDigest {
			value := gjson.Parse(text)
			text = value.String()
			// JSON spells out numbers such as 1.8e-05.
			if value.Type == gjson.Number && strconv.FormatFloat(value.Num, 'e', -1, 64) == now.Identity[name] {
				text = now.Identity[name]
			}
		}
		identity[name] = text
	}
	// Its inputs may lack the databases, so it is enough that those it has are unchanged.
	current := contents(now.Provenance.Inputs)
	if !slices.ContainsFunc(r.Provenance.Inputs, func(input dataset.Input) bool { return !slices.Contains(current, input.SHA256) }) {
		identity[inputsDigest] = now.Identity[inputsDigest]
	}
	r.FormatVersion, r.Identity = recordVersion, identity
}
