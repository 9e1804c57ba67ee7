package evaluate

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testcases"
	"textsql/internal/testenv"
	"textsql/sqlparse"
)

const shops = `
CREATE TABLE shop (id INTEGER PRIMARY KEY, name TEXT UNIQUE, city TEXT COLLATE NOCASE, opened INTEGER);
CREATE TABLE sale (shop INTEGER REFERENCES shop, day INTEGER, amount REAL, note TEXT, PRIMARY KEY (shop, day));
CREATE VIEW large AS SELECT * FROM sale WHERE day = 2 AND amount < 4 -- a remark
;
INSERT INTO shop VALUES (1, 'Ash', 'Oslo', 1990), (2, 'Elm', 'Rome', 2005);
INSERT INTO sale VALUES (1, 1, 3.5, NULL), (1, 2, 7.25, 'gift'), (2, 1, 10, NULL);`

const staff = `
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, hired DATE, seen DATETIME, active BOOLEAN, grade TEXT CHECK (grade IN ('a', 'b', 'c')),
	sal INTEGER, bonus INTEGER, pay INTEGER GENERATED ALWAYS AS (sal + bonus) STORED, code TEXT, mail TEXT, CONSTRAINT modest CHECK (bonus <= sal));
CREATE UNIQUE INDEX one_mail ON staff (lower(mail));
INSERT INTO staff VALUES (1, 'Ann', '2020-03-04', '2021-05-06 10:11:12', 1, 'a', 100, 10, 'A-10', 'ann@example.org'),
	(2, 'Bob', '2019-07-01', '2021-06-07 08:00:30', 0, 'b', 200, 120, 'B-22', 'bob@example.org'),
	(3, 'Cy', '2021-11-30', '2022-01-02 23:59:59', 1, 'b', 300, 150, 'A-31', 'cy@example.org');`

func TestWitnessesOverturnOnlyWhatIsWrong(t *testing.T) {
	checkWitnessCases(t, staff, "witness_forms.txt")
}

func TestWitnessesJudgeDistinctAsWritten(t *testing.T) {
	database := must(engine.BuildSQLite(t.Context(), shops))
	defer database.Close()
	witnesses := NewWitnesses(database, must(database.Schema(t.Context())))
	golds := []string{"SELECT DISTINCT name FROM shop JOIN sale ON id = shop"}
	if outcome := must(witnesses.Check(t.Context(), Judge{Rule: Spider}, golds, "SELECT name FROM shop WHERE id IN (SELECT shop FROM sale)", 16)); outcome.Reason != "" {
		t.Errorf("an equivalent query is overturned: %s", outcome.Reason)
	}
}

func TestWitnessesKeepTextUniqueThatManyRowsShowToBe(t *testing.T) {
	for rows, overturned := range map[int]bool{5: true, 50: false} {
		database := must(engine.BuildSQLite(t.Context(), fmt.Sprintf(`CREATE TABLE land (name TEXT);
			WITH n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < %d) INSERT INTO land SELECT 'Land ' || i FROM n`, rows)))
		defer database.Close()
		witnesses := NewWitnesses(database, must(database.Schema(t.Context())))
		outcome := must(witnesses.Check(t.Context(), Judge{Rule: Strict}, []string{"SELECT count(*) FROM land"}, "SELECT count(DISTINCT name) FROM land", 16))
		if (outcome.Reason != "") != overturned {
			t.Errorf("with %d rows: %+v", rows, outcome)
		}
	}
}

func TestWitnessesTakeTheGoldsTextForANumberOnlyInAnEmptyTable(t *testing.T) {
	for rows, overturned := range map[string]bool{"": true, "INSERT INTO part VALUES (1, 7)": false, "INSERT INTO part VALUES (1, NULL)": false} {
		database := must(engine.BuildSQLite(t.Context(), "CREATE TABLE part (id INTEGER PRIMARY KEY, role INT);"+rows))
		defer database.Close()
		witnesses := NewWitnesses(database, must(database.Schema(t.Context())))
		golds := []string{"SELECT id FROM part WHERE role = 'Hamlet' OR id = 'none'"}
		outcome := must(witnesses.Check(t.Context(), Judge{Rule: Strict}, golds, "SELECT id FROM part WHERE 0", 8))
		if (outcome.Reason != "") != overturned {
			t.Errorf("with %q: %+v", rows, outcome)
		}
	}
}

func TestWitnessesTellLuckFromEquivalence(t *testing.T) {
	checkWitnessCases(t, shops, "witnesses.txt")
}

func TestWitnessesOfWideTablesLeaveOutUnusedColumns(t *testing.T) {
	script := shops
	for i := range 70 {
		script += fmt.Sprintf("ALTER TABLE shop ADD spare%d DEFAULT 1; ALTER TABLE sale ADD extra%[1]d DEFAULT 1;", i)
	}
	checkWitnessCases(t, script, "witnesses.txt")

	database := must(engine.BuildSQLite(t.Context(), script))
	defer database.Close()
	witnesses := NewWitnesses(database, must(database.Schema(t.Context())))
	outcome := must(witnesses.Check(t.Context(), Judge{Rule: Strict}, []string{"SELECT spare7 FROM shop WHERE opened > 2030"}, "SELECT spare7 FROM shop WHERE 0", 4))
	if !strings.Contains(outcome.Counterexample, `"spare7"`) || strings.Contains(outcome.Counterexample, `"spare8"`) {
		t.Errorf("the counterexample is %q", outcome.Counterexample)
	}
}

func TestWitnessesHaveTheTablesOfAlternativeGolds(t *testing.T) {
	database := must(engine.BuildSQLite(t.Context(), shops))
	defer database.Close()
	witnesses := NewWitnesses(database, must(database.Schema(t.Context())))
	golds := []string{"SELECT id FROM shop WHERE opened > 2000", "SELECT id FROM shop UNION SELECT shop FROM sale"}
	if outcome := must(witnesses.Check(t.Context(), Judge{Rule: Strict}, golds, "SELECT id FROM shop", 8)); outcome.Reason != "" {
		t.Errorf("the equivalent of an alternative is overturned: %s", outcome.Reason)
	}
}

func TestWitnessesOfAColumnWithAVeryLongName(t *testing.T) {
	checkWitnessCases(t, shops+`ALTER TABLE shop ADD "`+strings.Repeat("Would you come again? ", 12)+`" TEXT DEFAULT 'yes';`, "witnesses.txt")
}

func checkWitnessCases(t *testing.T, script, file string) {
	database := must(engine.BuildSQLite(t.Context(), script))
	defer database.Close()
	witnesses := NewWitnesses(database, must(database.Schema(t.Context())))
	for _, c := range testcases.Read(t, "testdata/"+file) {
		gold, predicted, _ := strings.Cut(c.Input, " || ")
		for _, judge := range []Judge{{Rule: Strict}, {Rule: BIRD}} {
			check := func(on engine.Database) Verdict {
				return must(must(judge.Gold(t.Context(), on, gold)).Check(t.Context(), on, predicted)).Verdict
			}
			if check(database) != Match {
				t.Errorf("%s: the pair differs on the real rows", c.Place)
			}
			outcome := must(witnesses.Check(t.Context(), judge, []string{gold}, predicted, 16))
			switch differ := outcome.Counterexample != ""; {
			case differ != (c.Want == "differ") || c.Want == "agree" && outcome.Informative < 16:
				t.Errorf("%s under %s: %+v", c.Place, judge.Rule, outcome)
			case differ:
				rebuilt := must(engine.BuildSQLite(t.Context(), outcome.Counterexample))
				if check(rebuilt) != Mismatch {
					t.Errorf("%s: the counterexample is none", c.Place)
				}
				rebuilt.Close()
				if rows := outcome.Rows; rows == nil || rows.GoldResult.RowCount+rows.Result.RowCount == 0 {
					t.Errorf("%s: the results on the witness are %+v", c.Place, rows)
				}
			}
		}
	}
}

// equivalent rewrites a gold without changing its meaning: joins and conjunctions
// swap sides, and each comparison becomes the negation of its opposite.
func equivalent(query *sqlparse.Query) string {
	hasStar := false
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		_, isStar := node.(*sqlparse.Star)
		if join, ok := node.(*sqlparse.Join); ok && !hasStar && join.Kind == sqlparse.InnerJoin {
			if _, isTable := join.Left.(*sqlparse.TableName); isTable {
				join.Left, join.Right = join.Right, join.Left
			}
		}
		hasStar = hasStar || isStar
		return true
	})
	opposites := map[sqlparse.Operator]sqlparse.Operator{">": "<=", "<": ">=", ">=": "<", "<=": ">", "=": "<>", "<>": "="}
	sqlparse.Rewrite(query, func(expression sqlparse.Expression) sqlparse.Expression {
		binary, ok := expression.(*sqlparse.Binary)
		switch {
		case ok && (binary.Operator == sqlparse.And || binary.Operator == sqlparse.Or):
			binary.Left, binary.Right = binary.Right, binary.Left
		case ok && binary.Operator.IsComparison():
			binary.Operator = opposites[binary.Operator]
			return &sqlparse.Unary{Operator: sqlparse.Not, Operand: binary}
		}
		return expression
	})
	return sqlparse.Print(query, dataset.SQLite)
}

var witnessStride = flag.Int("witness-stride", 5, "check every n-th gold of Spider dev, and every empty one")

func TestWitnessesOnSpiderDev(t *testing.T) {
	source := must(ingest.Open(t.Context(), testenv.Data(t, "spider", "dev.json"), ingest.Options{}))
	defer source.Close()
	databases, witnesses := map[string]engine.Database{}, map[string]*Witnesses{}
	checked, empty, filled := 0, 0, 0
	for _, example := range must(source.Load()).Examples {
		id := example.DatabaseID
		schema := must(source.Schema(t.Context(), id))
		if databases[id] == nil {
			databases[id] = must(source.OpenDatabase(t.Context(), id))
			defer databases[id].Close()
			witnesses[id] = NewWitnesses(databases[id], schema)
		}
		isEmpty := len(must(databases[id].Query(t.Context(), example.SQL, engine.Limits{})).Rows) == 0
		if !isEmpty && example.Index%*witnessStride != 0 {
			continue
		}
		rewritten := equivalent(must(sqlparse.ParseResolved(example.SQL, schema, dataset.SQLite)))
		outcome := must(witnesses[id].Check(t.Context(), Judge{Rule: Strict}, example.Golds(), rewritten, 4))
		if checked++; outcome.Counterexample != "" {
			t.Errorf("example %d is overturned: %s\n%s\n%s", example.Index, outcome.Reason, example.SQL, rewritten)
		}
		if isEmpty {
			empty++
			filled += min(outcome.Informative, 1)
		}
	}
	t.Logf("%d equivalent pairs; %d of %d empty golds return rows on a witness", checked, filled, empty)
	if filled*10 < empty*9 {
		t.Errorf("only %d of %d empty golds return rows", filled, empty)
	}
}
