package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"textsql/internal/atomicfile"
	"textsql/internal/progress"
)

const (
	maxRedirects = 10
	megabyte     = 1 << 20
)

// download brings one file into the cache. The caller holds the mutex.
func (r *Repository) download(ctx context.Context, name string) error {
	tag, err := r.describe(ctx, name)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.cache, ".locks", filepath.Base(r.folder), tag+".lock"), flock.SetPermissions(0o664))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o777); err != nil {
		return err
	}
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	blob := filepath.Join(r.folder, "blobs", tag)
	if !exists(blob) {
		if err := r.fetch(ctx, name, blob); err != nil {
			return err
		}
	}
	return link(blob, r.snapshotPath(name))
}

// describe returns the digest that names a file's blob, and settles the commit.
func (r *Repository) describe(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.patience, r.silenceError())
	defer cancel()
	response, err := r.request(ctx, http.MethodHead, name)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if commit := response.Header.Get("X-Repo-Commit"); r.commit == "" && isDigest(commit) {
		if err := atomicfile.WriteBytes(r.referencePath(), []byte(commit)); err != nil {
			return "", err
		}
		r.commit = commit
	}
	if response.StatusCode >= http.StatusBadRequest {
		return "", r.refusal(response, name)
	}
	tag := cmp.Or(response.Header.Get("X-Linked-Etag"), response.Header.Get("Etag"))
	tag = strings.Trim(strings.TrimPrefix(tag, "W/"), `"`)
	if r.commit == "" || !isDigest(tag) {
		return "", errors.New("the answer names no commit or checksum, so HF_ENDPOINT or a proxy is not the Hub")
	}
	return tag, nil
}

func (r *Repository) fetch(ctx context.Context, name, blob string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(r.patience, func() { cancel(r.silenceError()) })
	defer silence.Stop()
	response, err := r.request(ctx, http.MethodGet, name)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the Hub answered %s", response.Status)
	}
	bar := progress.New(os.Stderr, name+" (MB)", int(response.ContentLength/megabyte))
	defer bar.Close()
	return storeBlob(blob, &watchedReader{Reader: response.Body, silence: silence, patience: r.patience, bar: bar})
}

func (r *Repository) silenceError() error {
	return fmt.Errorf("the server sent nothing for %s (HF_HUB_DOWNLOAD_TIMEOUT)", r.patience)
}

func (r *Repository) request(ctx context.Context, method, name string) (*http.Response, error) {
	address, err := url.JoinPath(r.endpoint, r.name, "resolve", cmp.Or(r.commit, "main"), name)
	if err != nil {
		return nil, errors.New("HF_ENDPOINT is not a URL")
	}
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "textsql")
	request.Header.Set("Accept-Encoding", "identity") // Compression would change the ETag and hide the length.
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if method == http.MethodHead && next.Response.Header.Get("X-Linked-Etag") != "" {
			return http.ErrUseLastResponse // The Hub describes a file itself, and the store that it points to cannot.
		}
		if len(earlier) >= maxRedirects {
			return errors.New("too many redirects")
		}
		// By itself, net/http would pass the token on to a subdomain, another port or plain HTTP.
		if next.URL.Scheme != request.URL.Scheme || next.URL.Host != request.URL.Host {
			next.Header.Del("Authorization")
		}
		return nil
	}}
	return client.Do(request)
}

func (r *Repository) refusal(response *http.Response, name string) error {
	code := response.Header.Get("X-Error-Code")
	switch status := response.StatusCode; {
	case code == "EntryNotFound" && r.commit != "":
		// The note only saves a later request, and a shared cache may be read-only.
		_ = atomicfile.WriteBytes(r.absencePath(name), nil)
		return r.notFound(name)
	case code == "RevisionNotFound":
		return fmt.Errorf("the Hub no longer has the cached commit: remove %s", r.referencePath())
	case code == "RepoNotFound" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("it is not a folder here, and the Hub answered %s: check the name, and set HF_TOKEN for a private or gated model", response.Status)
	case status == http.StatusNotFound:
		return r.notFound(name)
	}
	return fmt.Errorf("the Hub answered %s", response.Status)
}

// storeBlob checks the content where the blob is named by its SHA-256, as weights are.
func storeBlob(path string, content io.Reader) error {
	return atomicfile.Write(path, func(file io.Writer) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(file, hash), content); err != nil {
			return err
		}
		if got, want := hex.EncodeToString(hash.Sum(nil)), filepath.Base(path); len(want) == len(got) && want != got {
			return errors.New("the content does not match its checksum")
		}
		return nil
	})
}

func link(blob, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	return renameio.Symlink(target, path)
}

// watchedReader shows progress, and puts off the timer that ends a stalled transfer.
type watchedReader struct {
	io.Reader
	silence  *time.Timer
	patience time.Duration
	bar      *progress.Bar
	unshown  int
}

func (w *watchedReader) Read(buffer []byte) (int, error) {
	w.silence.Reset(w.patience)
	count, err := w.Reader.Read(buffer)
	if w.unshown += count; w.unshown >= megabyte {
		w.bar.Add(w.unshown / megabyte)
		w.unshown %= megabyte
	}
	return count, err
}
