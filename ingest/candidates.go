package ingest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

var (
	samplesPath = regexp.MustCompile(`(?i)^(candidates|pred_sqls)(\.(sql|query|text))?$`)
	// partsPath leads to the pieces of one reply, which are no candidates.
	partsPath = regexp.MustCompile(`(^|\.)(content|parts)\.text$`)
)

// chooseColumns finds the column of all the sampled answers, if there is one, and those of the chosen answer.
func (r *answerReader) chooseColumns(columns []*column) (err error) {
	position := slices.IndexFunc(columns, func(c *column) bool { return c.hasSQL && samplesPath.MatchString(c.path) })
	if position < 0 || r.field != "" {
		r.chosen, err = r.answerColumns(columns)
		return err
	}
	r.samples = columns[position]
	others := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool {
		switch {
		case strings.HasPrefix(c.path, "candidates.") || samplesPath.MatchString(c.path):
			return true
		case c.role == roleQuery && c.copiesGolds():
			return c.path != "sql" || r.samples.path != "candidates"
		}
		return c.role != roleQuery && c.role < roleAnswer || !c.hasSQL && c.path != "sql"
	})
	if len(others) > 0 {
		r.chosen, err = r.answerColumns(others)
	}
	return err
}

// answerAndCandidates returns a record's answer and, where it has a list, all of its candidates.
func (r *answerReader) answerAndCandidates(entry *record) (text string, candidates []string, err error) {
	found := false
	for _, c := range r.chosen {
		texts, isList := entry.textsAt(c.path)
		if len(texts) == 0 {
			continue
		}
		if len(texts) > 1 && partsPath.MatchString(c.path) {
			return "", nil, entry.errorf("%q is a reply in %d parts: name the one with the answer with --prediction-field", c.path, len(texts))
		}
		if len(texts) > 1 || isList && c.path == "sql" {
			candidates = texts
		}
		if !found {
			text, found = texts[0], true
		} else if !sameAnswer(texts[0], text) {
			return "", nil, entry.errorf("the answer could be in any of %s, which differ: name its field with --prediction-field", pathsOf(r.chosen))
		}
	}
	if r.samples == nil {
		return text, candidates, nil
	}
	samples, _ := entry.textsAt(r.samples.path)
	switch {
	case len(samples) == 0:
		return text, candidates, nil
	case !found:
		return samples[0], samples, nil
	case r.chosen[0].copiesGolds() && text != "" && !slices.ContainsFunc(samples, func(sample string) bool { return sameAnswer(sample, text) }):
		return "", nil, entry.errorf("%q equals the golds and is none of the candidates: name the answers' field with --prediction-field", r.chosen[0].path)
	}
	return text, samples, nil
}

func sameAnswer(a, b string) bool {
	return a == b || strings.TrimRight(ExtractSQL(a), "; ") == strings.TrimRight(ExtractSQL(b), "; ")
}

const quotedText = `"([^"\\]|\\.)*"|'([^'\\]|\\.)*'`

var (
	// printedList matches a list of strings, as pandas writes one into a CSV cell.
	printedList    = regexp.MustCompile(`(?s)^\[(\s*(` + quotedText + `|None|null)[,\s]*)+\]$`)
	printedElement = regexp.MustCompile(`(?s)` + quotedText + `|None|null`)
	pythonEscapes  = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\'`, `'`, `\"`, `"`)
)

// textsAt returns the values under a path: none if the record lacks it, and one unless they are a list.
func (r *record) textsAt(path string) (texts []string, isList bool) {
	for _, cell := range r.cells {
		switch {
		case cell.path != path:
		case !cell.inList && strings.HasPrefix(cell.text, "[") && printedList.MatchString(cell.text):
			texts = append(texts, convert(printedElement.FindAllString(cell.text, -1), unquoteElement)...)
			isList = true
		default:
			texts = append(texts, cell.text)
			isList = isList || cell.inList
		}
	}
	if !isList && len(texts) > 1 { // Columns that share a name.
		if filled := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }); len(filled) < 2 {
			return []string{strings.Join(filled, "")}, false
		}
	}
	return texts, isList
}

func unquoteElement(text string) string {
	switch {
	case gjson.Valid(text):
		return gjson.Parse(text).Str
	case text == "None":
		return ""
	}
	return pythonEscapes.Replace(text[1 : len(text)-1])
}

// blocksOf reads one candidate a line, with blank lines between the examples. It returns nil if that does not fit.
func (s *Selection) blocksOf(lines []answer) []answer {
	var blocks []answer
	following, queries := 0, 0
	s.cutDatabases(lines)
	for i, line := range lines {
		switch {
		case line.blank():
			continue
		case i == 0 || lines[i-1].blank():
			blocks = append(blocks, line)
		default:
			following++
			if opensQuery.MatchString(strings.TrimSpace(line.SQL)) {
				queries++
			}
		}
		block := &blocks[len(blocks)-1]
		block.Candidates = append(block.Candidates, line.SQL)
	}
	// Queries that run over several lines come in blocks too, but few of their lines open a query.
	if following == 0 || 4*queries < 3*following || !s.number(blocks) {
		return nil
	}
	return blocks
}

// extractCandidates finds the SQL in each candidate. Among answers that have candidates, a lone one is a list of one.
func extractCandidates(predictions []dataset.Prediction) {
	if !slices.ContainsFunc(predictions, func(p dataset.Prediction) bool { return p.Candidates != nil }) {
		return
	}
	for i := range predictions {
		prediction := &predictions[i]
		if prediction.Candidates == nil {
			prediction.Candidates = []string{prediction.SQL}
			continue
		}
		prediction.Candidates = convert(prediction.Candidates, func(text string) string {
			sql, _, _ := strings.Cut(text, strings.TrimSpace(birdSeparator))
			return ExtractSQL(sql)
		})
	}
}
