package synthesize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/model/llm"
	"textsql/model/llm/llmtest"
)

func create(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "own.sqlite")
	if err := engine.CreateSQLite(t.Context(), path, script); err != nil {
		t.Fatal(err)
	}
	return path
}

func withCount(count int) Options {
	o := DefaultOptions()
	o.Count = count
	return o
}

// audited runs the job, and then the audit on its file.
func audited(t *testing.T, location string, o Options) *Result {
	t.Helper()
	o.Out = filepath.Join(t.TempDir(), "pairs.jsonl")
	result, err := Run(t.Context(), location, o)
	if err != nil {
		t.Fatal(err)
	}
	source, err := ingest.Open(t.Context(), o.Out, ingest.Options{Databases: []string{location}})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	report, err := evaluate.Audit(t.Context(), source, nil, engine.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	if report.Examples != len(result.Pairs) || report.NotRun > 0 || len(report.Findings) > 0 {
		t.Errorf("the audit of %d pairs: %+v", len(result.Pairs), report)
	}
	return result
}

// matching returns the pairs in whose question or query the pattern is found.
func matching(result *Result, pattern string) []Pair {
	compiled := regexp.MustCompile(pattern)
	return those(result.Pairs, func(pair Pair) bool { return compiled.MatchString(pair.Question + "\n" + pair.SQL) })
}

func wantSome(t *testing.T, result *Result, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if matching(result, pattern) == nil {
			t.Errorf("no pair has %s", pattern)
		}
	}
}

func wantNone(t *testing.T, result *Result, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if found := matching(result, pattern); found != nil {
			t.Errorf("%s is in %+v", pattern, found[0])
		}
	}
}

func TestPairsCoverTheDatabaseAndPassTheAudit(t *testing.T) {
	_, path := writeSample(t, "bookshop")
	result := audited(t, path, withCount(1000))
	if len(result.Pairs) != 1000 || result.UsedColumns != result.Columns || result.Shapes < 150 || result.Warnings != nil {
		t.Errorf("%d pairs, %d shapes, %d of %d columns, %v", len(result.Pairs), result.Shapes, result.UsedColumns, result.Columns, result.Warnings)
	}
	wantSome(t, result, " HAVING ", " NOT IN ", " INTERSECT ", " EXCEPT ", `> \(SELECT AVG`, "STRFTIME", " JOIN .* JOIN ", " LIMIT 1", " LIKE ", "cheapest")
	wantNone(t, result, `(AVG|SUM)\([a-z_.]*(_id|_year)\)`, `\x00`, `[{}|$]`, `^[^\n]*(_|  )`)
}

func TestASeedGivesTheSamePairsOnAnyNumberOfCores(t *testing.T) {
	questions, path := writeSample(t, "college")
	pairs := func(seed, cores int, like string) []Pair {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		o := withCount(300)
		o.Seed, o.Like = seed, like
		result, err := Run(t.Context(), path, o)
		if err != nil {
			t.Fatal(err)
		}
		return result.Pairs
	}
	for _, like := range []string{"", questions} {
		if first := pairs(1, 1, like); !slices.Equal(first, pairs(1, 8, like)) || slices.Equal(first, pairs(2, 8, like)) {
			t.Errorf("with --like %q, the pairs do not follow the seed", like)
		}
	}
}

func TestKeysAreInferredFromNamesAndValues(t *testing.T) {
	result := audited(t, create(t, `
		CREATE TABLE teams (id INTEGER, name TEXT, budget INTEGER);
		CREATE TABLE players (id INTEGER, name TEXT, team_id INTEGER, goals INTEGER, shirt_code TEXT, password TEXT);
		CREATE TABLE stadiums (id INTEGER PRIMARY KEY, name TEXT, seats INTEGER);
		INSERT INTO teams VALUES (1, 'Owls', 900), (2, 'Foxes', 450), (3, 'Bees', 120);
		INSERT INTO stadiums VALUES (1, 'Hill Park', 3), (2, 'Dock Road', 1);
		INSERT INTO players VALUES (1, 'Ada', 1, 3, '9', 'hunter2'), (2, 'Bo', 1, 1, '10', 'hunter2'), (3, 'Cy', 2, NULL, '9', 'swordfish'), (4, 'Di', NULL, 2, '100', 'x');`),
		withCount(600))
	joins := matching(result, " JOIN ")
	if len(joins) == 0 || len(joins) != len(matching(result, `teams JOIN players ON teams.id = players.team_id|LEFT JOIN`)) {
		t.Errorf("the joins are %v", joins)
	}
	wantSome(t, result, `NOT IN \(SELECT team_id FROM players WHERE team_id IS NOT NULL\)`, `goals IS NOT NULL ORDER BY goals LIMIT`)
	wantNone(t, result, "hunter2|swordfish", `ORDER BY shirt_code|shirt_code [<>] `, `FROM players ORDER BY goals LIMIT`)
}

func TestALargeTableIsSampledThroughout(t *testing.T) {
	c := studied(t, create(t, `CREATE TABLE visit (city TEXT);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000) INSERT INTO visit SELECT iif(i < 25000, 'Oslo', 'Lima') FROM n`))
	if visits := c.tables[0]; len(visits.rows) != sampledRows || visits.size != 30000 || !slices.Contains(visits.columns[0].values, any("Lima")) {
		t.Errorf("%d of %d rows were read", len(visits.rows), visits.size)
	}
}

func TestTooFewPairsAreExplained(t *testing.T) {
	tiny := create(t, "CREATE TABLE pet (name TEXT); INSERT INTO pet VALUES ('Rex'), ('Tom')")
	result := audited(t, tiny, withCount(2000))
	if want := fmt.Sprintf("too small for 2000 pairs: only %d were found", len(result.Pairs)); !strings.Contains(fmt.Sprint(result.Warnings), want) {
		t.Errorf("the warnings are %q", result.Warnings)
	}
	late, overwriting := withCount(10), withCount(10)
	late.Deadline, overwriting.Out = time.Nanosecond, tiny
	for want, err := range map[string]error{
		"has no rows":      second(Run(t.Context(), create(t, "CREATE TABLE pet (name TEXT)"), withCount(10))),
		"--deadline":       second(Run(t.Context(), tiny, late)),
		"is also an input": second(Run(t.Context(), tiny, overwriting)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func second(_ *Result, err error) error { return err }

func TestLikeMovesWordingsAndShapes(t *testing.T) {
	questions, path := writeSample(t, "bookshop")
	o := withCount(60)
	o.Like = filepath.Join(filepath.Dir(questions), "like.csv")
	other := create(t, `CREATE TABLE ship (id INTEGER PRIMARY KEY, name TEXT, tonnage REAL, flag_state TEXT); INSERT INTO ship VALUES (1, 'Ada', 5, 'Peru')`)
	o.Dataset.Databases = []string{other}
	if err := os.WriteFile(o.Like, []byte(`db_id,question,sql
own,Kindly enumerate the names of ships with a tonnage above 4.,SELECT name FROM ship WHERE tonnage > 4
own,Which ships sail under Peru?,SELECT name FROM ship WHERE flag_state = 'Peru'
own,What is the lowest tonnage of ships?,SELECT max(tonnage) FROM ship
bookshop,Secretly count the books.,SELECT count(*) FROM book
`), 0o600); err != nil {
		t.Fatal(err)
	}
	result := audited(t, path, o)
	wantSome(t, result, `Kindly enumerate the titles of books with a price above [\d.]+\.\nSELECT title FROM book WHERE price > `, `SELECT MAX`)
	wantNone(t, result, "ship|tonnage|Peru|sail|Secretly|COUNT", `lowest .*\nSELECT MAX`)
	if !strings.Contains(fmt.Sprint(result.Warnings), "1 examples") {
		t.Errorf("the warnings are %q", result.Warnings)
	}

	// A copy under another name is still the same database.
	content, _ := os.ReadFile(path)
	copied := filepath.Join(t.TempDir(), "copy.sqlite")
	o.Like, o.Dataset = questions, ingest.Options{OnlyDatabases: []string{"bookshop"}}
	if err := errors.Join(os.WriteFile(copied, content, 0o600), second(Run(t.Context(), copied, o))); err == nil || !strings.Contains(err.Error(), "never used") {
		t.Errorf("got %v", err)
	}
}

func TestALogIsWordedAndVaried(t *testing.T) {
	_, path := writeSample(t, "bookshop")
	o := withCount(200)
	o.Queries = "testdata/log.txt"
	result := audited(t, path, o)
	if result.Logged != 4 || len(result.Skipped) != 4 || result.Pairs[0].SQL != "SELECT title FROM book WHERE price < 10" {
		t.Errorf("%d were worded, the first as %+v; left out: %q", result.Logged, result.Pairs[0], result.Skipped)
	}
	result.Pairs = those(result.Pairs, func(pair Pair) bool { return pair.Origin == FromQueries })
	wantSome(t, result, `WHERE city = '`, `genre = 'Poetry'\)`, `SELECT title FROM book WHERE (price|pages) >`)
	wantNone(t, result, "DELETE", "now")
}

func TestARewordingStaysOnlyIfTheModelAnswersIt(t *testing.T) {
	_, path := writeSample(t, "bookshop")
	var queries sync.Map
	server := llmtest.Start(t, func(request llmtest.Request) llmtest.Response {
		if _, rest, rewords := strings.Cut(request.Prompt, "Its query: "); rewords {
			sql, _, _ := strings.Cut(rest, "\n")
			queries.Store("Say, "+request.Question(), sql)
			return llmtest.Response{Text: "Here it is:\nSay, " + request.Question()}
		}
		sql, _ := queries.Load(request.Question())
		if strings.Contains(sql.(string), "WHERE") {
			sql = "SELECT 'wrong'"
		}
		return llmtest.Fenced("sql", sql.(string))
	})
	o := withCount(20)
	o.LLM.Model, o.LLM.Server.URL, o.LLM.Cache = "m", server.URL, t.TempDir()
	o.LLM.Budget.Tokens, o.LLM.MaxTokens, o.LLM.Server.Concurrency = 3000, 100, 1
	if _, err := Run(t.Context(), path, o); !errors.Is(err, llm.ErrBudget) || !strings.Contains(err.Error(), "resume") {
		t.Fatalf("got %v", err)
	}
	o.LLM.Budget.Tokens = 0
	result := audited(t, path, o)
	for _, pair := range result.Pairs {
		if isReworded := strings.HasPrefix(pair.Question, "Say, "); isReworded == strings.Contains(pair.SQL, "WHERE") || isReworded != (pair.Wording == FromModel) {
			t.Errorf("%+v", pair)
		}
	}
	if asked := len(server.Requests()); asked != 2*len(result.Pairs) {
		t.Errorf("the model was asked %d times", asked)
	}
}

func TestCancellingIsAnError(t *testing.T) {
	_, path := writeSample(t, "bookshop")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, path, withCount(10)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestServersGetTheirOwnDialect(t *testing.T) {
	const rows = `INSERT INTO %s VALUES (1, 1, 'open', 12.50, '2024-01-05 10:00:00', TRUE, '{"a": 1}'), (2, 1, 'paid', 99.99, '2023-03-09 11:30:00', FALSE, '{}'),
		(3, 2, 'paid', NULL, '2024-07-01 09:15:00', TRUE, NULL), (4, 2, 'open', 7.25, '2022-11-30 18:00:00', TRUE, NULL), (5, 1, 'paid', 40, '2024-08-02 08:00:00', FALSE, NULL)`
	const customers = `INSERT INTO %s VALUES (1, 'O''Hara', 'Cork'), (2, 'Zoë', 'Lyon'), (3, 'Bo', 'Cork')`
	for dialect, statements := range map[dataset.Dialect][]string{
		dataset.Postgres: {
			`CREATE TYPE state AS ENUM ('open', 'paid')`, `CREATE SCHEMA sales`, `CREATE TABLE "Customer" (id int PRIMARY KEY, "fullName" text, city text)`,
			`CREATE TABLE sales.orders (id int PRIMARY KEY, customer_id int REFERENCES "Customer", status state, total numeric(8, 2), placed_at timestamptz, is_gift boolean, extra json)`,
			fmt.Sprintf(customers, `"Customer"`), fmt.Sprintf(rows, "sales.orders"),
		},
		dataset.MySQL: {
			"CREATE TABLE Customer (id int PRIMARY KEY, fullName varchar(20), city varchar(20))",
			"CREATE TABLE `order` (id int PRIMARY KEY, customer_id int, status ENUM('open', 'paid'), total decimal(8, 2), placed_at datetime, is_gift boolean, extra json)",
			fmt.Sprintf(customers, "Customer"), fmt.Sprintf(rows, "`order`"),
		},
	} {
		t.Run(string(dialect), func(t *testing.T) {
			result := audited(t, enginetest.Own(t, dialect, statements...).Reader, withCount(400))
			if len(result.Pairs) != 400 || result.UsedColumns != 10 {
				t.Errorf("%d pairs use %d columns: %v", len(result.Pairs), result.UsedColumns, result.Warnings)
			}
			wantSome(t, result, `EXTRACT\(YEAR FROM`, " JOIN .* GROUP BY ", `status = 'paid'`, `is_gift = (TRUE|1)`, `AVG\(total\)`, `'O''Hara'`)
			wantNone(t, result, "STRFTIME")
		})
	}
}
