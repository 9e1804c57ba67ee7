package hub

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"textsql/internal/atomicfile"
	"textsql/internal/testenv"
)

const (
	commit  = "0123456789abcdef0123456789abcdef01234567"
	weights = "the weights"
)

// fakeHub answers as the Hub does, and sends large files to a store on another port.
type fakeHub struct {
	cache                string
	requests, transfers  atomic.Int32
	hubToken, storeToken atomic.Value
	asked                atomic.Value // the last range
}

func startHub(t *testing.T) *fakeHub {
	hub := &fakeHub{cache: t.TempDir()}
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hub.transfers.Add(1)
		hub.storeToken.Store(r.Header.Get("Authorization"))
		switch r.URL.Path {
		case "/corrupt":
			fmt.Fprint(w, "other bytes")
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, weights[:5])
		case "/flaky": // Each answer breaks off after four bytes.
			var offset int
			if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset); err == nil {
				w.Header().Set("Content-Length", fmt.Sprint(len(weights)-offset))
				w.WriteHeader(http.StatusPartialContent)
			}
			w.Header().Set("Content-Length", fmt.Sprint(len(weights)))
			fmt.Fprint(w, weights[offset:min(offset+4, len(weights))])
		case "/ranged":
			hub.asked.Store(r.Header.Get("Range"))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(weights))
		case "/dropped":
			panic(http.ErrAbortHandler)
		case "/stalled":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			fmt.Fprint(w, weights)
		}
	}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hub.requests.Add(1)
		hub.hubToken.Store(r.Header.Get("Authorization"))
		if !strings.HasPrefix(r.URL.Path, "/owner/model/resolve/") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("X-Repo-Commit", commit)
		switch name := path.Base(r.URL.Path); name {
		case "absent":
			w.Header().Set("X-Error-Code", "EntryNotFound")
			w.WriteHeader(http.StatusNotFound)
		case "gated":
			w.Header().Set("X-Error-Code", "GatedRepo")
			w.WriteHeader(http.StatusForbidden)
		case "odd-tag":
			w.Header().Set("Etag", `"../../outside"`)
		default:
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(weights))))
			http.Redirect(w, r, store.URL+"/"+name+"?signature=s3cret", http.StatusFound)
		}
	}))
	t.Cleanup(store.Close)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"HF_HOME": t.TempDir(), "HF_HUB_CACHE": hub.cache, "HF_ENDPOINT": server.URL, "HF_TOKEN": "secret",
		"HF_HUB_OFFLINE": "", "TRANSFORMERS_OFFLINE": "", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "",
	} {
		t.Setenv(name, value)
	}
	return hub
}

func read(t *testing.T, model, name string) (string, error) {
	repository, err := Open(t.Context(), model)
	if err != nil {
		return "", err
	}
	content, err := repository.Read(t.Context(), name)
	return string(content), err
}

func TestDownloadsOnceAndKeepsTheTokenFromTheStore(t *testing.T) {
	hub := startHub(t)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := read(t, "owner/model", "folder/model.safetensors")
			return err
		})
	}
	if err := group.Wait(); err != nil || hub.transfers.Load() != 1 {
		t.Fatalf("%d transfers: %v", hub.transfers.Load(), err)
	}
	if hub.hubToken.Load() != "Bearer secret" || hub.storeToken.Load() != "" {
		t.Errorf("the Hub got %q and the store %q", hub.hubToken.Load(), hub.storeToken.Load())
	}
	_, _ = read(t, "owner/model", "absent")

	hub.requests.Store(0)
	if content, err := read(t, "owner/model", "folder/model.safetensors"); err != nil || content != weights {
		t.Errorf("read %q: %v", content, err)
	}
	if _, err := read(t, "owner/model", "absent"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an absent file: %v", err)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	if _, err := read(t, "owner/model", "other"); !errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), "HF_HUB_OFFLINE") {
		t.Errorf("offline: %v", err)
	}
	if hub.requests.Load() != 0 {
		t.Errorf("%d requests for what the cache knows", hub.requests.Load())
	}
}

func TestFailuresNameTheCauseAndCacheNothing(t *testing.T) {
	hub := startHub(t)
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
	for _, test := range []struct{ model, name, want string }{
		{"owner/model", "corrupt", "checksum"},
		{"owner/model", "cut", "unexpected EOF"},
		{"owner/model", "stalled", "sent nothing"},
		{"owner/model", "dropped", "EOF"},
		{"owner/model", "gated", "accept its terms"},
		{"owner/model", "odd-tag", "not the Hub"},
		{"owner/model", "../up", "leads out"},
		{"owner/private", "config.json", "HF_TOKEN"},
		{"./no/folder", "config.json", "neither a folder nor"},
		{"hub.go", "config.json", "is a file"},
		{".", "config.json", "no such file"},
	} {
		if _, err := read(t, test.model, test.name); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s of %s: got %v, want %q", test.name, test.model, err, test.want)
		}
	}
	if exists(hub.blob()) {
		t.Error("a failed download left a blob")
	}
}

func (h *fakeHub) blob() string {
	return filepath.Join(h.cache, "models--owner--model", "blobs", fmt.Sprintf("%x", sha256.Sum256([]byte(weights))))
}

func TestABrokenDownloadGoesOn(t *testing.T) {
	for _, test := range []struct {
		left, name, lastRange string
		transfers             int32
	}{
		{"", "flaky", "", 3},
		{weights[:5], "ranged", "bytes=5-", 1},
		{weights, "ranged", "bytes=11-", 1},
		{"junk", "ranged", "", 2},
		{weights[:5], "a-store-without-ranges", "", 1},
	} {
		hub := startHub(t)
		hub.asked.Store("")
		if err := atomicfile.WriteBytes(hub.blob()+".killed"+partSuffix, []byte(test.left)); err != nil {
			t.Fatal(err)
		}
		content, err := read(t, "owner/model", test.name)
		files, _ := os.ReadDir(filepath.Dir(hub.blob()))
		if err != nil || content != weights || hub.transfers.Load() != test.transfers || hub.asked.Load() != test.lastRange || len(files) != 1 {
			t.Errorf("%+v: read %q in %d transfers, the last of %q, and left %v: %v", test, content, hub.transfers.Load(), hub.asked.Load(), files, err)
		}
	}
}

func TestDownloadsNeedNoLocks(t *testing.T) {
	hub := startHub(t)
	if err := os.WriteFile(filepath.Join(hub.cache, ".locks"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if content, err := read(t, "owner/model", "flaky"); err != nil || content != weights {
				t.Errorf("read %q: %v", content, err)
			}
		})
	}
	group.Wait()
}

func TestTheCachesPathMayHoldVariables(t *testing.T) {
	t.Setenv("SCRATCH", "/scratch")
	t.Setenv("HF_HUB_CACHE", "${SCRATCH}/$UNSET_HERE")
	if settings, err := readSettings(); err != nil || settings.cache != "/scratch/$UNSET_HERE" {
		t.Errorf("got %q, %v", settings.cache, err)
	}
}

func TestPythonReadsOurCache(t *testing.T) {
	python := testenv.Python(t)
	startHub(t)
	if _, err := read(t, "owner/model", "model.safetensors"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	const script = `import huggingface_hub as h; print(open(h.hf_hub_download("owner/model", "model.safetensors")).read(), end="")`
	if output, err := exec.CommandContext(t.Context(), python, "-c", script).Output(); err != nil || string(output) != weights {
		t.Errorf("Python read %q: %v", output, err)
	}
}

func TestBusyHubAndGitDigest(t *testing.T) {
	startHub(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// The description and the transfer each fail once.
		if status := map[int32]int{1: http.StatusTooManyRequests, 3: http.StatusBadGateway}[requests.Add(1)]; status != 0 {
			w.WriteHeader(status)
			return
		}
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("blob 2\x00{}"))))
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)
	repository, err := Open(t.Context(), "owner/model")
	if err != nil {
		t.Fatal(err)
	}
	if content, err := repository.Read(t.Context(), "config.json"); err != nil || string(content) != "{}" {
		t.Errorf("got %q, %v", content, err)
	}
}
