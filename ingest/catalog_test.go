package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"textsql/dataset"
)

const roomTables = `[{"db_id": "campus", "table_names_original": ["room", "sqlite_sequence", "desk"],
	"column_names_original": [[-1, "*"], [0, "site"], [0, "num"], [1, "seq"], [2, "room"]],
	"column_types": ["text", "text", "number", "text", "number"],
	"column_descriptions": ["*", "", "on the door", "", ""],
	"primary_keys": [[2, 1]], "foreign_keys": [[4, 2], [4, 2]]}]`

// campus lays out a small benchmark as BIRD's train split is, and returns its question file.
func campus(t *testing.T) string {
	folder := t.TempDir()
	const own = "train_databases/train_databases/campus/"
	writeDatabase(t, folder, own+"campus.sqlite", `
		CREATE TABLE room(site TEXT, num INTEGER, "floor plan", PRIMARY KEY(site, num));
		INSERT INTO room VALUES ('north', 1, x'00ff'), (CAST(x'ff' AS TEXT), 2, 1.0)`)
	write(t, folder, own+"database_description/Room.csv", "\ufefforiginal_column_name,column_name,column_description,data_format,value_description\r\n"+
		"Site ,site,where it is,text,\"north \x95\r\n or south\"\r\nfloor_plan,,a scan,,,stray\r\nwing,,not there,,\r\n")
	write(t, folder, "train_tables.json", roomTables)
	return write(t, folder, "train.json", `[
		{"db_id": "campus", "question": "Rooms?", "evidence": "", "SQL": "SELECT * FROM room"},
		{"db_id": "campus", "question": "Sites?", "evidence": "e", "SQL": "SELECT site FROM room", "difficulty": "simple", "alternatives": ["SELECT 1"]}]`)
}

func TestSchemaComesFromTheDatabase(t *testing.T) {
	source, _ := load(t, campus(t), Options{})
	expect(t, "benchmark", source.Benchmark, dataset.BIRD)
	schema, err := source.SampledSchema(t.Context(), "campus")
	check(t, err)
	expect(t, "tables", schema.Tables, []dataset.Table{{Name: "room", PrimaryKey: []string{"site", "num"}, Columns: []dataset.Column{
		{Name: "site", Type: "TEXT", Description: "where it is; north or south", Examples: []any{"north", "\xff"}},
		{Name: "num", Type: "INTEGER", Description: "on the door", Examples: []any{int64(1), int64(2)}},
		{Name: "floor plan", Description: "a scan", Examples: []any{[]byte{0, 0xff}, 1.0}},
	}}})
	if warnings := source.Warnings(); len(warnings) != 1 || !strings.HasSuffix(warnings[0], "Room.csv describes columns that the table room lacks: wing") {
		t.Errorf("warnings: %q", warnings)
	}
	expect(t, "inputs", convert(source.Inputs(), filepath.Base), []string{"train.json", "campus.sqlite", "Room.csv", "train_tables.json"})
}

func TestSchemaOfAnAbsentDatabase(t *testing.T) {
	folder := t.TempDir()
	catalog, err := OpenCatalog(Options{Tables: write(t, folder, "mine.json", roomTables)})
	check(t, err)
	schema, err := catalog.Schema(t.Context(), "campus")
	check(t, err)
	expect(t, "tables", schema.Tables, []dataset.Table{
		{Name: "room", PrimaryKey: []string{"num", "site"}, Columns: []dataset.Column{{Name: "site", Type: "text"}, {Name: "num", Type: "number", Description: "on the door"}}},
		{Name: "desk", Columns: []dataset.Column{{Name: "room", Type: "number"}}, ForeignKeys: []dataset.ForeignKey{{Columns: []string{"room"}, Parent: "room", ParentColumns: []string{"num"}}}},
	})
	if _, err := catalog.Schema(t.Context(), "other"); !errors.Is(err, ErrNoSchema) {
		t.Errorf("got %v", err)
	}
	_, err = catalog.OpenDatabase(t.Context(), "campus")
	expectError(t, err, `"campus" is missing`)

	_, err = OpenCatalog(Options{Tables: write(t, folder, "other.json", `[{"name": "t"}]`)})
	expectError(t, err, "other.json: line 1: expected db_id and table_names_original")
	catalog, err = OpenCatalog(Options{Tables: write(t, folder, "key.json", strings.Replace(roomTables, "[4, 2]", "[4, 9]", 1))})
	check(t, err)
	_, err = catalog.Schema(t.Context(), "campus")
	expectError(t, err, "key.json", "the foreign key [4, 9]")
}

func TestLocate(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{
		"set/database/a/a.sqlite", "set/database/a/a2.sqlite", "set/database/a/a.sqlite-wal", "set/database/a/a.sqlite-shm", "set/database/a/._a.sqlite",
		"set/database/b.sqlite", "set/database/c.sqlite", "set/test_database/c/c.sqlite", "set/Cafe\u0301.db",
		"set/database/d.sqlite", "given/d/d.sqlite", "outside.sqlite",
	} {
		write(t, folder, name, "")
	}
	path := write(t, folder, "set/test.csv", "question,sql,db_id\nq,s,a\n")
	source, _ := load(t, path, Options{Databases: []string{filepath.Join(folder, "given")}})
	at := func(name string) string { return filepath.Join(folder, name) }
	for id, want := range map[string]Location{
		"a":          {Path: at("set/database/a/a.sqlite"), Suite: []string{at("set/database/a/a2.sqlite")}},
		"b":          {Path: at("set/database/b.sqlite")},
		"c":          {Path: at("set/test_database/c/c.sqlite")},
		"café":       {Path: at("set/Cafe\u0301.db")},
		"d":          {Path: at("given/d/d.sqlite")},
		"../outside": {Missing: true},
		"e":          {Missing: true},
	} {
		expect(t, id, source.Locate(id), want)
	}

	unread, _ := load(t, path, Options{})
	for _, input := range []string{path, at("set/database/b.sqlite"), at("set/database/a/a2.sqlite")} {
		expectError(t, unread.CheckOutput(input), "also an input")
	}
	check(t, unread.CheckOutput(write(t, folder, "set/b.jsonl", "")))
}

func TestOpenSingle(t *testing.T) {
	path := filepath.Join(filepath.Dir(campus(t)), "train_databases/train_databases/campus/campus.sqlite")
	catalog, id, err := OpenSingle(path)
	check(t, err)
	schema, err := catalog.SampledSchema(t.Context(), id)
	check(t, err)
	expect(t, "description", schema.Table("room").Column("floor plan").Description, "a scan")
	_, _, err = OpenSingle(filepath.Dir(path))
	expectError(t, err, "is a folder")
}

func TestSchemasAreSharedAndSurviveCancellation(t *testing.T) {
	source, _ := load(t, campus(t), Options{})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := source.Schema(cancelled, "campus"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	schemas := make([]*dataset.Schema, 8)
	var group sync.WaitGroup
	for i := range schemas {
		group.Go(func() { schemas[i], _ = source.Schema(t.Context(), "campus") })
	}
	group.Wait()
	for _, schema := range schemas {
		if schema == nil || schema != schemas[0] {
			t.Fatalf("the schemas differ: %v", schemas)
		}
	}
}

func TestStoredFolder(t *testing.T) {
	path, out := campus(t), filepath.Join(t.TempDir(), "stored")
	source, selection := load(t, path, Options{Shard: Shard{1, 2}, Dialect: dataset.MySQL})
	summary, err := source.WriteFolder(t.Context(), out)
	check(t, err)
	expect(t, "counts", []int{summary.Examples, summary.Schemas, len(summary.SchemaOnly)}, []int{1, 1, 0})
	want, err := source.SampledSchema(t.Context(), "campus")
	check(t, err)

	for _, missing := range []bool{false, true} {
		if missing {
			check(t, os.RemoveAll(filepath.Dir(path)))
		}
		stored, again := load(t, out, Options{})
		expect(t, "identity", []any{stored.Name, stored.Benchmark, stored.Dialect, again.Total}, []any{"bird/train", dataset.BIRD, dataset.MySQL, 2})
		expect(t, "examples", again.Examples, selection.Examples)
		expect(t, "missing", stored.Locate("campus").Missing, missing)
		schema, err := stored.SampledSchema(t.Context(), "campus")
		check(t, err)
		expect(t, "schema", schema, want)
		_, err = stored.WriteFolder(t.Context(), out)
		expectError(t, err, "also an input")
	}
	write(t, out, manifestFile, `{"format_version": 2}`)
	expectError(t, loadError(t, out, Options{}), "format version 2")
}

func TestFailedIngestLeavesNothing(t *testing.T) {
	source, _ := load(t, questions(t, "a"), Options{})
	parent := t.TempDir()
	_, err := source.WriteFolder(t.Context(), filepath.Join(parent, "stored"))
	expectError(t, err, `no schema for the database "a"`)
	expect(t, "left behind", listFolder(parent).names(), nil)
	_, err = source.WriteFolder(t.Context(), filepath.Dir(source.Path))
	expectError(t, err, "is not empty")
}
