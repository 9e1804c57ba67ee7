// Package hub finds a model's files, in a local folder or on the Hugging Face
// Hub. Downloads go to the cache of the Python client, in its layout and under
// its locks, so that neither fetches what the other already has.
package hub

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// ErrNotFound says that a model has no file of the name asked for.
var ErrNotFound = errors.New("no such file")

var idPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
})

// Repository is one model. It is safe for concurrent use.
type Repository struct {
	name string
	// folder holds the model's files if it is local, and otherwise its part of the cache.
	folder string
	local  bool
	settings

	mutex  sync.Mutex
	commit string // Once known, every file comes from this commit.
}

// Open takes a folder or, where none has that name, a Hugging Face id. It downloads nothing.
func Open(_ context.Context, idOrFolder string) (*Repository, error) {
	if info, err := os.Stat(idOrFolder); err == nil {
		if !info.IsDir() {
			return nil, fmt.Errorf("the model %s is a file: give the folder that holds it", idOrFolder)
		}
		return &Repository{name: idOrFolder, folder: idOrFolder, local: true}, nil
	}
	if !idPattern().MatchString(idOrFolder) || strings.Contains(idOrFolder, "--") {
		return nil, fmt.Errorf("the model %q is neither a folder nor a Hugging Face id such as google/flan-t5-small", idOrFolder)
	}
	settings, err := readSettings()
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(settings.cache, "models--"+strings.ReplaceAll(idOrFolder, "/", "--"))
	repository := &Repository{name: idOrFolder, folder: folder, settings: settings}
	if reference, err := os.ReadFile(repository.referencePath()); err == nil && isDigest(string(reference)) {
		repository.commit = string(reference)
	}
	return repository, nil
}

// Name returns the id or folder as it was given.
func (r *Repository) Name() string { return r.name }

// IsLocal reports whether the model is a folder rather than an id.
func (r *Repository) IsLocal() bool { return r.local }

// File returns the path of one of the model's files. It asks the Hub only for a file that the cache knows nothing of.
func (r *Repository) File(ctx context.Context, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("the file name %q leads out of the model %s", name, r.name)
	}
	if r.local {
		path := filepath.Join(r.folder, name)
		_, err := os.Stat(path)
		if errors.Is(err, os.ErrNotExist) {
			return "", r.notFound(name)
		}
		return path, err
	}

	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case r.commit != "" && exists(r.snapshotPath(name)):
	case r.commit != "" && exists(r.absencePath(name)):
		return "", r.notFound(name)
	case r.offline:
		return "", fmt.Errorf("%w in the cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids downloads", r.notFound(name))
	default:
		if err := r.download(ctx, name); errors.Is(err, ErrNotFound) {
			return "", err
		} else if err != nil {
			return "", fmt.Errorf("cannot download %s of the model %s: %w", name, r.name, err)
		}
	}
	return r.snapshotPath(name), nil
}

// Read returns the content of one of the model's files.
func (r *Repository) Read(ctx context.Context, name string) ([]byte, error) {
	path, err := r.File(ctx, name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (r *Repository) notFound(name string) error {
	return fmt.Errorf("%s of the model %s: %w", name, r.name, ErrNotFound)
}

func (r *Repository) referencePath() string { return filepath.Join(r.folder, "refs", "main") }

func (r *Repository) snapshotPath(name string) string {
	return filepath.Join(r.folder, "snapshots", r.commit, name)
}

// absencePath is where the cache notes that the commit lacks a file.
func (r *Repository) absencePath(name string) string {
	return filepath.Join(r.folder, ".no_exist", r.commit, name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isDigest guards the names that a server gives us for use in paths.
func isDigest(value string) bool {
	return value != "" && strings.Trim(value, "0123456789abcdef") == ""
}
