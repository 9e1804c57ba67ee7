package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// lineAnswers reads one query a line.
func lineAnswers(text *textFile, selection *Selection, from *origin) ([]answer, error) {
	lines := make([]answer, 0, len(selection.Examples)+1)
	for line, err := range text.lines() {
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(line) == "" {
			line = ""
		}
		lines = append(lines, answer{Prediction: dataset.Prediction{SQL: line}, origin: from, number: len(lines) + 1})
	}
	answers, err := selection.alignLines(lines)
	if err != nil {
		if blocks := selection.blocksOf(lines); blocks != nil {
			return blocks, nil
		}
		return nil, err
	}
	selection.cutDatabases(answers)
	return answers, selection.checkLineNumbers(answers)
}

// enclosingLists makes one array of JSON Lines that have a list for each example or dialogue.
// Any other arrays in a row are parts of one list of records.
func (s *Selection) enclosingLists(text *textFile) io.Reader {
	again, err := openText(text.file.Name())
	if err != nil {
		return text
	}
	defer again.Close()
	count, loneRecords := 0, 0
	if bytes.HasPrefix(bytes.TrimSpace(again.head()), []byte("[")) {
		for line, err := range again.lines() {
			line = strings.TrimSpace(line)
			if line == "" && err == nil {
				continue
			}
			if !strings.HasPrefix(line, "[") || !strings.HasSuffix(line, "]") {
				return text
			}
			count++
			if gjson.Get(line, "0").IsObject() && !gjson.Get(line, "1").Exists() {
				loneRecords++
			}
		}
	}
	if count < 2 || count == loneRecords || !s.isCovering(count) && s.dialoguesOf(count) == nil {
		return text
	}
	return io.MultiReader(strings.NewReader("["), text, strings.NewReader("]"))
}

// checkLineNumbers refuses "NUMBER<TAB>query" lines whose numbers show that they are not in the examples' order.
func (s *Selection) checkLineNumbers(answers []answer) error {
	var numbers []int
	for _, answer := range answers {
		label, _, found := strings.Cut(answer.SQL, "\t")
		number, isNumber := wholeNumber(label)
		if !found || !isNumber {
			return nil
		}
		numbers = append(numbers, number)
	}
	isID := func(number int, example dataset.Example) bool { return strconv.Itoa(number) == example.ID }
	if slices.IsSorted(numbers) || slices.EqualFunc(numbers, s.Examples, isID) {
		return nil
	}
	return errors.New("the lines start with numbers that are out of order: add a header row, such as id and sql with a tab between them")
}

func (a answer) blank() bool { return a.SQL == "" }

// trimBlanks takes the blank lines off the end.
func trimBlanks(lines []answer) []answer {
	for len(lines) > 0 && lines[len(lines)-1].blank() {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// splitAtBlanks returns an empty block between two blank lines.
func splitAtBlanks(lines []answer) (blocks [][]answer) {
	start := 0
	for i, line := range lines {
		if line.blank() {
			blocks = append(blocks, lines[start:i])
			start = i + 1
		}
	}
	return append(blocks, lines[start:])
}

func isEmpty(block []answer) bool { return len(block) == 0 }

// alignLines decides what blank lines mean. Wherever the count allows, a blank
// line is a missing answer and keeps its place, so it never shifts the others.
// Only if there is a query for every example are blank lines mere spacing.
func (s *Selection) alignLines(lines []answer) ([]answer, error) {
	end := len(trimBlanks(lines))
	if answers, err := s.turnAnswers(lines[:end]); answers != nil || err != nil {
		return answers, err
	}
	// Among dialogues a blank line may be a separator, so there it cannot be taken for an answer.
	positional := len(s.dialogueStarts) == 0 || !slices.ContainsFunc(lines[:end], answer.blank)
	for length := len(lines); positional && length >= end; length-- {
		if s.isCovering(length) && s.number(lines[:length]) {
			return lines[:length], nil
		}
	}
	queries := slices.DeleteFunc(slices.Clone(lines), answer.blank)
	if s.number(queries) {
		return queries, nil
	}
	if len(queries) < end {
		return nil, s.countError(fmt.Sprintf("%d lines, of which %d are blank and %d hold predictions,", end, end-len(queries), len(queries)))
	}
	return nil, s.countError(fmt.Sprintf("%d predictions", end))
}

func (s *Selection) isCovering(length int) bool {
	return length == s.Total || length == len(s.Examples) || length == len(s.unsharded) && length > 0
}

// cutDatabases takes the "<TAB>db_id" off each line. Queries hold tabs too, and
// Spider's "singer" is both a database and a table, so the word after FROM or
// JOIN counts as a db_id only in a file where most lines end in one.
func (s *Selection) cutDatabases(answers []answer) {
	tagged := 0
	for i := range answers {
		answers[i].cutBIRD()
		if _, id, _ := cutLastTab(answers[i].SQL); s.knows(id) {
			tagged++
		}
	}
	for i := range answers {
		sql, id, _ := cutLastTab(answers[i].SQL)
		lastWord := strings.ToUpper(sql[strings.LastIndexAny(sql, " \t")+1:])
		if s.knows(id) && (2*tagged > len(answers) || lastWord != "FROM" && lastWord != "JOIN") {
			answers[i].SQL, answers[i].database = sql, id
		}
	}
}
