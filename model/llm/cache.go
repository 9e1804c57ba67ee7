package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// CacheFolder returns Cache or, where that is empty, the folder textsql in the user's cache.
func (o Options) CacheFolder() (string, error) {
	if o.Cache != "" {
		return o.Cache, nil
	}
	folder, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; name a folder with --cache", err)
	}
	return filepath.Join(folder, "textsql"), nil
}

// A replyCache is a folder with one file for each reply, which needs no lock and
// so can be shared by the jobs of a cluster. The empty one keeps nothing.
type replyCache string

func openReplyCache(root string) (replyCache, error) {
	if root == "" {
		return "", nil
	}
	folder := filepath.Join(root, "replies-v1")
	// Replies may quote a private database.
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the cache of replies: %w; choose another with --cache", err)
	}
	return replyCache(folder), nil
}

func (c replyCache) path(key string) string {
	return filepath.Join(string(c), key[:2], key[2:]+".json")
}

// read takes a damaged file for an absent one.
func (c replyCache) read(key string) (reply Reply, found bool) {
	if c == "" {
		return reply, false
	}
	content, err := os.ReadFile(c.path(key))
	found = err == nil && json.Unmarshal(content, &reply) == nil
	return reply, found
}

func (c replyCache) write(key string, reply Reply) error {
	if c == "" {
		return nil
	}
	content, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	// A torn file is no JSON, and so is absent. That saves waiting for the disk after every reply.
	if err = os.WriteFile(c.path(key), content, 0o666); errors.Is(err, fs.ErrNotExist) {
		err = cmp.Or(os.MkdirAll(filepath.Dir(c.path(key)), 0o777), os.WriteFile(c.path(key), content, 0o666))
	}
	return err
}
