package ingest

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"textsql/dataset"
	"textsql/sqlparse"
)

// goldRecords reads "SQL<TAB>db_id" lines. In a file of dialogues, a blank line starts the next one.
func goldRecords(text *textFile, dialogues bool) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		number, turn := 0, 0
		// A turn waits for the next line, which tells whether it is the last.
		var waiting *record
		release := func(last bool) bool {
			gold := waiting
			waiting = nil
			if gold != nil && dialogues {
				gold.setTurn(turn, last)
			}
			return gold == nil || emit(gold)
		}
		for line, err := range text.lines() {
			if err != nil {
				return err
			}
			number++
			blank := strings.TrimSpace(line) == ""
			if !release(blank) {
				return nil
			} else if blank {
				turn = 0
				continue
			}
			gold := &record{unit: "line", place: number}
			sql, id, found := cutLastTab(line)
			if !found {
				return gold.errorf("expected SQL, a tab and a db_id, or a header row that names question, sql and db_id; found %.60q", line)
			}
			gold.set(fieldQuestion, 1, "")
			gold.set(fieldSQL, 1, sql)
			gold.set(fieldDatabase, 1, id)
			turn++
			waiting = gold
		}
		release(true)
		return nil
	})
}

func cutLastTab(line string) (before, after string, found bool) {
	line = strings.TrimRight(line, " \t\r")
	tab := strings.LastIndexByte(line, '\t')
	if tab < 0 {
		return strings.TrimSpace(line), "", false
	}
	return strings.TrimSpace(line[:tab]), strings.TrimSpace(line[tab+1:]), true
}

// holdsDialogues tells SParC's and CoSQL's blank lines from stray ones: they
// part several dialogues, each of which keeps to one database.
func holdsDialogues(path string) (bool, error) {
	text, err := openText(path)
	if err != nil {
		return false, err
	}
	defer text.Close()
	blocks, golds, database := 0, 0, ""
	for gold, err := range goldRecords(text, true) {
		if err != nil {
			return false, err
		}
		if golds++; gold.values[fieldTurn] == "1" {
			blocks, database = blocks+1, gold.values[fieldDatabase]
		} else if gold.values[fieldDatabase] != database {
			return false, nil
		}
	}
	return 1 < blocks && blocks < golds, nil
}

// MaxGolds bounds the queries that one example's lists and templates stand for.
const MaxGolds = 1024

var errTooManyGolds = fmt.Errorf("the gold stands for more than the limit of %d queries", MaxGolds)

// ExpandGolds is for golds that come from no file. It reads them as a user's own file is read.
func ExpandGolds(text string, dialect dataset.Dialect) ([]string, error) {
	return expandGolds(text, dialect)
}

// expandGolds reads defog's notation: ";" parts alternative golds, and "{a, b}"
// stands for every non-empty subset of its items, which a later "{}" repeats.
// A plain query comes back as it is.
func expandGolds(text string, dialect dataset.Dialect) ([]string, error) {
	if !strings.ContainsAny(strings.TrimRight(text, "; \t\r\n"), ";{") {
		return []string{text}, nil
	}
	var golds []string
	for _, statement := range sqlparse.Split(text, dialect) {
		var err error
		if golds, err = appendExpansions(golds, "", "", statement, findTemplates(statement, dialect), 0); err != nil {
			return nil, err
		}
	}
	if len(golds) == 0 || len(golds) == 1 && !strings.Contains(text, "{") {
		return []string{text}, nil
	}
	return golds, nil
}

// A template is a pair of braces and the items between them.
type template struct {
	start, end int
	items      []string
}

func findTemplates(statement string, dialect dataset.Dialect) []template {
	var templates []template
	var open *template
	itemStart, depth := 0, 0
	for _, token := range tokenize(statement, dialect) {
		switch {
		case token.Text == "{":
			open, itemStart, depth = &template{start: token.Start}, token.End, 0
		case open == nil:
		case token.Text == "(":
			depth++
		case token.Text == ")":
			depth--
		case token.Text == "}" || token.Text == "," && depth == 0:
			if item := strings.TrimSpace(statement[itemStart:token.Start]); item != "" {
				open.items = append(open.items, item)
			}
			if itemStart = token.End; token.Text == "}" {
				open.end = token.End
				templates, open = append(templates, *open), nil
			}
		}
	}
	// Braces without a choice in them are ODBC escapes, such as {d '2020-01-31'}.
	if !slices.ContainsFunc(templates, func(t template) bool { return len(t.items) != 1 }) {
		return nil
	}
	return templates
}

// appendExpansions appends done followed by each reading of statement[from:];
// chosen is the subset that the latest template stands for.
func appendExpansions(golds []string, done, chosen, statement string, templates []template, from int) ([]string, error) {
	if len(templates) == 0 {
		if len(golds) == MaxGolds {
			return nil, errTooManyGolds
		}
		return append(golds, done+statement[from:]), nil
	}
	next, choices := templates[0], []string{chosen}
	if len(next.items) >= bits.Len(MaxGolds) {
		return nil, errTooManyGolds
	} else if len(next.items) > 0 {
		choices = subsets(next.items)
	}
	for _, choice := range choices {
		var err error
		if golds, err = appendExpansions(golds, done+statement[from:next.start]+choice, choice, statement, templates[1:], next.end); err != nil {
			return nil, err
		}
	}
	return golds, nil
}

// subsets lists each non-empty subset of items, joined by commas.
func subsets(items []string) []string {
	var lists []string
	for _, item := range items {
		earlier := lists
		lists = append(lists, item)
		for _, list := range earlier {
			lists = append(lists, list+", "+item)
		}
	}
	return lists
}
