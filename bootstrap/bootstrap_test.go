package bootstrap

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/demopool"
	"textsql/ingest"
	"textsql/ingest/sample"
	"textsql/internal/testenv"
	"textsql/orm"
	"textsql/transpile"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func openJob(t *testing.T, path string, options ingest.Options) (*Job, *demopool.Pool) {
	source, pool := must(ingest.Open(t.Context(), path, options)), must(demopool.Create(t.Context(), filepath.Join(t.TempDir(), "pool.db")))
	job := must(NewJob(t.Context(), source, pool, Options{}))
	t.Cleanup(func() { job.Close(); pool.Close(); source.Close() })
	return job, pool
}

// importRecords returns, for each record on the sample's databases, how it was verified or why it was not.
func importRecords(t *testing.T, records []demopool.Entry) []string {
	paths := must(sample.Write(t.Context(), t.TempDir()))
	path := filepath.Join(filepath.Dir(paths.Questions), "code.json")
	if err := os.WriteFile(path, must(json.Marshal(records)), 0o666); err != nil {
		t.Fatal(err)
	}
	job, pool := openJob(t, path, ingest.Options{})
	if err := job.Import(t.Context()); err != nil {
		t.Fatal(err)
	}
	outcomes := make([]string, len(records))
	for _, entry := range must(pool.Entries(t.Context())) {
		outcomes[entry.Index] = string(entry.Verified)
	}
	for _, failure := range job.Failures() {
		outcomes[failure.Index] += failure.Cause
	}
	return outcomes
}

func TestWhatIsVerified(t *testing.T) {
	var records []demopool.Entry
	var want []string
	for line := range strings.Lines(string(must(os.ReadFile("testdata/verdicts.txt")))) {
		if fields := strings.Split(strings.TrimSpace(line), " | "); len(fields) == 3 && line[0] != '#' {
			records = append(records, demopool.Entry{DatabaseID: "bookshop", Question: fmt.Sprint(len(want)), SQL: fields[1], Code: fields[2], Index: 7})
			want = append(want, fields[0])
		}
	}
	records, want = append(records, demopool.Entry{DatabaseID: "absent", Question: "?", SQL: "SELECT 1", Code: "select(1)"}), append(want, NoDatabase)
	for i, got := range importRecords(t, records) {
		if got != want[i] {
			t.Errorf("%s\n%s\ngot %q, want %q", records[i].SQL, records[i].Code, got, want[i])
		}
	}
}

func TestSeedsAreVerified(t *testing.T) {
	for i, got := range importRecords(t, demopool.Seeds()) {
		if got != string(demopool.ByRows) {
			t.Errorf("seed %d: %s", i, got)
		}
	}
	// Other dialects' prompts compile them on the part of the schema that they carry.
	for _, seed := range demopool.Seeds() {
		checker := &checker{classes: orm.NewModel(seed.Schema), transpiler: transpile.New(seed.Schema, nil)}
		for _, dialect := range dataset.Dialects {
			if _, err := checker.compile(t.Context(), seed.Code, dialect); err != nil {
				t.Errorf("seed %d on %s: %v", seed.Index, dialect, err)
			}
		}
	}
}

func TestConversionCoversSpiderTrain(t *testing.T) {
	job, _ := openJob(t, testenv.Data(t, "spider", "train_spider.json"), ingest.Options{Shard: ingest.Shard{Count: 12}})
	if err := job.Convert(t.Context()); err != nil {
		t.Fatal(err)
	}
	if status := job.Status(); status.Coverage < 0.98 || status.Runnable < 550 || status.Runnable == status.Examples {
		t.Errorf("%+v", status)
	}
}

func Example() {
	ctx, folder := context.Background(), must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	source := must(ingest.Open(ctx, must(sample.Write(ctx, folder)).Questions, ingest.Options{}))
	defer source.Close()
	pool := must(demopool.Create(ctx, filepath.Join(folder, "pool.db")))
	defer pool.Close()

	job := must(NewJob(ctx, source, pool, Options{}))
	defer job.Close()
	if err := job.Convert(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println(job.Status().Covered, must(pool.Entries(ctx))[0].Code)
	// Output: 60 stmt = select(func.count()).select_from(book)
}
