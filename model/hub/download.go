package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"textsql/internal/atomicfile"
)

const (
	maxRedirects = 10
	maxTries     = 5
	firstPause   = 250 * time.Millisecond
)

// download brings one file into the cache. The caller holds the mutex.
func (r *Repository) download(ctx context.Context, name string) error {
	tag, err := r.describe(ctx, name)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.cache, ".locks", filepath.Base(r.folder), tag+".lock"), flock.SetPermissions(0o664))
	// The lock only saves a second download, and some cluster file systems have none.
	_ = os.MkdirAll(filepath.Dir(lock.Path()), 0o777)
	_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	defer lock.Close()
	blob := filepath.Join(r.folder, "blobs", tag)
	if err := r.fetch(ctx, name, blob); err != nil {
		return err
	}
	return link(blob, r.snapshotPath(name))
}

// describe returns the digest that names a file's blob, and settles the commit.
func (r *Repository) describe(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.patience, r.silenceError())
	defer cancel()
	response, err := r.request(ctx, http.MethodHead, name, 0)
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

func (r *Repository) silenceError() error {
	return fmt.Errorf("the server sent nothing for %s (HF_HUB_DOWNLOAD_TIMEOUT)", r.patience)
}

// request asks again while the Hub is busy or failing, for as long as its patience lasts.
func (r *Repository) request(ctx context.Context, method, name string, offset int64) (*http.Response, error) {
	deadline := time.Now().Add(r.patience)
	for tries := 1; ; tries++ {
		response, err := r.send(ctx, method, name, offset)
		if err != nil || response.StatusCode != http.StatusTooManyRequests && response.StatusCode < http.StatusInternalServerError {
			return response, err
		}
		asked, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
		pause := max(firstPause<<(tries-1), time.Duration(asked)*time.Second)
		if tries == maxTries || pause > time.Until(deadline) {
			return response, nil
		}
		response.Body.Close()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (r *Repository) send(ctx context.Context, method, name string, offset int64) (*http.Response, error) {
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
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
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
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The store's address is signed, and would give a gated file to anyone who reads the log.
		failure.URL, _, _ = strings.Cut(failure.URL, "?")
	}
	return response, err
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
	case code == "GatedRepo":
		return errors.New("it is gated: accept its terms on its page of the Hub, and set HF_TOKEN to a token of that account")
	case code == "RepoNotFound" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("it is not a folder here, and the Hub answered %s: check the name, and set HF_TOKEN for a private or gated model", response.Status)
	case status == http.StatusNotFound:
		return r.notFound(name)
	}
	return fmt.Errorf("the Hub answered %s", response.Status)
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
