package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"textsql/engine"
)

// A Location is where the database of one db_id is.
type Location struct {
	// Path is a SQLite file or a server's URL, which may hold a password.
	Path    string
	Missing bool
	// InRow marks a database that is built in memory from its rows' statements. It has no Path.
	InRow bool
	// Suite lists the other .sqlite files in the database's own folder: Spider's test suite.
	Suite []string
	// err says why a folder that may hold the database could not be listed. Opening the database reports it.
	err error
}

// IsURL tells a server from a file.
func (l Location) IsURL() bool { return engine.IsURL(l.Path) }

// files returns the database's file and then its suite, or nothing where it is no file.
func (l Location) files() []string {
	if l.Missing || l.InRow || l.IsURL() || l.err != nil {
		return nil
	}
	return append([]string{l.Path}, l.Suite...)
}

var databaseExtensions = []string{".sqlite", ".sqlite3", ".db"}

// A root is a folder of databases, one SQLite file or a server.
type root struct {
	path   string
	folder *listedFolder // nil unless path is a folder
	// id is set for a file that is not named after its db_id.
	id string
}

// soleID is the db_id that a file or server goes by.
func (r root) soleID() string {
	if !engine.IsURL(r.path) {
		return cmp.Or(r.id, stem(r.path))
	}
	address, err := url.Parse(engine.Redact(r.path))
	if err != nil {
		return "database" // Connecting reports the fault.
	}
	return cmp.Or(strings.Trim(address.Path, "/"), "database")
}

func (r root) locate(id string) (Location, bool) {
	if r.folder == nil {
		return Location{Path: r.path}, engine.IsURL(r.path) || foldName(r.soleID()) == foldName(id)
	}
	if own := r.folder.find(id); isFolder(own) || isDenied(own) {
		folder := listFolder(own)
		if path := folder.findDatabase(id); path != "" {
			location := Location{Path: path}
			for _, name := range folder.names() {
				// macOS leaves hidden "._x.sqlite" files in archives.
				if other := filepath.Join(own, name); filepath.Ext(name) == ".sqlite" && name[0] != '.' && other != path && isFile(other) {
					location.Suite = append(location.Suite, other)
				}
			}
			return location, true
		} else if folder.err != nil {
			return Location{Path: own, err: folder.err}, true
		}
	}
	path := r.folder.findDatabase(id)
	if path == "" && r.folder.err != nil {
		return Location{Path: r.path, err: r.folder.err}, true
	}
	return Location{Path: path}, path != ""
}

// A listedFolder finds entries by name. Going through its listing keeps a
// db_id such as "../x" from reaching outside it.
type listedFolder struct {
	path   string
	names  func() []string
	folded func() map[string]string
	// err is set once names has failed.
	err error
}

func listFolder(path string) *listedFolder {
	folder := &listedFolder{path: path}
	folder.names = sync.OnceValue(func() (names []string) {
		entries, err := os.ReadDir(path)
		if err == nil {
			_, err = os.Stat(path + "/.") // The right to list a folder is not the right to enter it.
		}
		if !errors.Is(err, fs.ErrNotExist) {
			folder.err = err
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	})
	folder.folded = sync.OnceValue(func() map[string]string {
		folded := map[string]string{}
		for _, name := range folder.names() {
			folded[foldName(name)] = name
		}
		return folded
	})
	return folder
}

// foldName ignores what file systems do: case on Windows, and how accents are composed on macOS.
func foldName(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// find returns the path of the entry, or "".
func (f *listedFolder) find(name string) string {
	if _, exact := slices.BinarySearch(f.names(), name); !exact {
		if name = f.folded()[foldName(name)]; name == "" {
			return ""
		}
	}
	return filepath.Join(f.path, name)
}

func (f *listedFolder) findDatabase(id string) string {
	for _, extension := range databaseExtensions {
		if path := f.find(id + extension); isFile(path) || isDenied(path) {
			return path
		}
	}
	return ""
}

// isDenied reports whether permissions hide what is at path. That must not pass for nothing being there.
func isDenied(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrPermission)
}

// addGiven adds a place that the user named.
func (c *Catalog) addGiven(location string) error {
	if isDataSet(location) {
		return c.addDataSet(location)
	}
	if !engine.IsURL(location) {
		if _, err := os.Stat(location); err != nil {
			return fmt.Errorf("no databases: %w", inFile(location, err))
		}
	}
	if !isFolder(location) {
		c.roots = append(c.roots, root{path: location})
		return nil
	}
	// It may be a benchmark's own folder, or the database folder within that.
	c.addSurroundings(location, "")
	c.addTablesFiles(listFolder(filepath.Join(location, "..")), "")
	return nil
}

func (c *Catalog) addFolder(path string) {
	if (isFolder(path) || isDenied(path)) && !slices.ContainsFunc(c.roots, func(r root) bool { return r.path == path }) {
		c.roots = append(c.roots, root{path: path, folder: listFolder(path)})
	}
}

// addSurroundings adds a folder, and the database folders and tables files in it.
func (c *Catalog) addSurroundings(path, split string) {
	folder := listFolder(path)
	if split == "" {
		c.addFolder(path)
	}
	for _, name := range ownSplitFirst(folder.names(), split) {
		if kind := strings.ToLower(name[strings.LastIndexByte(name, '_')+1:]); kind == "database" || kind == "databases" {
			c.addFolder(filepath.Join(path, name))
			if nested := filepath.Join(path, name, name); isFolder(nested) { // BIRD's archives unpack so.
				c.addFolder(nested)
			}
		}
	}
	c.addFolder(path)
	c.addTablesFiles(folder, split)
}

func (c *Catalog) addTablesFiles(folder *listedFolder, split string) {
	for _, name := range ownSplitFirst(folder.names(), split) {
		path := filepath.Join(folder.path, name)
		if (name == "tables.json" || strings.HasSuffix(name, "_tables.json")) && name[0] != '.' && !slices.Contains(c.tablesFiles, path) {
			c.addTablesFile(path, false)
		}
	}
}

// ownSplitFirst makes Spider's test.json prefer test_database and test_tables.json.
func ownSplitFirst(names []string, split string) []string {
	split, _, _ = strings.Cut(split, "_")
	var own, others []string
	for _, name := range names {
		if strings.HasPrefix(name, split+"_") {
			own = append(own, name)
		} else {
			others = append(others, name)
		}
	}
	return append(own, others...)
}

// soleDatabase returns the db_id of the one file or server that was given, or "".
func (c *Catalog) soleDatabase() string {
	single := slices.DeleteFunc(slices.Clone(c.roots), func(r root) bool { return r.folder != nil })
	if len(single) != 1 {
		return ""
	}
	return single[0].soleID()
}

// companion finds a file or folder that lies in a database's own folder, whether or not the database does.
func (c *Catalog) companion(id, name string) string {
	for _, root := range c.roots {
		if root.folder == nil {
			continue
		}
		if own := root.folder.find(id); isFolder(own) {
			if path := listFolder(own).find(name); path != "" {
				return path
			}
		}
	}
	return ""
}
