package values

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// privateCache returns the folder in which indexes are then stored.
func privateCache(t *testing.T) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	return filepath.Join(must(os.UserCacheDir()), "textsql", "values")
}

func indexOf(t *testing.T, database engine.Database) *Index {
	t.Helper()
	defer database.Close()
	return must(Open(t.Context(), database, must(database.Schema(t.Context()))))
}

func indexOfCells(t *testing.T, cells ...string) *Index {
	rows := engine.TableRows{Table: "t"}
	for _, cell := range cells {
		rows.Rows = append(rows.Rows, []dataset.Value{cell})
	}
	return indexOf(t, must(engine.BuildSQLite(t.Context(), "CREATE TABLE t(c)", rows)))
}

func found(index *Index, text string) (cells []string) {
	for _, match := range index.Search(text) {
		cells = append(cells, match.Cell)
	}
	return cells
}

func TestSearch(t *testing.T) {
	cache := privateCache(t)
	index := indexOfCells(t, "São Paulo", "Straße", "Łódź", "New York", "York", "IN", "cat", "北京", "Москва", "+", "C", "C++", "2014", "Dark Horse Comics",
		"Hey Jude, the long version", "Rex", "Rax", "Europe", "Canada", "USA", "No", "", "\xff")
	for text, want := range map[string]string{
		"Who lives in SAO-PAULO?":       "São Paulo",
		"on the strasse in lodz":        "Straße|Łódź",
		"Flights to new york":           "New York|York",
		"Flights to Nwe Yrok":           "York",
		"whose answer is no":            "No",
		"Shops in IN":                   "IN",
		"cars by european makers":       "Europe",
		"Any Canadian or US makers?":    "USA|Canada",
		"How many cats?":                "cat",
		"有多少人住在北京市":                     "北京",
		"живёт в Москве":                "Москва",
		"label = '+';":                  "+",
		"Books on c++ after 2013":       "C|C++",
		"heroes of dark horse":          "Dark Horse Comics",
		"songs that have Jude in them?": "Hey Jude, the long version",
		"How old is Rex's sister?":      "Rex",
		"What is the average of these?": "",
		"":                              "",
	} {
		if got := strings.Join(found(index, text), "|"); got != want {
			t.Errorf("%q finds %q", text, got)
		}
	}
	if _, err := os.Stat(cache); err == nil {
		t.Error("the index of a database in memory was stored")
	}
}

func TestAnySingleSlipIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := []rune("bcdgjkpqvxzжю")
	letter := func() rune { return letters[random.IntN(len(letters))] }
	cells := make([]string, 2000)
	for i := range cells {
		for range 5 + random.IntN(20) {
			cells[i] += string(letter())
		}
	}
	index := indexOfCells(t, cells...)
	for i, cell := range cells {
		typed := []rune(cell)
		switch at := random.IntN(len(typed) - 1); i % 4 {
		case 0:
			typed[at] = letter()
		case 1:
			typed = slices.Insert(typed, at+random.IntN(3), letter())
		case 2:
			typed = slices.Delete(typed, at+1, at+2)
		case 3:
			typed[at], typed[at+1] = typed[at+1], typed[at]
		}
		if got := found(index, "about "+string(typed)); !slices.Contains(got, cell) {
			t.Errorf("%s finds %v, not %s", string(typed), got, cell)
		}
	}
}

func TestRecover(t *testing.T) {
	cells := []string{"United States", "Zürich", "Iran", "rex", "Rex"}
	small := indexOfCells(t, cells...)
	for i := range 50_000 {
		cells = slices.Insert(cells, len(cells)-5, fmt.Sprint("filler ", i))
	}
	for _, index := range []*Index{small, indexOfCells(t, cells...)} {
		for written, want := range map[string]string{
			"united states": "United States", "Unitd States": "United States", "Zurich": "Zürich", "Iraq": "Iraq", "rex": "rex", "Atlantis": "Atlantis",
		} {
			if got := index.Recover("T", "C", written, "Who is from "+written+"?"); got != want {
				t.Errorf("among %d cells %q becomes %q", index.Cells, written, got)
			}
		}
	}
}

func TestTheCacheIsPrivateAndNeverStale(t *testing.T) {
	for _, mode := range []string{"DELETE", "WAL"} {
		cache, path := privateCache(t), filepath.Join(t.TempDir(), "pets.sqlite")
		writer := must(sql.Open("sqlite3", path+"?_journal_mode="+mode))
		defer writer.Close()
		must(writer.Exec("CREATE TABLE pet(name); INSERT INTO pet VALUES ('Bella')"))
		stored := func(want string) os.FileInfo {
			t.Helper()
			if got := found(indexOf(t, must(engine.Open(t.Context(), path))), "Bella or Oscar"); !slices.Equal(got, []string{want}) {
				t.Errorf("%s: found %v, not %s", mode, got, want)
			}
			entries := must(os.ReadDir(cache))
			if len(entries) != 1 {
				t.Fatalf("%s: the cache holds %v", mode, entries)
			}
			return must(entries[0].Info())
		}
		first := stored("Bella")
		if first.Mode().Perm() != 0o600 || must(os.Stat(cache)).Mode().Perm() != 0o700 {
			t.Errorf("others can read the index: %v", first.Mode())
		}
		if !os.SameFile(first, stored("Bella")) {
			t.Errorf("%s: the index was built again", mode)
		}
		modified := must(os.Stat(path)).ModTime()
		must(writer.Exec("UPDATE pet SET name = 'Oscar'"))
		if err := os.Chtimes(path, modified, modified); err != nil {
			t.Fatal(err)
		}
		file := filepath.Join(cache, stored("Oscar").Name())
		if err := os.WriteFile(file, []byte(strings.Replace(string(must(os.ReadFile(file))), "Oscar", "Bella", 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		stored("Oscar")
	}
}

func TestAServersLargeTableIsReadInPart(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE SCHEMA sales", "CREATE TABLE town(name text)", "INSERT INTO town VALUES ('Oslo')",
		"CREATE TABLE sales.code AS SELECT 'code' || n AS name FROM generate_series(1, 100500) n")
	cache := privateCache(t)
	index := indexOf(t, must(engine.Open(t.Context(), own.Reader)))
	if got := index.Search("code77 in oslo"); !slices.Contains(got, Match{"sales.code", "name", "code77"}) || !slices.Contains(got, Match{"town", "name", "Oslo"}) {
		t.Errorf("found %v", got)
	}
	if _, complete := index.Column("town", "name"); !complete || index.Cells != 100_001 {
		t.Errorf("%d cells were read", index.Cells)
	}
	if got := index.Recover("sales.code", "name", "kode77", "kode77"); got != "kode77" {
		t.Errorf("a constant that may be an unread cell became %s", got)
	}
	if _, err := os.Stat(cache); err == nil {
		t.Error("a server's index was stored")
	}
}
