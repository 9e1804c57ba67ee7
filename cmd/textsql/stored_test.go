package main

import (
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"
)

const (
	storedFolder = "testdata/version1"
	// writtenIn is where the stored files were when they were written.
	writtenIn = "/tmp/textsql"
	questions = " data/questions.jsonl "
	onCPU     = " --device cpu --dtype fp32 --threads 1 "
)

// stored gives a test its own copy of what the first release wrote. The folder's README has the commands.
func stored(t *testing.T) workspace {
	t.Helper()
	t.Parallel()
	w := workspace{t, t.TempDir()}
	if err := os.CopyFS(w.folder, os.DirFS(storedFolder)); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestStoredRunsKeepTheirScores(t *testing.T) {
	w := stored(t)
	// The last column holds the notes, whose wording is free.
	scores := func(table string) string { return regexp.MustCompile(`(?m),(Notes|".*)$`).ReplaceAllString(table, "") }
	want := scores(w.read("expected/run.csv"))
	for _, runs := range []string{"runs/whole", "runs/part-0 runs/part-1"} {
		table := w.run("report --metrics ex,ex_strict,ex_witness,lfa,roc_auc,pr_auc --format csv " + runs)
		if scores(table) != want {
			t.Errorf("%s gives\n%swant\n%s", runs, table, want)
		}
		w.wantText(table, "6 examples", "strict (version 1", "2 witness databases")
	}
}

func TestStoredReportIsWrittenAgain(t *testing.T) {
	w := stored(t)
	w.replace("report/report.html", "hasty", "outdated")
	w.replace("report/tables/results.csv", "hasty", "outdated")
	w.run("report runs/whole --out report")
	w.wantText(w.read("report/report.html"), "hasty", "List the titles of the crime books.", "Winter Ledger")
	w.wantText(w.read("report/tables/results.csv"), "hasty,33.3,", "linker,83.3,")
	w.wantText(w.read("report/figures/roc.pdf"), "%PDF")
}

func TestStoredPool(t *testing.T) {
	w := stored(t)
	entries := w.read("expected/pool.jsonl")
	w.wantJSON(w.run("pool export pool.db"), entries)
	w.wantJSON(w.run("pool stats pool.db --json"), `{"entries": 6, "authors": {"converted": 6}, "verified": {"rows": 6}}`)
	w.wantJSON(w.run("pool search pool.db --retriever bm25 -k 1 --jsonl", "Which customers live in Bristol?"), `{"index": 3}`)

	prompt := w.run("predict" + questions + "--method dialect --pool pool.db --allow-same-split --retriever bm25 --llm base/decoder --dry-run --out unused.jsonl")
	w.wantText(prompt, "stmt = select(book.title).where(book.genre == 'Crime')")

	w.wantText(w.run("bootstrap"+questions+"--pool pool.db --no-llm"), "6 of 6")
	w.wantJSON(w.run("pool export pool.db"), entries)
}

func (w workspace) parquetAsJSON(name string) string {
	w.Helper()
	rows, err := parquet.ReadFile[any](w.path(name))
	if err != nil || len(rows) != 6 {
		w.Fatalf("%s has %d rows, want 6: %v", name, len(rows), err)
	}
	text, err := json.Marshal(rows)
	if err != nil {
		w.Fatal(err)
	}
	return string(text)
}

func TestStoredLabelShardsMerge(t *testing.T) {
	w := stored(t)
	want := w.parquetAsJSON("labels/whole.parquet")
	w.wantText(want, `"input_ids":[3,129,`)
	w.run("labels --merge labels/part-0.parquet labels/part-1.parquet --out merged.parquet")
	w.wantJSON(w.parquetAsJSON("merged.parquet"), want)

	w.run("labels" + questions + "--tokenizer base/decoder --shard 1/2 --out new.parquet")
	w.run("labels --merge labels/part-0.parquet new.parquet --out mixed.parquet")
	w.wantJSON(w.parquetAsJSON("mixed.parquet"), want)
}

func TestStoredDataSet(t *testing.T) {
	w := stored(t)
	// The databases are not where the manifest says, so the schemas and example values come from the folder alone.
	w.replace("ingested/textsql-dataset.json", writtenIn, w.path("absent"))
	w.run("labels ingested --tokenizer base/decoder --out new.parquet")
	w.wantJSON(w.parquetAsJSON("new.parquet"), w.parquetAsJSON("labels/whole.parquet"))

	w.replace("ingested/textsql-dataset.json", w.path("absent"), w.folder)
	w.wantJSON(w.run("eval ingested data/hasty.sql --jsonl"),
		`{"ex": true} {"ex": false} {"ex": false} {"ex": true} {"ex": false} {"ex": false}`)
}

func TestStoredPredictions(t *testing.T) {
	w := stored(t)
	w.wantJSON(w.run("eval"+questions+"predictions/schemaless.jsonl --jsonl"), strings.Repeat(`{"system": "schemaless", "ex": true}`, 6))
	exported := w.run("export" + questions + "predictions/jolt.jsonl")
	for _, field := range []string{"index", "sql", "link_scores", "prompt_tokens", "completion_tokens"} {
		w.wantJSON(gjson.Get(exported, "..#."+field).Raw, gjson.Get(w.read("predictions/jolt.jsonl"), "..#."+field).Raw)
	}

	record := w.read("predictions/lexical.jsonl.run.json")
	w.run("predict" + questions + "--method lexical --out predictions/lexical.jsonl")
	w.wantJSON(w.read("predictions/lexical.jsonl.run.json"), gjson.Get(record, "{format_version,command,options,seed,inputs}").Raw)
}

func TestStoredModelsPredictTheSame(t *testing.T) {
	for model, method := range map[string]string{"jolt": "jolt", "jolt-adapter": "jolt", "schemaless": "schemaless"} {
		t.Run(model, func(t *testing.T) {
			w := stored(t)
			w.replace("models/jolt-adapter/adapter_config.json", writtenIn, w.folder)
			w.run("predict" + questions + onCPU + "--no-guide --out new.jsonl --method " + method + " --model models/" + model)
			w.wantJSON(w.read("new.jsonl"), w.read("predictions/"+model+".jsonl"))
		})
	}
}

// resume finishes a stopped predict, and returns its answers. Kept answers are known by their timings, which no second run repeats.
func (w workspace) resume(method, flags string) string {
	w.Helper()
	out := "unfinished/" + method + ".jsonl"
	lines := strings.Split(w.read(out+".partial"), "\n")
	kept := lines[1 : len(lines)-1] // The first is the header, and the last is torn or empty.
	w.run("predict" + questions + "--method " + method + " --out " + out + " " + flags)
	answers := w.read(out)
	for _, line := range kept {
		w.wantText(answers, `"seconds":`+gjson.Get(line, "seconds").Raw+",")
	}
	w.wantAbsent(out + ".partial")
	return answers
}

func TestStoredJournalsResume(t *testing.T) {
	for method, flags := range map[string]string{"lexical": "", "jolt": onCPU + "--no-guide --model models/jolt"} {
		t.Run(method, func(t *testing.T) {
			w := stored(t)
			w.wantJSON(w.resume(method, flags), w.read("predictions/"+method+".jsonl"))
		})
	}
	t.Run("direct", func(t *testing.T) {
		w := stored(t)
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			reply := `{"choices": [{"message": {"content": "` + "```sql\\nSELECT 'new'\\n```" + `"}, "finish_reason": "stop"}]}`
			if _, err := io.WriteString(out, reply); err != nil {
				t.Error(err)
			}
		}))
		defer server.Close()
		const journal = "unfinished/direct.jsonl.partial"
		w.replace(journal, gjson.Get(w.read(journal), "run.options.base-url").Str, server.URL)
		answers := w.resume("direct", "--llm scripted --retriever bm25 --no-cache --base-url "+server.URL)
		w.wantJSON(answers, strings.Repeat(`{"sql": "SELECT 'stored'"}`, 2)+strings.Repeat(`{"sql": "SELECT 'new'"}`, 4))
		if requests.Load() != 4 {
			t.Errorf("the server got %d requests for the 4 questions that were left", requests.Load())
		}
	})
}

func TestStoredTrainingResumes(t *testing.T) {
	for trainer, flags := range map[string]string{
		"jolt":       "--model base/decoder --lora-rank 2 --lora-alpha 2 --validation-share 0",
		"schemaless": "--model base/t5 --validation 0",
	} {
		t.Run(trainer, func(t *testing.T) {
			w := stored(t)
			out := "paused/" + trainer
			firstStep := w.read(out + "/log.jsonl")
			w.run("train " + trainer + questions + onCPU + flags + " --learning-rate 1e-2 --max-steps 4 --batch-size 3 --out " + out)
			// A run that began again would have another time in its first line.
			w.wantText(w.read(out+"/log.jsonl"), firstStep)
			w.wantJSON(w.read(out+"/log.jsonl"), w.read("expected/"+trainer+"-log.jsonl"))
			w.wantAbsent(out + "/checkpoint.safetensors")
			w.wantAbsent(out + "/snapshot")
			w.run("predict" + questions + onCPU + "--limit 1 --out new.jsonl --method " + trainer + " --model " + out)
			w.wantJSON(w.read("new.jsonl"), `{"index": 0, "db_id": "bookshop"}`)
		})
	}
}

// costlySteps returns the state of each step that must never run twice. It holds the step's time, so a second run changes it.
func (w workspace) costlySteps() map[string]string {
	w.Helper()
	states := map[string]string{}
	for _, kind := range []string{"train", "bootstrap", "predict"} {
		names, err := fs.Glob(os.DirFS(w.folder), "experiment/steps/"+kind+"-*/step.json")
		if err != nil {
			w.Fatal(err)
		}
		for _, name := range names {
			states[name] = gjson.Get(w.read(name), "{seconds,output}").Raw
		}
	}
	return states
}

func TestStoredExperimentRepeatsNoCostlyStep(t *testing.T) {
	w := stored(t)
	before := w.costlySteps()
	plan := w.run("run experiment.yaml --out experiment --plan")
	done := regexp.MustCompile(`(?m)^done +(train|bootstrap|predict)-`).FindAllString(plan, -1)
	if len(before) != 7 || len(done) != 7 {
		t.Fatalf("%d costly steps are stored and %d are done, want 7:\n%s", len(before), len(done), plan)
	}

	// Another caption makes sure that the table is a new one.
	w.replace("experiment.yaml", "caption: Accuracy", "caption: Accuracy again")
	w.wantText(w.run("run experiment.yaml --out experiment"), "Accuracy again")
	if after := w.costlySteps(); !maps.Equal(after, before) {
		t.Errorf("the steps were\n%v\nand are\n%v", before, after)
	}
	w.wantText(w.read("experiment/report/tables/accuracy.csv"),
		"hasty,50.0,,,", ",98.5,,", "jolt,0.0,68.8,0.81,", "schemaless,100.0,,0.02,", "dialect,0.0,,,")
}
