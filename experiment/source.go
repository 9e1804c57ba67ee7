package experiment

import (
	"cmp"
	"context"
	"slices"

	"go.yaml.in/yaml/v3"

	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/yamlfile"
)

// A source is a data set: a question file and the flags that select from it.
type source struct {
	name, path string
	flags      []Flag
	// digest covers the questions, their databases and the flags.
	digest string
	// logs covers the commits that are still in the databases' write-ahead logs.
	logs string
	// live says that its databases are on a server, where they may change unseen.
	live     bool
	obstacle string
}

func (p *planner) readDatasets(ctx context.Context) error {
	pairs, err := yamlfile.Pairs(&p.file.Datasets)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		if p.datasets[pair.Key.Value], err = p.readDataset(ctx, pair); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) readDataset(ctx context.Context, pair yamlfile.Pair) (*source, error) {
	read, err := newScope(p.variables).settingsOr(pair.Value, "path")
	if err != nil {
		return nil, err
	}
	s := &source{name: pair.Key.Value, path: p.resolve(read.taken["path"].Value), flags: read.flags, obstacle: read.obstacle}
	var selection ingest.Options
	declared := options.Only(&selection, ingest.SelectionOptions...)
	var identity []string
	for i, flag := range s.flags {
		known := declared.Lookup(flag.Name)
		isInput := known != nil && options.Has(known, options.Input)
		if isInput && !engine.IsURL(flag.Value) {
			s.flags[i].Value = p.resolve(flag.Value)
		} else {
			identity = append(identity, flag.Name+"="+withoutSecrets(flag))
			s.live = s.live || isInput
		}
	}
	slices.Sort(identity)
	if _, err := CheckFlags("a dataset, besides path", declared, s.flags); err != nil {
		return nil, read.locate(err, pair.Key)
	}
	files, err := filesOf(ctx, s.path, selection)
	if err == nil {
		s.digest, err = digestOf(ctx, files...)
	}
	if err == nil {
		s.logs, err = digestOf(ctx, engine.WriteAheadLogs(files)...)
	}
	// A data set that cannot be read fails only the cells that need it.
	if err != nil {
		s.digest, s.obstacle = s.name, cmp.Or(s.obstacle, err.Error())
	}
	s.digest = digestOfText(append(identity, s.digest))
	return s, nil
}

// filesOf lists the files behind a data set.
func filesOf(ctx context.Context, path string, selection ingest.Options) ([]string, error) {
	// A step that needs golds says so itself.
	selection.GoldsOptional = true
	opened, err := ingest.Open(ctx, path, selection)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return opened.Files()
}

func (p *planner) source(node *yaml.Node) (*source, error) {
	if found := p.datasets[nameOf(node).Value]; found != nil {
		return found, nil
	}
	return nil, yamlfile.Errorf(node, "unknown dataset %q: use %s", nameOf(node).Value, listOf(p.datasets))
}
