package hub

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are the Python client's environment variables.
type settings struct {
	cache, endpoint, token string
	offline                bool
	patience               time.Duration // How long the server may send nothing.
}

func readSettings() (settings, error) {
	userHome, homeError := os.UserHomeDir()
	path := func(variable, otherwise string) string {
		value := os.Expand(os.Getenv(variable), func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) })
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			return filepath.Join(userHome, rest)
		}
		return cmp.Or(value, otherwise)
	}
	home := path("HF_HOME", filepath.Join(path("XDG_CACHE_HOME", filepath.Join(userHome, ".cache")), "huggingface"))
	s := settings{
		cache:    path("HF_HUB_CACHE", path("HUGGINGFACE_HUB_CACHE", filepath.Join(home, "hub"))),
		endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		offline:  isSet("HF_HUB_OFFLINE") || isSet("TRANSFORMERS_OFFLINE"),
		patience: time.Minute,
	}
	if homeError != nil && !filepath.IsAbs(s.cache) {
		return s, fmt.Errorf("cannot place the model cache: set HF_HOME (%w)", homeError)
	}
	if seconds, err := strconv.ParseInt(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 10, 32); err == nil && seconds > 0 {
		s.patience = time.Duration(seconds) * time.Second
	}
	if !isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		stored, _ := os.ReadFile(path("HF_TOKEN_PATH", filepath.Join(home, "token"))) // Most users have never logged in.
		s.token = strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(stored)))
	}
	return s, nil
}

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv(variable)))
}
