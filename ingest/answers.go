package ingest

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// readAnswers reads a prediction file of any form, and gives each answer its index.
func readAnswers(path string, selection *Selection) ([]answer, error) {
	text, err := openText(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	defer text.Close()
	var answers []answer
	switch text.format(fieldIndex, fieldPrediction) {
	case formatJSON:
		answers, err = jsonAnswers(text, selection)
	case formatParquet:
		err = errors.New("predictions cannot be Parquet: save them as JSON Lines with index and sql")
	case formatCSV:
		answers, err = recordAnswers(csvRecords(text, "sql", stopAtMisshapenRow, fieldPrediction), selection)
	case formatLines:
		answers, err = lineAnswers(text, selection)
	}
	if err != nil {
		return nil, inFile(path, err)
	}
	for i := range answers {
		if answers[i].path = path; !utf8.ValidString(answers[i].SQL) {
			return nil, answers[i].errorf("the text is not UTF-8: save the file as UTF-8")
		}
	}
	return answers, nil
}

// birdSeparator stands between the query and the db_id in BIRD's predictions.
const birdSeparator = "\t----- bird -----\t"

// cutBIRD splits at the separator, whose tabs an editor may have turned into spaces.
func (a *answer) cutBIRD() {
	if sql, database, found := strings.Cut(a.SQL, strings.TrimSpace(birdSeparator)); found {
		a.SQL, a.database = sql, strings.TrimSpace(database)
	}
}

func jsonAnswers(text *textFile, selection *Selection) ([]answer, error) {
	var object []answer
	records := produce(func(emit func(*record) bool) error {
		for value, err := range jsonValues(text, knownContainers) {
			if err != nil {
				return err
			}
			if numbered := birdAnswers(value); len(numbered) > 0 {
				object = append(object, numbered...)
			} else if !emit(value.record()) {
				break
			}
		}
		return nil
	})
	answers, err := recordAnswers(records, selection)
	if err != nil || len(object) == 0 {
		return answers, err
	} else if len(answers) > 0 {
		return nil, errors.New("the file mixes BIRD's object with records")
	}
	// Keys decide, not their order. Keys 0 to n-1 may count the selection instead of the whole file.
	slices.SortStableFunc(object, func(a, b answer) int { return a.Index - b.Index })
	for i, answer := range object {
		if answer.Index != i {
			return object, nil
		}
	}
	selection.number(object)
	return object, nil
}

// birdAnswers reads an object whose keys are all numbers, and returns nil for any other value.
func birdAnswers(value jsonValue) []answer {
	if !value.IsObject() {
		return nil
	}
	var answers []answer
	for key, text := range value.ForEach {
		index, err := strconv.Atoi(key.Str)
		if err != nil || text.Type == gjson.JSON {
			return nil
		}
		// Like BIRD's scorer, take null or a number for no answer.
		next := answer{Prediction: dataset.Prediction{Index: index, SQL: text.Str}, unit: "key", number: index}
		next.cutBIRD()
		answers = append(answers, next)
	}
	return answers
}

// recordAnswers reads records that all have an index, or all have none and so go by position.
func recordAnswers(records iter.Seq2[*record, error], selection *Selection) ([]answer, error) {
	var answers []answer
	indexed, lineByLine := false, false
	for record, err := range records {
		if err != nil {
			return nil, err
		}
		if len(answers) == 0 {
			indexed = record.has(fieldIndex)
		} else if indexed != record.has(fieldIndex) {
			return nil, record.errorf("some records have an index and some have none")
		}
		lineByLine = record.loneCell
		next, err := record.answer()
		if err != nil {
			return nil, err
		}
		answers = append(answers, next)
	}
	switch {
	case len(answers) == 0 || indexed:
	case lineByLine:
		return selection.alignLines(answers)
	case !selection.number(answers):
		return nil, selection.countError(fmt.Sprintf("%d predictions without an index", len(answers)))
	default:
		return answers, selection.checkOrder(answers)
	}
	return answers, nil
}

// checkOrder refuses answers that go by position, but carry the examples' ids in
// another order, as concurrent requests leave them. Other ids are the file's own affair.
func (s *Selection) checkOrder(answers []answer) error {
	ids, byIndex := map[string]bool{}, map[int]*answer{}
	for i, answer := range answers {
		if answer.id == "" || !s.ids[answer.id] {
			return nil
		}
		ids[answer.id], byIndex[answer.Index] = true, &answers[i]
	}
	if slices.ContainsFunc(s.Examples, func(example dataset.Example) bool { return !ids[example.ID] }) {
		return nil
	}
	for _, example := range s.Examples {
		if answer := byIndex[example.Index]; answer.id != example.ID {
			return fmt.Errorf("%s %d: the record has the id %s, and the example in its place the id %s: put the records in the dataset's order, or give each its index",
				answer.unit, answer.number, answer.id, example.ID)
		}
	}
	return nil
}

func (r *record) answer() (answer, error) {
	result := answer{database: strings.TrimSpace(r.values[fieldDatabase]), id: r.values[fieldID], unit: r.unit, number: r.place}
	result.Error = r.values[fieldError]
	// A cost that is not a number stays unknown.
	result.PromptTokens, _ = strconv.Atoi(r.values[fieldPromptTokens])
	result.CompletionTokens, _ = strconv.Atoi(r.values[fieldCompletionTokens])
	if seconds := gjson.Parse(r.values[fieldSeconds]); gjson.Valid(r.values[fieldSeconds]) && seconds.Type == gjson.Number {
		result.Seconds = seconds.Num
	}
	switch {
	case r.has(fieldPrediction): // Beside it, "sql" is the gold.
		result.SQL = r.values[fieldPrediction]
	case r.has(fieldSQL) && r.ranks[fieldSQL] < goldRank:
		result.SQL = r.values[fieldSQL]
	case !r.has(fieldError) && !r.has(fieldLinkScores):
		return result, r.errorf("a prediction needs index and sql, and this one has: %s", listed(r.names))
	}
	result.cutBIRD()
	if r.has(fieldIndex) {
		var err error
		if result.Index, err = r.index(); err != nil {
			return result, err
		}
	}
	if text := r.values[fieldLinkScores]; text != "" {
		scores := gjson.Parse(text)
		if !scores.IsObject() {
			return result, r.errorf("link_scores is not an object from item to probability")
		}
		result.LinkScores = map[string]float64{}
		for item, score := range scores.ForEach {
			if score.Type != gjson.Number {
				return result, r.errorf("the link score of %q is not a number", item.Str)
			}
			result.LinkScores[item.Str] = score.Num
		}
	}
	return result, nil
}
