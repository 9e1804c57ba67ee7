package reports

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/internal/atomicfile"
)

const (
	// PageFile is the HTML report within a report's folder.
	PageFile = "report.html"
	// MarkerFile tells a report's folder from a user's own, and lists the report's files.
	MarkerFile = ".textsql-report"

	tablesFolder  = "tables"
	figuresFolder = "figures"
)

// A listing is the content of MarkerFile.
type listing struct {
	FormatVersion int `json:"format_version"`
	// Files has the SHA-256 of each file, by its path within the folder.
	Files map[string]string `json:"files"`
}

// WriteFolder writes the page, tables/NAME in each table format and figures/NAME
// in each figure format, whole or not at all. An earlier report's other files
// go, unless they have been edited. A user's own files stay.
func (r *Report) WriteFolder(ctx context.Context, path string) error {
	files := r.files()
	earlier, listed := readListing(path)
	if !listed {
		earlier = recognizeFiles(path)
	}
	err := atomicfile.WriteFolder(path, MarkerFile, func(folder string) error {
		if err := errors.Join(os.Mkdir(filepath.Join(folder, tablesFolder), 0o777), os.Mkdir(filepath.Join(folder, figuresFolder), 0o777)); err != nil {
			return err
		}
		written := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			target := filepath.Join(path, name)
			_, isOurs := earlier[name]
			if _, err := os.Lstat(target); err == nil && !isOurs {
				return fmt.Errorf("%s is not from an earlier report, and this one has a file of that name: move it, or choose another folder", target)
			}
			if err := cmp.Or(ctx.Err(), atomicfile.Write(filepath.Join(folder, name), files[name])); err != nil {
				return err
			}
			written[name] = digestOf(filepath.Join(folder, name))
		}
		return atomicfile.WriteJSON(filepath.Join(folder, MarkerFile), listing{2, written})
	})
	if err != nil {
		return err
	}
	for name, digest := range earlier {
		if files[name] == nil && filepath.IsLocal(name) && digest != "" && digest == digestOf(filepath.Join(path, name)) {
			err = errors.Join(err, os.Remove(filepath.Join(path, name)))
		}
	}
	return err
}

// files returns what fills each file, by its path within the folder.
func (r *Report) files() map[string]func(io.Writer) error {
	files := map[string]func(io.Writer) error{PageFile: r.WriteHTML}
	uses := map[string]int{}
	add := func(kind, name string, formats []Format, write func(io.Writer, Format) error) {
		stem := filepath.Join(kind, cmp.Or(Slug(name), "untitled"))
		if uses[stem]++; uses[stem] > 1 {
			stem += fmt.Sprint("_", uses[stem])
		}
		for _, format := range formats {
			files[stem+format.Extension()] = func(writer io.Writer) error { return write(writer, format) }
		}
	}
	for _, table := range r.Tables {
		add(tablesFolder, table.Name, tableFormats, func(writer io.Writer, format Format) error { return WriteTables(writer, format, table) })
	}
	for _, figure := range r.Figures {
		add(figuresFolder, figure.Name, figureFormats, figure.Write)
	}
	return files
}

func readListing(folder string) (files map[string]string, found bool) {
	var stored listing
	content, err := os.ReadFile(filepath.Join(folder, MarkerFile))
	found = err == nil && json.Unmarshal(content, &stored) == nil
	return stored.Files, found
}

// recognizeFiles stands in for the list that a marker of format 1 lacks. A table
// or figure is a report's if it is there in several formats, and one of them
// bears textsql's signature. It gets a digest, and so may be removed, only if it
// is there in every format and none is newer than the marker, which was written last.
func recognizeFiles(folder string) map[string]string {
	marker, err := os.Stat(filepath.Join(folder, MarkerFile))
	if err != nil {
		return nil
	}
	files := map[string]string{PageFile: ""}
	for _, kind := range []struct {
		pattern, signature string
		formats            []Format
	}{
		{tablesFolder + "/*.tex", `\toprule`, tableFormats},
		{figuresFolder + "/*.svg", `<text xml:space="preserve" textLength=`, figureFormats},
	} {
		signed, _ := fs.Glob(os.DirFS(folder), kind.pattern)
		for _, name := range signed {
			content, _ := os.ReadFile(filepath.Join(folder, name))
			stem := strings.TrimSuffix(name, filepath.Ext(name))
			var present []string
			untouched := 0
			for _, format := range kind.formats {
				if info, err := os.Lstat(filepath.Join(folder, stem+format.Extension())); err == nil {
					present = append(present, stem+format.Extension())
					if !info.ModTime().After(marker.ModTime()) {
						untouched++
					}
				}
			}
			if len(present) < 2 || !bytes.Contains(content, []byte(kind.signature)) {
				continue
			}
			for _, sibling := range present {
				files[sibling] = ""
				if untouched == len(kind.formats) {
					files[sibling] = digestOf(filepath.Join(folder, sibling))
				}
			}
		}
	}
	return files
}

// digestOf is empty for a file that cannot be read.
func digestOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}
