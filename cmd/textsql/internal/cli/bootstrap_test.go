package cli

import (
	"hash/fnv"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/internal/testenv"
	"textsql/model/llm/llmtest"
	"textsql/orm"
)

// A replay answers Spider train's questions with Dialect-SQL's released code, amid every kind of failure.
type replay struct {
	records map[string]gjson.Result

	mutex sync.Mutex
	// answered counts the replies that each prompt has had, and asked its requests.
	answered, asked map[string]int
}

var replayedDatabases = []string{"department_management", "scientist_1"}

func newReplay(t *testing.T) *replay {
	r := &replay{records: map[string]gjson.Result{}, answered: map[string]int{}, asked: map[string]int{}}
	for _, record := range gjson.Parse(contentOf(t, testenv.Data(t, "orm", "spider-train-orm.json"))).Array() {
		if slices.Contains(replayedDatabases, record.Get("db_id").Str) {
			r.records[strings.TrimSpace(record.Get("question").Str)] = record
		}
	}
	return r
}

func draw(text string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(text))
	return hash.Sum32() >> 8
}

// answer depends on the prompt alone, but for passing failures, so that runs can be compared.
func (r *replay) answer(request llmtest.Request) llmtest.Response {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.asked[request.Prompt]++; r.asked[request.Prompt] == 1 && draw(request.Prompt+"fail")%8 == 0 {
		return []llmtest.Response{llmtest.Failure(429, "slow down"), llmtest.Failure(500, "oops"), {Text: "stmt", Torn: true}}[draw(request.Prompt)%3]
	}
	r.answered[request.Prompt]++
	record, known := r.records[request.Question()]
	code := record.Get("query").Str
	switch choice := draw(request.Prompt) % 10; {
	case !known || choice == 0:
		return llmtest.Fenced("python", "stmt = select(literal(-1)) # wrong")
	case choice == 1: // It agrees with a gold that finds nothing.
		return llmtest.Fenced("python", code+"\n    stmt = stmt.limit(0) # wrong")
	case choice == 2: // It would compile.
		return llmtest.Response{Text: "```python\n    # wrong\n" + code, FinishReason: "length"}
	case choice == 3:
		return llmtest.Fenced("python", "stmt = select(no_table.a) # wrong")
	}
	return llmtest.Response{Text: "<think>```python\nstmt = select(1) # wrong\n```</think>" + llmtest.Fenced("python", code).Text}
}

func replayLine(t *testing.T, folder, url string) []string {
	line := []string{"bootstrap", testenv.Data(t, "spider", "train_spider.json"), "--pool", filepath.Join(folder, "pool.db"), "--log", filepath.Join(folder, "log.jsonl"),
		"--no-convert", "--llm", "replay", "--base-url", url, "--retriever", "bm25", "--attempts", "2", "--rounds", "3", "--concurrency", "4", "--cache", folder}
	for _, id := range replayedDatabases {
		line = append(line, "--only-db", id)
	}
	return line
}

func exported(t *testing.T, folder string) string {
	return mustRun(t, "pool", "export", filepath.Join(folder, "pool.db"))
}

// TestBootstrapProcess is the process that the next test kills.
func TestBootstrapProcess(t *testing.T) {
	if line := os.Getenv("TEXTSQL_TEST_LINE"); line != "" {
		mustRun(t, strings.Split(line, "\n")...)
	}
}

func TestBootstrapAdmitsNothingWrongAndSurvivesKills(t *testing.T) {
	script, whole := newReplay(t), t.TempDir()
	server := llmtest.Start(t, script.answer)
	stdout := mustRun(t, replayLine(t, whole, server.URL)...)
	want, kinds := exported(t, whole), map[string]int{}
	for line := range strings.Lines(want) {
		entry := gjson.Parse(line)
		record := script.records[strings.TrimSpace(entry.Get("question").Str)]
		if entry.Get("code").Str != orm.Dedent(record.Get("query").Str) || entry.Get("hard").Bool() != (entry.Get("round").Int() > 1) {
			t.Errorf("the pool has %s", line)
		}
		kinds[entry.Get("verified").Str]++
		kinds["round "+entry.Get("round").Raw]++
	}
	rounds := recordsOf(t, filepath.Join(whole, "log.jsonl"))
	if kinds["witness"] == 0 || kinds["round 3"] == 0 || len(rounds) != 4 || rounds[3].Get("pool").Int() < int64(len(script.records))*3/4 {
		t.Errorf("%v of %d\n%s", kinds, len(script.records), stdout)
	}

	// With the cache gone, the pool alone knows what is done.
	requests := len(server.Requests())
	if again := mustRun(t, append(replayLine(t, whole, server.URL), "--no-cache")...); again != stdout || len(server.Requests()) != requests {
		t.Errorf("a second run made %d requests, and printed\n%s\nnot\n%s", len(server.Requests())-requests, again, stdout)
	}

	killed, resumed := t.TempDir(), newReplay(t)
	victims, kills := make(chan *os.Process, 1), 0
	server = llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if request.Number%29 == 28 {
			select {
			case victim := <-victims:
				_ = victim.Kill()
			default:
			}
		}
		return resumed.answer(request)
	})
	for ; ; kills++ {
		process := exec.Command(os.Args[0], "-test.run=^TestBootstrapProcess$")
		process.Env = append(os.Environ(), "TEXTSQL_TEST_LINE="+strings.Join(replayLine(t, killed, server.URL), "\n"))
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
		victims <- process.Process
		if err := process.Wait(); err == nil {
			break
		} else if process.ProcessState.Exited() {
			t.Fatalf("after %d kills: %v", kills, err)
		}
	}
	total := func(r *replay) (replies int) {
		for _, count := range r.answered {
			replies += count
		}
		return replies
	}
	// A kill loses at most the replies of the six questions that were in hand.
	if got := exported(t, killed); got != want || kills < 3 || total(resumed) > total(script)+6*kills {
		t.Errorf("%d kills took %d replies, not %d, and left %d entries, not %d", kills, total(resumed), total(script), strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
	if contentOf(t, filepath.Join(killed, "log.jsonl")) != contentOf(t, filepath.Join(whole, "log.jsonl")) {
		t.Error("the kills changed the coverage of the rounds")
	}
}

func TestBootstrapStopsAndGoesOn(t *testing.T) {
	world := newPromptWorld(t)
	var broken sync.Map
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if _, is := broken.Load("now"); is {
			return llmtest.Failure(400, "broken")
		} else if request.Question() == "How many books are there?" {
			return llmtest.Failure(400, "the request exceeds the available context size")
		}
		return world.answer(request)
	})
	pool, failures := filepath.Join(world.folder, "grown.db"), filepath.Join(world.folder, "failures.jsonl")
	line := []string{"bootstrap", world.questions, "--limit", "12", "--pool", pool, "--llm", "m", "--base-url", server.URL, "--retriever", "bm25", "--no-cache", "--failures", failures}
	for _, step := range []struct {
		flags        string
		broken       bool
		status       int
		says         string
		fewest, most int
	}{
		{"--no-convert", true, 1, "run the same command to resume", 0, 0},
		{"--no-convert --dry-run", true, 0, "requests           12", 0, 0},
		{"--dry-run", true, 0, "requests           0", 0, 0},
		{"--no-convert --max-total-tokens 9000 --max-new-tokens 2048", false, 0, "the budget is spent", 2, 9},
		{"--no-convert", false, 0, "the last round added nothing", 11, 11},
		{"", true, 0, "no example is left", 12, 12},
	} {
		if broken.Clear(); step.broken {
			broken.Store("now", true)
		}
		stdout, stderr, status := run(t, append(line, strings.Fields(step.flags)...)...)
		entries := int(gjson.Get(mustRun(t, "pool", "stats", pool, "--json"), "entries").Int())
		if status != step.status || !strings.Contains(stdout+stderr, step.says) || entries < step.fewest || entries > step.most {
			t.Fatalf("%+v: status %d with %d entries\n%s%s", step, status, entries, stdout, stderr)
		}
		if entries == 11 && !strings.Contains(contentOf(t, failures), `"cause":"the prompt is too long"`) {
			t.Errorf("the failures are %s", contentOf(t, failures))
		}
	}
}

func TestBootstrapRefusesAGoldFile(t *testing.T) {
	folder := filepath.Dir(sampleToLabel(t, 1))
	golds := filepath.Join(folder, "gold.sql")
	if err := os.WriteFile(golds, []byte("SELECT title FROM book\tbookshop\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, stderr, status := run(t, "bootstrap", golds, "--pool", filepath.Join(folder, "pool.db")); status != 1 || !strings.Contains(stderr, "question") {
		t.Errorf("status %d: %s", status, stderr)
	}
}

func TestPoolCommands(t *testing.T) {
	world := newPromptWorld(t)
	file, copied := filepath.Join(world.folder, "pool.jsonl"), filepath.Join(world.folder, "copy.db")
	mustRun(t, "pool", "export", world.pool, "--out", file)
	if stdout := mustRun(t, "pool", "import", copied, file, file); strings.Count(stdout, "has 60 entries") != 2 {
		t.Error(stdout)
	}
	_, closed := io.Pipe()
	closed.Close()
	if status := Run(t.Context(), []string{"pool", "search", copied, "titles", "--retriever", "bm25"}, closed, io.Discard); status != 1 {
		t.Errorf("a search that could not be printed has status %d", status)
	}
	found := gjson.Parse(mustRun(t, "pool", "search", copied, "Which titles mention a river?", "--retriever", "bm25", "-k", "1", "--jsonl"))
	if !strings.Contains(found.Get("code").Str, "River") || found.Get("author").Str != "imported" || found.Get("score").Float() <= 0 {
		t.Errorf("found %s", found)
	}
	before := contentOf(t, world.questions)
	for _, line := range [][]string{
		{"bootstrap", world.questions, "--pool", world.questions},
		{"bootstrap", world.questions, "--pool", filepath.Join(world.folder, "database", "college", "college.sqlite")},
		{"bootstrap", world.questions, "--pool", copied, "--log", copied},
		{"bootstrap", world.questions, "--pool", copied, "--failures", world.questions},
		{"bootstrap", world.questions, "--pool", copied, "--no-convert"},
		{"pool", "import", file, copied},
		{"pool", "stats", file},
	} {
		if _, stderr, status := run(t, line...); status == 0 || stderr == "" {
			t.Errorf("%s: status %d", line, status)
		}
	}
	if stats := mustRun(t, "pool", "stats", copied); contentOf(t, world.questions) != before || !strings.Contains(stats, "imported: 60") {
		t.Errorf("a refused command did harm: %s", stats)
	}
}
