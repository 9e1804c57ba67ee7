package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"textsql/internal/provenance"
	"textsql/model/hub"
)

// A Fingerprint knows a model by its content, since a folder can be trained again under its old name.
type Fingerprint struct {
	// Identity is a digest of Files and of the precision.
	Identity string
	Files    []string
}

// Fingerprint covers the weights, their configuration, the tokenizer, and those of the others that repository has.
func (w *Weights) Fingerprint(ctx context.Context, repository *hub.Repository, others ...string) (Fingerprint, error) {
	names, err := w.shardNames(ctx)
	if err != nil {
		return Fingerprint{}, err
	}
	var files []string
	for i, name := range slices.Concat(names, []string{configFile, "tokenizer.json"}, others) {
		owner := repository
		if i <= len(names) {
			owner = w.Repository // An adapter's base.
		}
		if path, err := owner.File(ctx, name); err == nil {
			files = append(files, path)
		} else if !errors.Is(err, hub.ErrNotFound) {
			return Fingerprint{}, err
		}
	}
	inputs, err := provenance.Hash(ctx, files...)
	digests := []string{w.DType.String()}
	for _, input := range inputs {
		digests = append(digests, input.SHA256)
	}
	slices.Sort(digests)
	return Fingerprint{fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, digests))), files}, err
}
