package demopool

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"textsql/dataset"
)

func create(t *testing.T, path string) *Pool {
	t.Helper()
	pool, err := Create(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pool.Close() })
	return pool
}

func TestEntriesComeBackWholeAndOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "what?#%41.db")
	pool, seeds := create(t, path), Seeds()
	seeds[1].Hard, seeds[1].Round, seeds[1].Verified = true, 2, ByWitness
	for _, entries := range [][]Entry{seeds[3:], seeds} {
		if err := pool.Add(t.Context(), entries...); err != nil {
			t.Fatal(err)
		}
	}
	before, _ := os.ReadFile(path)
	got, err := Read(t.Context(), path)
	if err != nil || !reflect.DeepEqual(got, seeds) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("reading changed the file")
	}
	var file bytes.Buffer
	if err := WriteParquet(&file, got); err != nil {
		t.Fatal(err)
	}
	rows, err := parquet.Read[Entry](bytes.NewReader(file.Bytes()), int64(file.Len()))
	if seeds[1].Schema = nil; err != nil || len(rows) != len(seeds) || !reflect.DeepEqual(rows[1], seeds[1]) {
		t.Errorf("Parquet gives %+v, %v", rows, err)
	}
}

func TestAddIsAllOrNothing(t *testing.T) {
	pool, entries := create(t, filepath.Join(t.TempDir(), "pool.db")), Seeds()
	entries[4].Verified = ""
	err := pool.Add(t.Context(), entries...)
	if stored, _ := pool.Entries(t.Context()); err == nil || len(stored) > 0 {
		t.Errorf("%d entries are stored, with the error %v", len(stored), err)
	}
}

func TestOtherFilesAreRefusedAndKept(t *testing.T) {
	for script, complaint := range map[string]string{
		"":                  "not a demonstration pool",
		"CREATE TABLE t(a)": "not a demonstration pool",
		fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = 99", format.ID): "format 99",
	} {
		path := filepath.Join(t.TempDir(), "file")
		if script == "" {
			os.WriteFile(path, []byte(`{"question": "Which?"}`), 0o666) //nolint:errcheck // It is read below.
		} else if database, err := sql.Open("sqlite3", path); err != nil {
			t.Fatal(err)
		} else if _, err := database.Exec(script); err != nil || database.Close() != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(path)
		_, err := Create(t.Context(), path)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), complaint) || !bytes.Equal(before, after) {
			t.Errorf("%q: %v", script, err)
		}
	}
	absent := filepath.Join(t.TempDir(), "absent.db")
	_, err := Open(t.Context(), absent)
	if _, missing := os.Stat(absent); err == nil || missing == nil {
		t.Errorf("opening an absent pool: %v", err)
	}
}

func TestWritersShareANewFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pool.db")
	var group sync.WaitGroup
	for writer := range 4 {
		group.Go(func() {
			pool, err := Create(t.Context(), path)
			if err != nil {
				t.Error(err)
				return
			}
			defer pool.Close()
			for i := range 5 {
				entry := Seeds()[0]
				entry.Question = fmt.Sprint(writer/2, i)
				if err := pool.Add(t.Context(), entry); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if entries, err := Read(t.Context(), path); err != nil || len(entries) != 10 {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

func TestARoundKeepsThePoolThatItBeganWith(t *testing.T) {
	pool, seeds := create(t, filepath.Join(t.TempDir(), "pool.db")), Seeds()
	failure := Failure{Key: seeds[2].Key(), Cause: "cause", Reason: "reason", Code: "code"}
	for _, step := range []struct{ round, entries, failures int }{{1, 0, 0}, {1, 0, 1}, {2, 2, 0}} {
		round, err := pool.BeginRound(t.Context(), "job", step.round)
		if err != nil || len(round.Entries) != step.entries || len(round.Failures) != step.failures || step.failures > 0 && round.Failures[failure.Key] != failure {
			t.Fatalf("%+v: %+v, %v", step, round, err)
		}
		if err := round.Record(t.Context(), seeds[:2], []Failure{failure}); err != nil {
			t.Fatal(err)
		}
	}
}

func ExampleWithout() {
	seeds := Seeds()
	split := []dataset.Example{
		{DatabaseID: "bookshop", Question: strings.ToUpper(seeds[0].Question)},
		{DatabaseID: "bookshop", Question: "A paraphrase", SQL: seeds[1].SQL + " ;"},
		{DatabaseID: "another", Question: seeds[2].Question, SQL: seeds[2].SQL},
	}
	for _, entry := range Without(seeds, split) {
		fmt.Print(entry.Index, " ")
	}
	// Output: 2 3 4
}
