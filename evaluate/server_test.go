package evaluate

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/ingest"
)

var teamOrders = map[dataset.Dialect][]string{
	dataset.Postgres: {
		"ALTER DATABASE {database} SET timezone = 'Europe/Berlin'", "ALTER DATABASE {database} SET IntervalStyle = iso_8601",
		"CREATE SCHEMA crm", "CREATE TABLE crm.leads(id int)",
		"CREATE TYPE state AS ENUM ('new', 'paid')",
		"CREATE TABLE orders(status state, placed timestamptz, took interval)",
		"INSERT INTO orders VALUES ('new', '2025-01-01 00:00+01', '1 day'), ('paid', '2025-07-02 01:30+02', '24 hours'), ('paid', '2025-07-03 10:00+02', '50 hours')",
	},
	dataset.MySQL: {
		"CREATE TABLE orders(status ENUM('new', 'paid'), placed TIMESTAMP, paid BIT(1))",
		"INSERT INTO orders VALUES ('new', '2025-01-01 00:00', 0), ('paid', '2025-07-02 01:30', 1)",
	},
}

// onOwn moves the fixture to a team's database, and names no dialect.
func (f *fixture) onOwn(own enginetest.OwnDatabase) *fixture {
	f.golds = strings.ReplaceAll(f.golds, "\tdb\n", "\t"+own.Name+"\n")
	f.opening = ingest.Options{Databases: []string{own.Reader}}
	return f
}

func TestCellsAreComparedByTheServersTypes(t *testing.T) {
	orders := func(dialect dataset.Dialect) []string { return teamOrders[dialect] }
	enginetest.OnEveryWay(t, orders, func(t *testing.T, dialect dataset.Dialect, own enginetest.OwnDatabase) {
		var pairs []string
		var cases [][]string
		for line := range strings.Lines(string(must(os.ReadFile("testdata/server_types.txt")))) {
			if fields := strings.Split(strings.TrimSpace(line), " | "); fields[0] == string(dialect) {
				pairs = append(pairs, "SELECT "+fields[1], "SELECT "+fields[2])
				cases = append(cases, fields)
			}
		}
		f := newFixture(t, pairs...).onOwn(own)
		for _, engines := range [][]string{nil, {own.Reader}} {
			for _, rule := range []Rule{BIRD, Spider} {
				run, err := f.evaluate(t.Context(), Options{Rule: rule, Engines: engines})
				check(t, err)
				for i, record := range run.Systems[0].Records {
					if want := cases[i]; *record.EXStrict != (want[3] == "match") || string(record.Verdict) != want[4] {
						t.Errorf("%v on %d engines: strict %v (%s), %s %s (%s)", want, len(engines), *record.EXStrict, record.StrictReason, rule, record.Verdict, record.Reason)
					}
				}
			}
		}
	})
}

func TestSoftF1ComparesCellsAsTheRuleDoes(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, teamOrders[dataset.Postgres]...)
	f := newFixture(t, "SELECT date_trunc('day', placed), 1 FROM orders", "SELECT placed::date, 2 FROM orders",
		"VALUES (1), (2)", "VALUES (2), (1)").onOwn(own)
	for rule, want := range map[Rule]string{Strict: "0.5 1", BIRD: "0 0"} {
		records := must(f.evaluate(t.Context(), Options{Rule: rule})).Systems[0].Records
		if got := fmt.Sprint(*records[0].SoftF1, *records[1].SoftF1); got != want {
			t.Errorf("under %s: %v, want %v", rule, got, want)
		}
	}
}

func TestRightAnswersMatchWhileRowsAreInserted(t *testing.T) {
	events := func(dataset.Dialect) []string { return []string{"CREATE TABLE events(n INT)"} }
	enginetest.OnEveryWay(t, events, func(t *testing.T, dialect dataset.Dialect, own enginetest.OwnDatabase) {
		writing, stop := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		defer writer.Wait()
		defer stop()
		pool := enginetest.Open(t, own.Owner)
		writer.Go(func() {
			defer pool.Close()
			for ; writing.Err() == nil; time.Sleep(time.Millisecond) {
				if _, err := pool.Exec("INSERT INTO events VALUES (1)"); err != nil {
					t.Error(err)
					return
				}
			}
		})

		sleep := map[dataset.Dialect]string{dataset.Postgres: "SELECT pg_sleep(600)", dataset.MySQL: "SELECT sleep(600)"}[dialect]
		// Every example has the same right answer, which no memo may carry from one snapshot to the next.
		const right = "SELECT count(n), current_timestamp(6) FROM events"
		var pairs []string
		for i := range 8 {
			pairs = append(pairs, fmt.Sprintf("SELECT count(*) AS n%d, %s FROM events", i,
				map[dataset.Dialect]string{dataset.Postgres: "now()", dataset.MySQL: "now(6)"}[dialect]), "SELECT absent FROM events")
		}
		f := newFixture(t, pairs...).onOwn(own)
		for i := range f.system.Predictions {
			f.system.Predictions[i].Candidates = []string{"DELETE FROM events", right, right + " WHERE n = 1"}
		}
		f.system.Predictions[0].SQL = sleep
		if dialect == dataset.Postgres {
			f.system.Predictions[1].Candidates = []string{right, "SELECT pg_terminate_backend(pg_backend_pid())", right + " WHERE n = 1"}
		}
		options := Options{Rule: Strict, Workers: 6, Limits: engine.Limits{Timeout: time.Second}}
		for i, record := range f.expect(t, options, Timeout, Failed, Failed, Failed, Failed, Failed, Failed, Failed) {
			if matches := strings.Count(fmt.Sprint(record.EXCandidates), "true"); matches != 2 || len(record.EXVoteAt) != 3 || !*record.EXVote {
				t.Errorf("example %d: the candidates score %v, and their votes %v", i, record.EXCandidates, record.EXVoteAt)
			}
		}
	})
}
