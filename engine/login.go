package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const loginFormat = 1

// A login is the reader that a migration made, as kept in the user's config folder.
type login struct {
	Format int `json:"format"`
	// Server tells a person which file is which.
	Server   string `json:"server"`
	Name     string `json:"name"`
	Password string `json:"password"`
}

// loginPath depends on who logs in where, and not on the password.
func loginPath(address address) (string, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	url, parameters := address.url, address.url.Query()
	parts := []string{
		cmp.Or(parameters.Get("user"), url.User.Username()),
		cmp.Or(parameters.Get("host"), strings.ToLower(url.Hostname())),
		cmp.Or(parameters.Get("port"), url.Port(), address.vendor.port),
	}
	if !address.vendor.schemasAreDatabases {
		parts = append(parts, address.database())
	}
	digest := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return filepath.Join(config, "textsql", "logins", fmt.Sprintf("%s-%x.json", address.vendor.dialect, digest[:8])), nil
}

// readLogin returns nil if no migration has saved a reader for the address.
func readLogin(address address) (*login, error) {
	path, err := loginPath(address)
	if err != nil {
		return nil, nil //nolint:nilerr // With no config folder, nothing was saved.
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var reader login
	if json.Unmarshal(content, &reader) != nil || reader.Format != loginFormat {
		return nil, fmt.Errorf("%s is not a saved login of format %d: delete it and run 'textsql migrate' again", path, loginFormat)
	}
	return &reader, nil
}

// ensureLogin makes the saved reader exist on the server. Its name is random,
// so that it is never another person's login whose password gets set.
func ensureLogin(ctx context.Context, address address, server session) (*login, error) {
	path, err := loginPath(address)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "lock"))
	// A cluster's home folder may have no locks. At worst two migrations then make a reader each.
	_ = lock.Lock()
	defer lock.Close()

	reader, err := readLogin(address)
	if err != nil {
		return nil, err
	}
	if reader == nil {
		// The prefix meets the servers' rules on kinds of character.
		reader = &login{loginFormat, address.String(), "textsql_" + strings.ToLower(rand.Text()[:10]), "Tq_7" + rand.Text()}
		content, _ := json.MarshalIndent(reader, "", "  ")
		if err := renameio.WriteFile(path, content, 0o600); err != nil {
			return nil, err
		}
	}
	vendor := address.vendor
	found, err := fetch(ctx, server, vendor.about(vendor.findLogin, reader.Name))
	if err != nil {
		return nil, err
	}
	return reader, runAll(ctx, server, vendor.setLogin(*reader, len(found) > 0)...)
}

// createOrAlter starts a statement that sets a login's password.
func createOrAlter(exists bool) string {
	if exists {
		return "ALTER"
	}
	return "CREATE"
}
