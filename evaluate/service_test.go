package evaluate

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
)

const pets = "CREATE TABLE pet (name TEXT, age INT); INSERT INTO pet VALUES ('Rex', 3), ('Tom', 9), ('Kit', 1);"

// newPetService returns a service, and the file of its database "pets".
func newPetService(t *testing.T, options Options) (*Service, string) {
	folder := t.TempDir()
	path := filepath.Join(folder, "pets", "pets.sqlite")
	check(t, engine.CreateSQLite(t.Context(), path, pets))
	service := must(NewService([]string{folder}, options))
	t.Cleanup(service.Close)
	return service, path
}

func onPets(gold, prediction string) Request {
	return Request{DatabaseID: "pets", Golds: []string{gold}, Prediction: prediction}
}

func requestLine(id any, database string, gold any, prediction string) string {
	return string(must(json.Marshal(map[string]any{"id": id, "db_id": database, "gold": gold, "prediction": prediction}))) + "\n"
}

func serveText(t *testing.T, service *Service, input string) (replies []reply) {
	t.Helper()
	var output bytes.Buffer
	check(t, service.Serve(t.Context(), strings.NewReader(input), &output))
	for line := range bytes.Lines(output.Bytes()) {
		var next reply
		check(t, json.Unmarshal(line, &next))
		replies = append(replies, next)
	}
	return replies
}

func TestServeAnswersEachKindOfLine(t *testing.T) {
	service, _ := newPetService(t, Options{Witnesses: 8})
	for _, c := range testcases.Read(t, "testdata/serve.txt") {
		var output bytes.Buffer
		check(t, service.Serve(t.Context(), strings.NewReader(c.Input), &output))
		if !strings.Contains(output.String(), c.Want) || strings.Count(output.String(), "\n") != 1 {
			t.Errorf("%s\ngives %swant %s", c.Input, &output, c.Want)
		}
	}
}

func TestServeGoesOnAfterBadLines(t *testing.T) {
	service, _ := newPetService(t, Options{})
	good := requestLine("a", "pets", "SELECT 1", "SELECT 1")
	input := "\ufeff" + strings.TrimSpace(good) + "\r\n\n\xff\x00\n" + strings.Repeat(" ", MaxRequestBytes) + good + strings.Repeat("[", 100_000) + "\n" + strings.TrimSpace(good)
	var got []string
	for _, reply := range serveText(t, service, input) {
		got = append(got, fmt.Sprint(reply.Line, reply.Verdict, strings.Contains(reply.Error, "16 MiB")))
	}
	slices.Sort(got)
	if want := []string{"0matchfalse", "0matchfalse", "3unscoredfalse", "4unscoredtrue", "5unscoredfalse"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestServeEqualsEvalOnThePublishedSystems(t *testing.T) {
	for _, c := range []struct {
		questions, predictions string
		selecting              ingest.Options
		options                Options
	}{
		{"spider/dev.json", "spider-dev", ingest.Options{}, Options{Rule: Spider, Limits: engine.Limits{Timeout: 5 * time.Second}}},
		{"bird/dev.json", "bird-dev", ingest.Options{OnlyDatabases: []string{"superhero"}}, Options{Rule: BIRD, Witnesses: 2}},
		{"bird/dev.json", "bird-dev", ingest.Options{OnlyDatabases: []string{"superhero"}}, Options{Rule: Strict}},
	} {
		run := scorePublished(t, c.questions, c.predictions, c.selecting, c.options)
		var input strings.Builder
		var records []Record
		for _, system := range run.Systems {
			for _, record := range system.Records {
				input.WriteString(requestLine(nil, record.Example.DatabaseID, record.Example.golds(), record.Prediction))
				records = append(records, record)
			}
		}
		service := must(NewService([]string{filepath.Dir(testenv.Data(t, c.questions))}, c.options))
		replies := serveText(t, service, strings.ReplaceAll(input.String(), `"id":null,`, ""))
		service.Close()
		if len(replies) != len(records) || len(records) < 500 {
			t.Fatalf("%d replies to %d requests", len(replies), len(records))
		}
		for _, reply := range replies {
			record := records[reply.Line-1]
			want := Response{record.Verdict, record.EX, record.Reason, record.Vacuous, record.EXWitness, record.WitnessReason}
			if got, want := must(json.Marshal(reply.Response)), must(json.Marshal(want)); !bytes.Equal(got, want) {
				t.Errorf("%s, example %d: got %s, want %s", record.System, record.Index, got, want)
			}
		}
	}
}

func TestSlowQueriesHoldUpNoOther(t *testing.T) {
	service, _ := newPetService(t, Options{Limits: engine.Limits{Timeout: time.Hour}})
	var input strings.Builder
	for i := range min(10*runtime.GOMAXPROCS(0), maxSlowRequests) {
		input.WriteString(requestLine(i, "pets", "SELECT 1", fmt.Sprintf("%s WHERE n > %d", endless, i)))
	}
	input.WriteString(requestLine("quick", "pets", "SELECT count(*) FROM pet", "SELECT 3"))
	answers, output := io.Pipe()
	go func() { output.CloseWithError(service.Serve(t.Context(), strings.NewReader(input.String()), output)) }()
	defer answers.Close()
	if first := must(bufio.NewReader(answers).ReadString('\n')); !strings.HasPrefix(first, `{"id":"quick","verdict":"match"`) {
		t.Errorf("the first answer is %s", first)
	}
}

func TestADeadlineCountsOnlyTheQuerysShareOfTheCores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for perCore, want := range map[int]time.Duration{0: 16 * time.Second, 1: 16 * time.Second, 5: 80 * time.Second} {
			var others crowd
			others.running.Store(int64(perCore * runtime.GOMAXPROCS(0)))
			start := time.Now() // on synctest's own clock
			others.spend(t.Context(), 16*time.Second)
			if got := time.Since(start).Round(time.Second); got != want {
				t.Errorf("with %d queries a core, got %v, want %v", perCore, got, want)
			}
		}
	})
}

func TestAServiceNoticesAChangedDatabase(t *testing.T) {
	service, path := newPetService(t, Options{})
	wantOldest := func(age int) {
		t.Helper()
		if response := must(service.Score(t.Context(), onPets("SELECT max(age) FROM pet", fmt.Sprint("SELECT ", age)))); response.Verdict != Match {
			t.Errorf("the oldest pet is %d, but got %+v", age, response)
		}
	}
	wantOldest(9)
	check(t, engine.CreateSQLite(t.Context(), path, pets+"UPDATE pet SET age = 10"))
	wantOldest(10)

	// As cp -p does it: the same file, size and time of modification.
	other := filepath.Join(t.TempDir(), "other.sqlite")
	check(t, engine.CreateSQLite(t.Context(), other, pets+"UPDATE pet SET age = 11"))
	modified := must(os.Stat(path)).ModTime()
	check(t, os.WriteFile(path, must(os.ReadFile(other)), 0o666))
	check(t, os.Chtimes(path, modified, modified))
	wantOldest(11)

	check(t, os.RemoveAll(filepath.Dir(path)))
	if response, err := service.Score(t.Context(), onPets("SELECT max(age) FROM pet", "SELECT 11")); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("without the database, got %+v and %v", response, err)
	}
	check(t, engine.CreateSQLite(t.Context(), filepath.Dir(path)+".db", pets))
	wantOldest(9)
}

func TestACancelledRequestLeavesNoTrace(t *testing.T) {
	service, _ := newPetService(t, Options{})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	request := onPets("SELECT count(*) FROM pet", "SELECT 3")
	if _, err := service.Score(cancelled, request); err == nil {
		t.Error("a cancelled request has a verdict")
	}
	if response := must(service.Score(t.Context(), request)); response.Verdict != Match {
		t.Errorf("got %+v", response)
	}
}

func TestGoldsOutlastAFloodOfPredictions(t *testing.T) {
	service, _ := newPetService(t, Options{})
	const gold, clock = "SELECT name FROM pet", "SELECT date('now')"
	must(service.Score(t.Context(), onPets(clock, "SELECT 1")))
	must(service.Score(t.Context(), onPets(gold, "SELECT 1")))
	memo := service.shelf.entries[shelfKey{id: "pets"}].databases.gold
	if memo.known(memo.key(clock)) != nil {
		t.Error("a result that depends on the clock is kept")
	}
	first := memo.known(memo.key(gold))
	for i := range 100 {
		must(service.Score(t.Context(), onPets("SELECT 1", fmt.Sprintf("SELECT zeroblob(1000000), %d", i))))
	}
	var held int64
	for _, stored := range memo.answers.Range {
		held += stored.(*answer).size.Load()
	}
	if first == nil || memo.known(memo.key(gold)) != first || held > 2*recentBytes {
		t.Errorf("the gold was %v and is %v, among %d bytes", first, memo.known(memo.key(gold)), held)
	}
}

// TestServeEndures is a small version of bench/reward.py's endurance.
func TestServeEndures(t *testing.T) {
	service, path := newPetService(t, Options{Limits: engine.Limits{Timeout: 300 * time.Millisecond, Rows: 1000}})
	before := must(os.ReadFile(path))
	kinds := []struct {
		every   int
		line    string
		verdict Verdict
	}{
		{2503, requestLine(nil, "pets", "SELECT 1", endless+" WHERE n > NUMBER"), Timeout},
		{499, requestLine(nil, "pets", "SELECT 1", "SELECT zeroblob(900000000 + NUMBER)"), Failed},
		{251, requestLine(nil, "pets", "SELECT 1", "WITH RECURSIVE r(n) AS (SELECT NUMBER UNION ALL SELECT n FROM r) SELECT n FROM r"), Failed},
		{101, requestLine(nil, "pets", "SELECT 1", "SELECT zeroblob(3000000), NUMBER"), Mismatch},
		{13, requestLine(nil, "absent NUMBER", "SELECT 1", "SELECT 1"), Unscored},
		{11, "{garbage NUMBER\n", Unscored},
		{7, requestLine(nil, "pets", "SELECT 1", "UPDATE pet SET age = NUMBER"), Refused},
		{5, `{"schema": "CREATE TABLE t (a); INSERT INTO t VALUES (NUMBER)", "gold": "SELECT a FROM t", "prediction": "SELECT NUMBER"}` + "\n", Match},
		{1, requestLine(nil, "pets", "SELECT name, NUMBER FROM pet", "SELECT NUMBER, pet.name FROM pet"), Match},
	}
	var input strings.Builder
	want := map[int]Verdict{}
	for number := 1; number <= 6000; number++ {
		for _, kind := range kinds {
			if number%kind.every == 0 {
				input.WriteString(strings.NewReplacer("NUMBER", fmt.Sprint(number), `"id":null,`, "").Replace(kind.line))
				want[number] = kind.verdict
				break
			}
		}
	}
	for _, reply := range serveText(t, service, input.String()) {
		if reply.Verdict != want[reply.Line] {
			t.Errorf("line %d: got %+v, want %q", reply.Line, reply.Response, want[reply.Line])
		}
		delete(want, reply.Line)
	}
	if len(want) > 0 || !bytes.Equal(before, must(os.ReadFile(path))) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Errorf("%d lines have no answer, or the database has changed", len(want))
	}
	if open := len(service.shelf.entries); open > shelfPlaces {
		t.Errorf("%d databases are open", open)
	}
}
