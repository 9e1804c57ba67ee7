package ingest

import (
	"path/filepath"
	"testing"

	"textsql/dataset"
	"textsql/engine/enginetest"
)

func TestAServersCatalogueIsStoredWhole(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, `
CREATE SCHEMA crm; CREATE TYPE stage AS ENUM ('cold', 'warm'); CREATE DOMAIN flag AS boolean;
CREATE TABLE crm.leads (id int PRIMARY KEY, stage stage, won flag) PARTITION BY HASH (id);
CREATE TABLE crm.all_leads PARTITION OF crm.leads FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE calls (lead int REFERENCES crm.leads);
INSERT INTO crm.leads VALUES (1, 'warm', true), (2, 'cold', false);
CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM calls; COMMENT ON TABLE calls IS 'By telephone'`)
	folder := t.TempDir()
	source, _ := load(t, write(t, folder, "q.csv", "question,sql\nq,SELECT 1"), Options{Databases: []string{own.Reader}})
	schema, err := source.SampledSchema(t.Context(), own.Name)
	check(t, err)
	expect(t, "examples", schema.Table("crm.leads").Column("won").Examples, []any{true, false})

	out := filepath.Join(folder, "stored")
	_, err = source.WriteFolder(t.Context(), out)
	check(t, err)
	stored, _ := load(t, out, Options{})
	again, err := stored.SampledSchema(t.Context(), own.Name)
	check(t, err)
	expect(t, "the stored schema", again, schema)
}

func TestWithoutDatabaseIDsASchemaOfTheSameNameIsOneOfAll(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE SCHEMA {database}; CREATE TABLE {database}.inner_table (a int); CREATE TABLE outer_table (a int)")
	for questions, want := range map[string]int{"question,sql\nq,SELECT 1": 2, "question,sql,db_id\nq,SELECT 1," + own.Name: 1} {
		source, _ := load(t, write(t, t.TempDir(), "q.csv", questions), Options{Databases: []string{own.Reader}})
		schema, err := source.Schema(t.Context(), own.Name)
		check(t, err)
		expect(t, questions, len(schema.Tables), want)
	}
}
