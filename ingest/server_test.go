package ingest

import (
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

func TestDatabasesOnAServer(t *testing.T) {
	original, err := engine.BuildSQLite(t.Context(), "CREATE TABLE room(site TEXT, num INTEGER); CREATE TABLE desk(room INTEGER); CREATE TABLE other(a INTEGER); INSERT INTO room VALUES ('north', 1)")
	check(t, err)
	defer original.Close()
	for _, url := range enginetest.URLs(t) {
		id, folder := enginetest.Migrate(t, url, original), t.TempDir()
		write(t, folder, "tables.json", strings.Replace(roomTables, "campus", id, 1))
		source, _ := load(t, write(t, folder, "q.csv", "question,sql,db_id\nq,SELECT 1,"+id), Options{Databases: []string{url}})
		schema, err := source.SampledSchema(t.Context(), id)
		check(t, err)
		expect(t, "the table of another db_id", schema.Table("other"), (*dataset.Table)(nil))
		expect(t, "examples", schema.Table("room").Column("site").Examples, []any{"north"})

		out := filepath.Join(folder, "stored")
		_, err = source.WriteFolder(t.Context(), out)
		check(t, err)
		check(t, source.Close())
		stored, _ := load(t, out, Options{})
		expect(t, "the URL is not stored", stored.Locate(id), Location{Missing: true})
	}
}
