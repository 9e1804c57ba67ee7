// Package demopool stores verified demonstrations: questions with their gold SQL
// and equivalent SQLAlchemy code. It only stores; package bootstrap verifies.
//
// A pool is one SQLite file. Every change is a transaction, so a kill loses
// nothing that was added, and several processes may share the file.
package demopool

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"

	"textsql/dataset"
	"textsql/internal/sqlitefile"
)

// An Entry is one demonstration.
type Entry struct {
	DatabaseID string `json:"db_id" parquet:"db_id,dict"`
	Question   string `json:"question" parquet:"question"`
	Evidence   string `json:"evidence" parquet:"evidence"`
	// SQL is the gold, in Dialect.
	SQL     string          `json:"sql" parquet:"sql"`
	Dialect dataset.Dialect `json:"dialect" parquet:"dialect,dict"`
	Code    string          `json:"code" parquet:"code"`
	// Origin names the data set, and Index is the example's position there.
	Origin string `json:"origin" parquet:"origin,dict"`
	Index  int    `json:"index" parquet:"index"`
	// Author is Converted, Imported, Seed or the name of the model that wrote Code.
	Author string `json:"author" parquet:"author,dict"`
	// Round counts a model's rounds from 1, and is 0 for any other author.
	Round int `json:"round" parquet:"round"`
	// Hard says that the model had more than the seeds to learn from.
	Hard     bool  `json:"hard" parquet:"hard"`
	Verified Proof `json:"verified" parquet:"verified,dict"`
	// Engines names those on which the code gave the gold's rows, with their versions.
	Engines string `json:"engines" parquet:"engines,dict"`
	// Schema is that of the database. Entries share it.
	Schema *dataset.Schema `json:"-" parquet:"-"`
}

// The authors that are no model.
const (
	Converted = "converted"
	Imported  = "imported"
	Seed      = "seed"
)

// A Proof is the ground for taking code to mean what its gold means.
type Proof string

const (
	// ByRows is the gold's result on its database.
	ByRows Proof = "rows"
	// ByWitness is, for a gold that finds nothing there, its result on generated databases where it does.
	ByWitness Proof = "witness"
)

// A Key identifies an example. A pool holds one entry for each.
type Key [16]byte

// KeyOf returns the key of an example, wherever it stands in whichever file.
func KeyOf(example dataset.Example) Key {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", example.DatabaseID, example.Question, example.Evidence, example.SQL))
	return Key(digest[:len(Key{})])
}

// Key returns that of the entry's example.
func (e *Entry) Key() Key {
	return KeyOf(dataset.Example{DatabaseID: e.DatabaseID, Question: e.Question, Evidence: e.Evidence, SQL: e.SQL})
}

var format = sqlitefile.Format{Name: "demonstration pool", ID: 0x74737170, Version: 1, Tables: `
CREATE TABLE schemas (id INTEGER PRIMARY KEY, definition TEXT NOT NULL UNIQUE);
CREATE TABLE entries (
  id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL UNIQUE, schema_id INTEGER NOT NULL REFERENCES schemas,
  db_id TEXT, question TEXT, evidence TEXT, sql TEXT, dialect TEXT, code TEXT,
  origin TEXT, position INTEGER, author TEXT, round INTEGER, hard INTEGER, verified TEXT, engines TEXT);
CREATE TABLE rounds (job TEXT, round INTEGER, last_entry INTEGER NOT NULL, PRIMARY KEY (job, round));
CREATE TABLE failures (job TEXT, round INTEGER, key BLOB, cause TEXT, reason TEXT, code TEXT, PRIMARY KEY (job, round, key));
CREATE TABLE runs (record TEXT NOT NULL UNIQUE);`}

// A Pool is an open pool file. It is safe for concurrent use.
type Pool struct {
	path     string
	database *sql.DB
}

// Open opens an existing pool. Reading leaves the file as it is.
func Open(ctx context.Context, path string) (*Pool, error) {
	database, err := format.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Pool{path, database}, nil
}

// Create opens a pool, and makes it if it is absent. It refuses any other kind of file.
func Create(ctx context.Context, path string) (*Pool, error) {
	database, err := format.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Pool{path, database}, nil
}

// Read returns the entries of the pool at path.
func Read(ctx context.Context, path string) ([]Entry, error) {
	pool, err := Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	return pool.Entries(ctx)
}

// Close closes the file. All that was added is stored already.
func (p *Pool) Close() error { return p.database.Close() }

func (p *Pool) failed(err error) error {
	if err != nil {
		return fmt.Errorf("the pool %s: %w", p.path, err)
	}
	return nil
}

// Add stores entries, all or none. One whose example is there already is passed over.
func (p *Pool) Add(ctx context.Context, entries ...Entry) error {
	return p.failed(sqlitefile.Transact(ctx, p.database, func(transaction *sql.Tx) error { return insert(transaction, entries) }))
}

func insert(transaction *sql.Tx, entries []Entry) error {
	statement, err := transaction.Prepare("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO NOTHING")
	if err != nil {
		return err
	}
	defer statement.Close()
	schemas := map[*dataset.Schema]int64{}
	for _, e := range entries {
		if e.Verified == "" || e.Code == "" || e.Schema == nil {
			return fmt.Errorf("the entry for %q lacks its code, its schema or how it was verified", e.Question)
		}
		if schemas[e.Schema] == 0 {
			if schemas[e.Schema], err = insertSchema(transaction, e.Schema); err != nil {
				return err
			}
		}
		key := e.Key()
		_, err := statement.Exec(key[:], schemas[e.Schema], e.DatabaseID, e.Question, e.Evidence, e.SQL, e.Dialect, e.Code,
			e.Origin, e.Index, e.Author, e.Round, e.Hard, e.Verified, e.Engines)
		if err != nil {
			return err
		}
	}
	return nil
}

// insertSchema knows a schema by its content, since two benchmarks may share a db_id.
func insertSchema(transaction *sql.Tx, schema *dataset.Schema) (id int64, err error) {
	definition, err := json.Marshal(schema)
	if err != nil {
		return 0, err
	}
	if _, err := transaction.Exec("INSERT OR IGNORE INTO schemas (definition) VALUES (?)", string(definition)); err != nil {
		return 0, err
	}
	err = transaction.QueryRow("SELECT id FROM schemas WHERE definition = ?", string(definition)).Scan(&id)
	return id, err
}

// Entries returns all entries by origin and index, whatever the order in which they were added.
func (p *Pool) Entries(ctx context.Context) ([]Entry, error) {
	return p.entriesUpTo(ctx, math.MaxInt64)
}

func (p *Pool) entriesUpTo(ctx context.Context, last int64) ([]Entry, error) {
	var entries []Entry
	schemas := map[int64]*dataset.Schema{}
	err := sqlitefile.Each(ctx, p.database, func(rows *sql.Rows) error {
		var e Entry
		var id int64
		err := rows.Scan(&id, &e.DatabaseID, &e.Question, &e.Evidence, &e.SQL, &e.Dialect, &e.Code,
			&e.Origin, &e.Index, &e.Author, &e.Round, &e.Hard, &e.Verified, &e.Engines)
		if schemas[id] == nil {
			schemas[id] = new(dataset.Schema)
		}
		e.Schema = schemas[id]
		entries = append(entries, e)
		return err
	}, `SELECT schema_id, db_id, question, evidence, sql, dialect, code, origin, position, author, round, hard, verified, engines
		FROM entries WHERE id <= ? ORDER BY origin, position, key`, last)
	if err != nil {
		return nil, p.failed(err)
	}
	// Schemas come second: another process may have added entries, but has removed no schema.
	return entries, p.failed(sqlitefile.Each(ctx, p.database, func(rows *sql.Rows) error {
		var id int64
		var definition sql.RawBytes
		if err := rows.Scan(&id, &definition); err != nil || schemas[id] == nil {
			return err
		}
		return json.Unmarshal(definition, schemas[id])
	}, "SELECT id, definition FROM schemas"))
}

// NoteRun keeps, as JSON, the record of a run that adds to the pool.
func (p *Pool) NoteRun(ctx context.Context, record any) error {
	text, err := json.Marshal(record)
	if err == nil {
		_, err = p.database.ExecContext(ctx, "INSERT OR IGNORE INTO runs VALUES (?)", string(text))
	}
	return p.failed(err)
}
