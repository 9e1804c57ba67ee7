package provenance

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"textsql/dataset"
	"textsql/internal/atomicfile"
	"textsql/internal/parallel"
)

const (
	// rememberFrom is the size from which a digest is kept in the user's cache.
	rememberFrom = 32 << 20
	// settleTime guards against a file that changes again within one tick of its clock.
	settleTime = 2 * time.Second
)

// Hash returns the digests of the files at paths and under any folders among
// them, sorted by path. A large file is read once and known afterwards by its
// path, size and modification time.
func Hash(ctx context.Context, paths ...string) ([]dataset.Input, error) {
	var files []string
	for _, path := range paths {
		found, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	var inputs []dataset.Input
	for input, err := range parallel.Map(ctx, 0, parallel.Values(slices.Compact(files)), hashFile) {
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// StartHash runs Hash beside a job. Cancel ctx to abandon it.
func StartHash(ctx context.Context, paths ...string) (wait func() ([]dataset.Input, error)) {
	var inputs []dataset.Input
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		inputs, err = Hash(ctx, paths...)
	}()
	return func() ([]dataset.Input, error) {
		<-done
		return inputs, err
	}
}

func filesAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, filepath.Join(path, name))
		}
		return err
	})
	return files, err
}

func hashFile(ctx context.Context, path string) (dataset.Input, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return dataset.Input{Path: path}, err
	}
	input := dataset.Input{Path: path, Size: info.Size()}
	note := notePath(path, info)
	if known, err := os.ReadFile(note); err == nil && len(known) == 2*sha256.Size {
		input.SHA256 = string(known)
		return input, nil
	}
	if input.SHA256, err = digest(ctx, path); err != nil {
		return dataset.Input{}, err
	}
	if note != "" {
		// Without a writable cache the next run is only slower.
		_ = atomicfile.WriteBytes(note, []byte(input.SHA256))
	}
	return input, nil
}

// notePath names the cache file for a digest, or nothing if it is not to be kept.
func notePath(path string, info fs.FileInfo) string {
	cache, cacheErr := os.UserCacheDir()
	absolute, pathErr := filepath.Abs(path)
	if cacheErr != nil || pathErr != nil || info.Size() < rememberFrom || time.Since(info.ModTime()) < settleTime {
		return ""
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%d", absolute, info.Size(), info.ModTime().UnixNano()))
	return filepath.Join(cache, "textsql", "sha256", hex.EncodeToString(key[:]))
}

func digest(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	for ctx.Err() == nil {
		if _, err := io.CopyN(hash, file, 16<<20); errors.Is(err, io.EOF) {
			return hex.EncodeToString(hash.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", ctx.Err()
}
