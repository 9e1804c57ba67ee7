package ingest

import (
	"cmp"
	"errors"
	"iter"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A Snippet is ORM code for one database.
type Snippet struct {
	// Index is the record's own "index" if it has one, else its position in the file.
	Index      int
	DatabaseID string
	Code       string
}

// ReadSnippets streams a JSON or JSON Lines file whose records have a db_id, and
// code under "code" or, as in Dialect-SQL's released pools, under "query".
func ReadSnippets(path string) iter.Seq2[Snippet, error] { return readSnippets(path, true) }

// Snippets is ReadSnippets for the catalog's databases, and comes before any of them is opened.
// Where there is only one, a record needs no db_id.
func (c *Catalog) Snippets(path string) iter.Seq2[Snippet, error] {
	sole := c.soleDatabase()
	return func(yield func(Snippet, error) bool) {
		// A server must know all the db_ids before the first is used, and a pipe can be read only once.
		onServer := sole != "" && c.selectedIDs == nil && c.Locate(sole).IsURL()
		var held []Snippet
		ids, implied := map[string]bool{}, true
		for snippet, err := range readSnippets(path, sole == "") {
			implied = implied && snippet.DatabaseID == ""
			snippet.DatabaseID = cmp.Or(snippet.DatabaseID, sole)
			if onServer && err == nil {
				held = append(held, snippet)
				ids[snippet.DatabaseID] = true
			} else if !yield(snippet, err) || err != nil {
				return
			}
		}
		if onServer {
			c.selectedIDs = func() ([]string, bool, error) { return slices.Sorted(maps.Keys(ids)), implied, nil }
		}
		for _, snippet := range held {
			if !yield(snippet, nil) {
				return
			}
		}
	}
}

func readSnippets(path string, needsID bool) iter.Seq2[Snippet, error] {
	return produce(func(emit func(Snippet) bool) error {
		text, err := openText(path)
		if err != nil {
			return inFile(path, err)
		}
		defer text.Close()
		position := 0
		for value, err := range jsonValues(text, knownContainers) {
			var snippet Snippet
			if err == nil {
				snippet, err = value.snippet(position, needsID)
			}
			if err != nil {
				return inFile(path, err)
			}
			if position++; !emit(snippet) {
				return nil
			}
		}
		if position == 0 {
			return inFile(path, errors.New("the file has no records"))
		}
		return nil
	})
}

func (v jsonValue) snippet(position int, needsID bool) (snippet Snippet, err error) {
	fields, code := v.record(), v.Get("code")
	if !code.Exists() {
		code = v.Get("query")
	}
	switch {
	case !code.Exists() || needsID && !fields.has(fieldDatabase):
		return snippet, fields.errorf(`a record needs "db_id" and "code", but this one has: %s`, listed(fields.names))
	case code.Type != gjson.String && code.Type != gjson.Null:
		return snippet, fields.errorf("the code must be a string")
	case !utf8.ValidString(code.Str):
		return snippet, fields.errorf("the text is not UTF-8: save the file as UTF-8")
	case fields.values[fieldIndex] != "":
		position, err = fields.index()
	}
	return Snippet{position, fields.values[fieldDatabase], code.Str}, err
}
