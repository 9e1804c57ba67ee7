package evaluate

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/engine/enginetest"
	"textsql/ingest"
)

func upTo(count int) string {
	return fmt.Sprintf("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM r WHERE n < %d) ", count)
}

func TestPreviewsShowWhatTheReasonSpeaksOf(t *testing.T) {
	const distinct, long = "SELECT DISTINCT b FROM t", "SELECT printf('%.100c', 'x') || "
	records := newFixture(t,
		distinct, "SELECT b FROM t",
		upTo(20)+"SELECT n FROM r", upTo(20)+"SELECT iif(n = 12, 0, n) FROM r",
		"SELECT 1; SELECT 2", "SELECT 2",
		long+"'a'", long+"'b'",
		"SELECT 1", "SELECT 2",
	).expect(t, Options{Rule: Spider, Previews: true}, Match, Mismatch, Match, Mismatch, Mismatch)

	if r := records[0]; r.Example.GoldResult.Ran != "SELECT  b FROM t" || r.Result.Ran != "" || r.StrictRows.GoldResult.RowCount != 1 || r.StrictRows.Result.RowCount != 2 {
		t.Errorf("under DISTINCT: %+v and %+v", r.Example.GoldResult, r.StrictRows)
	}
	if rows := records[1].Rows; fmt.Sprint(rows.Result.Positions, rows.Result.Rows[4], rows.GoldResult.Rows[4]) != "[0 1 2 3 11] [0] [12]" {
		t.Errorf("a late row: %+v and %+v", rows.Result, rows.GoldResult)
	}
	if rows := records[2].Rows; rows.Gold != 1 || rows.GoldResult.Rows[0][0] != "2" {
		t.Errorf("the second gold: %+v", rows)
	}
	if rows := records[3].Rows; !strings.HasSuffix(rows.GoldResult.Rows[0][0], "xa'") || !strings.HasSuffix(rows.Result.Rows[0][0], "xb'") {
		t.Errorf("long values: %+v and %+v", rows.Result, rows.GoldResult)
	}
	if records[4].Rows != nil {
		t.Error("the first rows are stored twice")
	}
}

func TestGoldsThatFailUnderStrictAloneAreMarked(t *testing.T) {
	const spaced = "SELECT a FROM t WHERE a > = 2"
	records := newFixture(t, spaced, spaced, "SELECT x", "SELECT 1").expect(t, Options{Rule: Spider}, Match, GoldError)
	if !records[0].StrictGoldError || records[1].StrictGoldError {
		t.Errorf("got %+v", records)
	}
}

func TestMatchesThatNeedANewerSQLiteAreMarked(t *testing.T) {
	for _, test := range []struct {
		gold, sql string
		want      bool
	}{
		{"SELECT 'ab'", "SELECT CONCAT('a', 'b')", true},
		{"SELECT if(1, 2, 3)", "SELECT 2", true},
		{"SELECT '3,3'", "SELECT string_agg(b, ',') FROM t", true},
		{"SELECT '1,3'", "SELECT group_concat(a ORDER BY a) FROM t", true},
		{"SELECT '2020-01-02'", "SELECT strftime('%F', '2020-01-02')", true},
		{"SELECT '2020%F'", "SELECT strftime('%Y%%F', '2020-01-02') AS concat", false},
	} {
		if got := newFixture(t, test.gold, test.sql).expect(t, Options{Rule: BIRD}, Match)[0].NewerSQLite; got != test.want {
			t.Errorf("%s: got %v", test.sql, got)
		}
	}
}

// A slowDatabase runs out of time on the queries that hold a text.
type slowDatabase struct {
	engine.Database
	text string
}

func (d slowDatabase) Query(ctx context.Context, sql string, limits engine.Limits) (*engine.Result, error) {
	if strings.Contains(sql, d.text) {
		return nil, engine.ErrTimeout
	}
	return d.Database.Query(ctx, sql, limits)
}

func TestTiesThatCannotBeHadAreReported(t *testing.T) {
	database := must(engine.BuildSQLite(t.Context(), tables))
	defer database.Close()
	for text, unknown := range map[string]bool{"LIMIT 65": true, "textsql_cut": true, "no query holds this": false} {
		gold := must(Judge{Rule: Strict}.Gold(t.Context(), slowDatabase{database, text}, upTo(5000)+"SELECT n FROM r ORDER BY n < 0 LIMIT 1"))
		if got := must(gold.Check(t.Context(), database, "SELECT 0")); got.Verdict != Mismatch || got.TiesUnknown != unknown || strings.Contains(got.Reason, "ties") != unknown {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestOnlySinglesGetTheWiderTolerance(t *testing.T) {
	gold := resultOf([]row{{1234.5678, 0.1}, {2.0, 5551234567.0}})
	for i, test := range []struct {
		rows    []row
		singles []int
		want    Verdict
	}{
		{[]row{{5551234600.0, 2.0}, {0.1, 1234.5677}}, []int{0, 1}, Match},
		{[]row{{5551234567.0, 2.0}, {0.1, 1234.5677}}, []int{0}, Mismatch},
		{[]row{{5551239999.0, 2.0}, {0.1, 1234.5677}}, []int{0, 1}, Mismatch},
	} {
		predicted := resultOf(test.rows)
		predicted.Float32 = test.singles
		if got := Compare(Strict, gold, predicted, false); got.Verdict != test.want {
			t.Errorf("case %d: got %+v", i, got)
		}
	}
}

func TestLongTiesAndDecimalsOnServers(t *testing.T) {
	for _, dialect := range []dataset.Dialect{dataset.Postgres, dataset.MySQL} {
		tied := upTo(80) + "SELECT a.n, b.n, CONCAT('n', a.n) FROM r a, r b ORDER BY a.n > 78 LIMIT 1"
		f, url := newFixture(t,
			tied, "SELECT 78, 80, 'n78'", tied, "SELECT 1, 80, 'n1'", tied, "SELECT 78, 1, 'n78'", tied, "SELECT 79, 1, 'n79'",
			"SELECT 6000001.20", "SELECT 6000000.20"), enginetest.URL(t, dialect)
		f.onServer(t, url)
		f.opening = ingest.Options{Dialect: dialect}
		if records := f.expect(t, Options{Rule: Strict, Engines: []string{url}}, Match, Match, Match, Mismatch, Mismatch); records[3].TiesUnknown {
			t.Errorf("%s: %s", dialect, records[3].Reason)
		}
	}
}
