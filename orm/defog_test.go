package orm_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/bootstrap"
	"textsql/dataset"
	"textsql/demopool"
	"textsql/engine/enginetest"
	"textsql/ingest"
	"textsql/internal/testenv"
)

// pool bootstraps a file's golds for one database. It returns the indexes of those whose pooled code has their rows in SQLAlchemy too.
func (s ownServer) pool(t *testing.T, path, id string) (agreed []int) {
	options := bootstrap.DefaultRunOptions()
	options.NoLLM, options.Pool = true, filepath.Join(t.TempDir(), "pool.db")
	options.Dataset = ingest.Options{Databases: []string{s.url}, OnlyDatabases: []string{id}}
	result := must(bootstrap.Run(t.Context(), path, options))
	for _, failure := range result.Failures {
		t.Logf("%s\n%s\n%s: %s", failure.SQL, failure.Code, failure.Cause, failure.Reason)
	}
	var pooled []string
	entries := must(demopool.Read(t.Context(), options.Pool))
	for _, entry := range entries {
		if entry.Code != must(s.model.FromSQL(entry.SQL, s.Dialect())) {
			t.Errorf("the pool has other code for %s", entry.SQL)
		}
		pooled = append(pooled, entry.SQL)
	}
	for i, miss := range convertOn(t, s, pooled) {
		if miss == "" {
			agreed = append(agreed, entries[i].Index)
		} else {
			t.Error(miss)
		}
	}
	return agreed
}

// questionFile writes golds as a data set. One may start with its db_id and a colon.
func questionFile(t *testing.T, golds []string) string {
	var records []map[string]string
	for _, gold := range golds {
		id, sql, _ := strings.Cut(gold, ": ")
		if strings.Contains(id, " ") {
			id, sql = "shop", gold
		}
		records = append(records, map[string]string{"db_id": id, "question": fmt.Sprint(len(records)), "sql": sql})
	}
	path := filepath.Join(t.TempDir(), "questions.json")
	if err := os.WriteFile(path, must(json.Marshal(records)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func checkShare(t *testing.T, name string, agreed, golds, percent int) {
	t.Logf("%s: %d of %d are pooled, with the same rows in SQLAlchemy", name, agreed, golds)
	if golds == 0 || agreed*100 < golds*percent {
		t.Errorf("%s: that is under %d%%", name, percent)
	}
}

func TestBootstrapOnDefog(t *testing.T) {
	var published []string
	for _, name := range []string{"questions_gen_postgres.csv", "instruct_basic_postgres.csv"} {
		source := must(ingest.Open(t.Context(), testenv.Data(t, "extra", "defog-sql-eval", "data", name), ingest.Options{Dialect: dataset.Postgres}))
		for _, example := range must(source.Load()).Examples {
			published = append(published, example.DatabaseID+": "+example.SQL)
		}
		source.Close()
	}
	harder := goldsIn("harder_postgres.txt")
	path := questionFile(t, slices.Concat(published, harder))
	var agreed []int
	for _, id := range enginetest.DefogDatabases {
		agreed = append(agreed, openOwn(t, enginetest.Defog(t, id)).pool(t, path, id)...)
	}
	slices.Sort(agreed)
	ofPublished, _ := slices.BinarySearch(agreed, len(published))
	checkShare(t, "defog's golds", ofPublished, len(published), 95)
	checkShare(t, "the harder golds", len(agreed)-ofPublished, len(harder), 90)
}

func TestBootstrapOnMySQL(t *testing.T) {
	harder := goldsIn("harder_mysql.txt")
	agreed := openNative(t, dataset.MySQL).pool(t, questionFile(t, harder), "shop")
	checkShare(t, "the harder golds", len(agreed), len(harder), 90)
}
