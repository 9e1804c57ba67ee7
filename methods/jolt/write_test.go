package jolt

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/testcases"
	"textsql/predict"
	"textsql/retriever/values"
)

func TestABarelyTrainedModelWritesQueriesThatRunOnlyWithTheGuide(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 1)
	mustTrain(t, options, source)
	for noGuide, want := range map[bool]int{false: 4, true: 0} {
		requests, answers := petAnswers(t, source, options.Out, func(o *PredictOptions) { o.Guide.NoGuide = noGuide })
		running := 0
		for i, request := range requests {
			database := must(request.Open(t.Context()))
			defer database.Close()
			if _, err := database.Query(t.Context(), answers[i].SQL, engine.Limits{}); err == nil {
				running++
			}
		}
		if running != want {
			t.Errorf("with NoGuide %v, %d queries run: %+v", noGuide, running, answers)
		}
	}
}

func TestAShortModelAnswersInOrdinarySQL(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 120)
	options.Variant, options.ShortSQL, options.LoRARank, options.LearningRate = Plain, true, 0, 5e-3
	mustTrain(t, options, source)
	for _, noGuide := range []bool{false, true} {
		requests, answers := petAnswers(t, source, options.Out, func(o *PredictOptions) { o.Guide.NoGuide, o.MaxNewTokens = noGuide, 30 })
		for i, answer := range answers {
			if !strings.EqualFold(answer.SQL, requests[i].SQL) {
				t.Errorf("%q is answered by %q", requests[i].Question, answer.SQL)
			}
		}
	}
	// An earlier release would give the short text as the answer, and so must refuse the model.
	if settings := must(os.ReadFile(filepath.Join(options.Out, settingsFile))); !strings.Contains(string(settings), `"format_version": 3`) {
		t.Errorf("the settings are %s", settings)
	}
}

func TestComparedValuesAreRecovered(t *testing.T) {
	database := must(engine.BuildSQLite(t.Context(), `CREATE TABLE author (name TEXT, city TEXT);
		INSERT INTO author VALUES ('Flann O''Brien', 'Dublin'), ('Mary McCarthy', 'Seattle')`))
	defer database.Close()
	request := predict.Request{Schema: must(database.Schema(t.Context())), Dialect: dataset.SQLite}
	request.Question = "Where do flann o'brien and mary macarthy live, if not in seattle?"
	request.Values = func(ctx context.Context) (*values.Index, error) { return values.Open(ctx, database, request.Schema) }
	for written, want := range map[string]string{
		`SELECT city FROM author WHERE name IN ("flann o'brien", 'mary macarthy') AND 'seattle' != city`: `SELECT city FROM author WHERE name IN ('Flann O''Brien', 'Mary McCarthy') AND 'Seattle' != city`,
		`SELECT 'seattle' FROM author WHERE city LIKE 'seattle' OR city = "Dublin" OR city = 'Paris'`:    `SELECT 'seattle' FROM author WHERE city LIKE 'seattle' OR city = "Dublin" OR city = 'Paris'`,
		`SELECT 1 FROM writer WHERE city = 'seattle'`:                                                    `SELECT 1 FROM writer WHERE city = 'seattle'`,
	} {
		if got := must(recoverValues(t.Context(), request, written)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAValueMovesToTheOneColumnThatHasIt(t *testing.T) {
	database := must(engine.BuildSQLite(t.Context(), `CREATE TABLE author (id INT PRIMARY KEY, name TEXT, city TEXT, born_in TEXT, died_in TEXT);
		CREATE TABLE book (id INT PRIMARY KEY, title TEXT, genre TEXT, author_id INT REFERENCES author);
		CREATE TABLE prize (sponsor TEXT);
		INSERT INTO author VALUES (1, 'Mary McCarthy', 'Seattle', 'Chile', 'Peru'), (2, 'Emma', 'Dublin', 'Peru', 'Spain');
		INSERT INTO book VALUES (1, 'The Group', 'Satire', 1), (2, 'Emma', 'Romance', 2);
		INSERT INTO prize VALUES ('Booker')`))
	defer database.Close()
	request := predict.Request{Schema: must(database.Schema(t.Context())), Dialect: dataset.SQLite}
	request.Values = func(ctx context.Context) (*values.Index, error) { return values.Open(ctx, database, request.Schema) }
	for _, c := range testcases.Read(t, "testdata/moved.txt") {
		var written string
		request.Question, written, _ = strings.Cut(c.Input, " | ")
		if got := must(recoverValues(t.Context(), request, written)); got != strings.TrimPrefix(c.Want, request.Question+" | ") {
			t.Errorf("%s: got %s", c.Place, got)
		}
	}
}
