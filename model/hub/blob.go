package hub

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"textsql/internal/progress"
)

const (
	megabyte = 1 << 20
	// partSuffix ends the name of an unfinished blob. The Python client's own parts are left alone.
	partSuffix = ".textsql.incomplete"
)

var errChecksum = errors.New("the content does not match its checksum")

// fetch completes a blob, and goes on after a broken transfer for as long as each try gets further.
//
// It relies on no lock, which on a cluster may not reach other machines. Two processes may then
// write one part, but they put the same bytes in the same places, and only its last claimant can rename it.
func (r *Repository) fetch(ctx context.Context, name, blob string) error {
	for !exists(blob) {
		part, err := claimPart(blob)
		if err != nil {
			return err
		}
		before := size(part)
		err = r.transfer(ctx, name, part, before)
		advanced := size(part) > before
		if err == nil {
			err = publish(part, blob)
		}
		part.Close()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errChecksum):
			// An old part may have been damaged on the disk.
			if os.Remove(part.Name()) != nil || before == 0 {
				return err
			}
		case err != nil && !advanced && exists(part.Name()):
			return err
		}
	}
	return nil
}

// claimPart opens a file under a name of its own, with what an earlier download has left.
func claimPart(blob string) (*os.File, error) {
	folder, own := filepath.Dir(blob), blob+"."+rand.Text()[:8]+partSuffix
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, filepath.Base(blob)+".") && strings.HasSuffix(name, partSuffix) && os.Rename(filepath.Join(folder, name), own) == nil {
			break
		}
	}
	return os.OpenFile(own, os.O_RDWR|os.O_CREATE, 0o666)
}

func size(file *os.File) int64 {
	end, _ := file.Seek(0, io.SeekEnd)
	return end
}

// transfer writes a file's bytes from offset on.
func (r *Repository) transfer(ctx context.Context, name string, part *os.File, offset int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(r.patience, func() { cancel(r.silenceError()) })
	defer silence.Stop()
	response, err := r.request(ctx, http.MethodGet, name, offset)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		offset = 0
	case status == http.StatusRequestedRangeNotSatisfiable && offset > 0: // The part is whole.
		return nil
	case status != http.StatusPartialContent:
		return fmt.Errorf("the Hub answered %s", response.Status)
	}
	bar := progress.New(os.Stderr, name+" (MB)", int(response.ContentLength/megabyte))
	defer bar.Close()
	_, err = io.Copy(io.NewOffsetWriter(part, offset), &watchedReader{Reader: response.Body, silence: silence, patience: r.patience, bar: bar})
	return err
}

// publish checks the content where the blob is named by its SHA-256, as weights are.
func publish(part *os.File, blob string) error {
	if want := filepath.Base(blob); len(want) == hex.EncodedLen(sha256.Size) {
		err := checkDigest(part, "", want)
		if errors.Is(err, errChecksum) {
			// A small file is named as Git names it.
			err = checkDigest(part, fmt.Sprintf("blob %d\x00", size(part)), want)
		}
		if err != nil {
			return err
		}
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return os.Rename(part.Name(), blob)
}

func checkDigest(part *os.File, header, want string) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.MultiReader(strings.NewReader(header), io.NewSectionReader(part, 0, size(part)))); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != want {
		return errChecksum
	}
	return nil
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
	w.unshown += count
	if w.unshown >= megabyte {
		w.bar.Add(w.unshown / megabyte)
		w.unshown %= megabyte
	}
	return count, err
}
