package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// StandardInput is the path that stands for Options.Input.
const StandardInput = "-"

// readAnswers reads a prediction file of any form, and gives each answer its index.
func readAnswers(path string, selection *Selection) ([]answer, error) {
	file := path
	if info, err := os.Stat(path); path == StandardInput || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		folder, err := os.MkdirTemp("", "textsql-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)
		file = filepath.Join(folder, filepath.Base(path))
		if err := selection.spool(path, file); err != nil {
			return nil, inFile(path, err)
		}
	}
	answers, err := selection.answersIn(file, &origin{path: path, unit: "line"})
	if placed, ok := errors.AsType[answerError](err); ok {
		return nil, placed
	} else if err != nil {
		return nil, inFile(path, err)
	}
	for _, answer := range answers {
		if !utf8.ValidString(answer.SQL) || !utf8.ValidString(strings.Join(answer.Candidates, " ")) {
			return nil, answer.errorf("the text is not UTF-8: save the file as UTF-8")
		}
	}
	return answers, nil
}

// spool saves a pipe, because records are read twice.
func (s *Selection) spool(path, file string) error {
	input := cmp.Or[io.Reader](s.Input, os.Stdin)
	if path != StandardInput {
		pipe, err := os.Open(path)
		if err != nil {
			return err
		}
		defer pipe.Close()
		input = pipe
	}
	saved, err := os.Create(file)
	if err != nil {
		return err
	}
	_, err = io.Copy(saved, input)
	return errors.Join(err, saved.Close())
}

func (s *Selection) answersIn(path string, from *origin) ([]answer, error) {
	if isFolder(path) && s.benchmark == dataset.Spider2 {
		return s.submittedAnswers(path, from)
	} else if !isFolder(path) {
		text, err := openText(path)
		if err != nil {
			return nil, err
		}
		defer text.Close()
		if text.format(s.predictionHeader()) == formatLines {
			return lineAnswers(text, s, from)
		}
	}
	columns, count, err := s.surveyColumns(path)
	if err != nil || count == 0 {
		return nil, err
	}
	reader, err := s.newAnswerReader(path, columns)
	if err != nil {
		return nil, err
	}
	pairs := pairing{Selection: s, examples: s.allIdentities(), answers: make([]answer, 0, count)}
	lineByLine, readsPrompts := false, needsPrompts(columns, count)
	for entry, err := range s.entries(path) {
		if err != nil {
			return nil, err
		}
		from.unit, lineByLine = entry.unit, entry.loneCell
		next, claim, err := reader.read(entry)
		if err != nil {
			return nil, err
		} else if len(pairs.answers) == count {
			return nil, errors.New("the file grew while it was read")
		}
		if claim != (identity{}) && pairs.claims == nil {
			pairs.claims = make([]identity, count)
		}
		if pairs.claims != nil {
			pairs.claims[len(pairs.answers)] = claim
		}
		if readsPrompts {
			pairs.notePrompt(reader.promptQuestions(entry))
		}
		next.origin = from
		pairs.answers = append(pairs.answers, next)
	}
	if len(pairs.answers) < count {
		return nil, errors.New("the file shrank while it was read")
	} else if lineByLine {
		return s.alignLines(pairs.answers)
	} else if len(columns) == 1 && !s.isCovering(count) {
		if turns, err := s.listedTurns(pairs.answers); turns != nil || err != nil {
			return turns, err
		}
	}
	return pairs.answers, pairs.pair(columns)
}

// birdSeparator stands between the query and the db_id in BIRD's predictions.
const birdSeparator = "\t----- bird -----\t"

// cutBIRD splits at the separator, whose tabs an editor may have turned into spaces.
func (a *answer) cutBIRD() {
	if sql, database, found := strings.Cut(a.SQL, strings.TrimSpace(birdSeparator)); found {
		a.SQL, a.database = sql, strings.TrimSpace(database)
	}
}

// An answerReader takes from each record what the survey of its file has found.
type answerReader struct {
	*Selection
	columns map[string]*column
	chosen  []*column
	// samples is the column of the candidates, where it is not that of the answer.
	samples          *column
	links            map[string]linkField
	golds, questions fingerprintSet
	finder           *questionFinder
}

func (s *Selection) newAnswerReader(path string, columns []*column) (*answerReader, error) {
	reader := &answerReader{Selection: s, columns: map[string]*column{}}
	var err error
	if reader.links, err = s.linkFields(path, columns); err != nil {
		return nil, err
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return reader.links[c.path].kind != 0 })
	for _, c := range columns {
		reader.columns[c.path] = c
	}
	reader.golds = sortedFingerprints(s.allIdentities(), func(i identity) uint64 { return i.gold })
	reader.questions = sortedFingerprints(s.allIdentities(), func(i identity) uint64 { return i.question })
	if len(reader.links) > 0 && !slices.ContainsFunc(columns, func(c *column) bool { return c.writesSQL() && s.withinField(c.path) }) {
		return reader, nil
	}
	return reader, reader.chooseColumns(columns)
}

// read returns a record's answer, and what it copies from its example.
func (r *answerReader) read(entry *record) (result answer, claim identity, err error) {
	result.number = entry.place
	for _, cell := range entry.cells {
		switch c := r.columns[cell.path]; {
		case c == nil || cell.text == "" || c == r.samples || slices.Contains(r.chosen, c):
		case c.role == roleDatabase:
			if id := strings.TrimSpace(cell.text); r.knows(id) {
				claim.database = fingerprint(DeclaredID(id))
			}
		case c.copiesQuestions() && !cell.inList:
			if mark := fingerprint(cell.text); r.questions.has(mark) {
				claim.question = mark
			}
		case c.golds > 0 && !cell.inList && (c.role == roleGold || c.copiesGolds() && c.role <= roleReply):
			if mark := fingerprint(cell.text); r.golds.has(mark) {
				claim.gold = mark
			}
		default:
			if err := result.note(cell); err != nil {
				return result, claim, entry.errorf("%w", err)
			}
		}
	}
	if len(r.links) > 0 {
		result.Links = r.linkLists(entry)
	}
	text, candidates, err := r.answerAndCandidates(entry)
	for _, candidate := range candidates {
		result.Candidates = append(result.Candidates, strings.Clone(candidate))
	}
	result.SQL = strings.Clone(text)
	result.cutBIRD()
	if result.SQL == "" {
		claim.database = 0 // BIRD's scripts put a fixed db_id beside a missing answer.
	}
	return result, claim, err
}

// note keeps a cell that gives the answer's cost, error or link scores.
func (a *answer) note(c cell) error {
	if isErrorPath(c.path) {
		if c.text != "false" && (a.Error == "" || strings.HasSuffix(c.path, "message")) {
			a.Error = strings.Clone(c.text)
		}
		return nil
	}
	name := c.path
	if _, counted, found := strings.Cut(name, "usage."); found {
		name = counted
	}
	var err error
	switch f, _ := fieldNamed(name); f {
	case fieldPromptTokens:
		a.PromptTokens, err = tokenCount(c)
	case fieldCompletionTokens:
		a.CompletionTokens, err = tokenCount(c)
	case fieldSeconds:
		a.Seconds, err = amount(c)
	case fieldCost:
		err = a.addPrice(c)
	case fieldLinkScores:
		scores := gjson.Parse(c.text)
		if !scores.IsObject() {
			return errors.New("link_scores is not an object from item to probability")
		}
		a.LinkScores = map[string]float64{}
		for item, score := range scores.ForEach {
			if score.Type != gjson.Number {
				return fmt.Errorf("the link score of %q is not a number", item.Str)
			}
			a.LinkScores[item.Str] = score.Num
		}
	}
	return err
}

var zero = regexp.MustCompile(`^0([.,]0*)?$`)

// addPrice sums a list, which has the price of each candidate.
func (a *answer) addPrice(c cell) error {
	c.text = strings.TrimFunc(c.text, func(r rune) bool { return unicode.In(r, unicode.Sc, unicode.White_Space, unicode.Upper) })
	price, err := amount(c)
	if c.inList {
		price += a.Price
	}
	a.Price = price
	a.Free = price == 0 && (a.Free || zero.MatchString(c.text))
	return err
}

// groupedDigits matches a number with separators between its thousands, as a spreadsheet may save it.
var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([.,'\pZ]\d{3})+$`)

func tokenCount(c cell) (int, error) {
	text := strings.TrimSpace(c.text)
	if !groupedDigits.MatchString(text) {
		return int(math.Round(cost(text))), nil
	}
	if strings.Contains(text, ".") {
		return 0, ambiguousCost(c)
	}
	digits := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	return int(cost(strings.Join(digits, ""))), nil
}

func amount(c cell) (float64, error) {
	text := strings.TrimSpace(c.text)
	if strings.Contains(text, ",") && groupedDigits.MatchString(text) {
		return 0, ambiguousCost(c)
	}
	return cost(strings.Replace(text, ",", ".", 1)), nil
}

func ambiguousCost(c cell) error {
	return fmt.Errorf("%q, in the field %q, may be thousands or a fraction: write numbers as 1200 or 1.2", c.text, c.path)
}

// cost is 0, which means unknown, for what is not a number.
func cost(text string) float64 {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 0 && number < math.MaxInt32 {
		return number
	}
	return 0
}
