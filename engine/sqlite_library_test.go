package engine

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFullTextTablesAreReadUnderTheGuard(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.sqlite")
	library, err := fullTextLibrary()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	const writable = 1
	maker, err := connect(library, path, writable)
	if err != nil {
		t.Fatal(err)
	}
	err = maker.execute(`CREATE VIRTUAL TABLE note USING FTS5(title, body);
		INSERT INTO note VALUES ('a', 'the quick fox'), ('b', 'a slow dog');
		CREATE VIRTUAL TABLE old USING fts4(body); INSERT INTO old VALUES ('lazy cat');
		CREATE VIRTUAL TABLE box USING rtree(id, low, high); INSERT INTO box VALUES (1, 0, 5)`)
	maker.close()
	if err != nil {
		t.Fatal(err)
	}
	expectUntouched(t, filepath.Dir(path))
	database := open(t, path)
	expectRows(t, database, "SELECT title, highlight(note, 1, '[', ']') FROM note WHERE note MATCH 'fox' ORDER BY rank", rows{{"a", "the quick [fox]"}})
	expectRows(t, database, "SELECT body, id, sqrt(4) FROM old, box WHERE old MATCH 'cat' AND low < 1", rows{{"lazy cat", int64(1), 2.0}})
	for _, sql := range []string{"INSERT INTO note(note) VALUES ('rebuild')", "DELETE FROM note", "PRAGMA user_version = 1", "SELECT 1; DROP TABLE note"} {
		expectError(t, database, sql, Limits{}, ErrRefused)
	}
	expectError(t, database, "SELECT length(randomblob(600000000))", Limits{}, ErrTooLarge)
	expectError(t, database, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n", Limits{Timeout: 20e6}, ErrTimeout)
	schema, err := database.Schema(t.Context())
	if err != nil || len(schema.Tables) != 3 || len(schema.Table("note").Columns) != 2 {
		t.Errorf("got %+v, %v", schema, err)
	}
}
