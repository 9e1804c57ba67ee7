package ingest

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

var (
	samplesPath = pattern(`(?i)^(candidates|pred_sqls)(\.(sql|query|text))?$`)
	// partsPath leads to the pieces of one reply, which are no candidates.
	partsPath = pattern(`(^|\.)(content|parts)\.text$`)
)

// chooseColumns finds the column of all the sampled answers, if there is one, and those of the chosen answer.
func (r *answerReader) chooseColumns(columns []*column) (err error) {
	position := slices.IndexFunc(columns, func(c *column) bool { return c.hasSQL && samplesPath().MatchString(c.path) })
	if position < 0 || r.field != "" {
		r.chosen, err = r.answerColumns(columns)
		return err
	}
	r.samples = columns[position]
	others := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool {
		switch {
		case strings.HasPrefix(c.path, "candidates.") || samplesPath().MatchString(c.path):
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
		if len(texts) > 1 && partsPath().MatchString(c.path) {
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
	printedList    = pattern(`(?s)^\[(\s*(` + quotedText + `|None|null)[,\s]*)+\]$`)
	printedElement = pattern(`(?s)` + quotedText + `|None|null`)
	pythonEscapes  = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\'`, `'`, `\"`, `"`)
)

// textsAt returns the values under a path: none if the record lacks it, and one unless they are a list.
func (r *record) textsAt(path string) (texts []string, isList bool) {
	for _, cell := range r.cells {
		switch {
		case cell.path != path:
		case !cell.inList && strings.HasPrefix(cell.text, "[") && printedList().MatchString(cell.text):
			texts = append(texts, convert(printedElement().FindAllString(cell.text, -1), unquoteElement)...)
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
	s.cutDatabases(lines)
	evenlySpaced := blocksBetweenBlanks(trimBlanks(lines))
	loose := slices.DeleteFunc(splitAtBlanks(lines), isEmpty)
	for _, indexes := range s.coverings() {
		for _, blocks := range [][][]answer{evenlySpaced, equalBlocks(lines, len(indexes)), loose} {
			if len(blocks) != len(indexes) || slices.ContainsFunc(blocks, isEmpty) || !holdCandidates(blocks) {
				continue
			}
			answers := make([]answer, len(blocks))
			for i, block := range blocks {
				answers[i] = block[0]
				answers[i].Index = indexes[i]
				answers[i].Candidates = convert(block, func(line answer) string { return line.SQL })
			}
			return answers
		}
	}
	return nil
}

// equalBlocks cuts lines into count blocks of one length, in which a blank line is an empty candidate.
// It returns nil unless blank lines then stand between all of them.
func equalBlocks(lines []answer, count int) (blocks [][]answer) {
	if count < 2 {
		return nil
	}
	// The file may end before or after its last blank lines.
	for _, stride := range []int{len(lines) / count, len(lines)/count + 1} {
		length, end := 0, 0
		for i, line := range lines {
			if stride > 0 && !line.blank() {
				length = max(length, i%stride+1)
				end = i
			}
		}
		if length == 0 || length == stride || end >= count*stride || len(lines) < (count-1)*stride+1 {
			continue
		}
		for start := 0; start < count*stride; start += stride {
			blocks = append(blocks, lines[start:min(start+length, len(lines))])
		}
		return blocks
	}
	return nil
}

// holdCandidates tells candidates from queries that run over several lines, or stand below a comment.
func holdCandidates(blocks [][]answer) bool {
	var firsts, further []answer
	for _, block := range blocks {
		firsts = append(firsts, block[0])
		further = append(further, block[1:]...)
	}
	return shareOfQueries(firsts) >= 0.5 && shareOfQueries(further) >= 0.75
}

// shareOfQueries leaves out blank lines.
func shareOfQueries(lines []answer) float64 {
	var filled, queries float64
	for _, line := range lines {
		if !line.blank() {
			filled++
		}
		if opensQuery.MatchString(strings.TrimSpace(line.SQL)) {
			queries++
		}
	}
	return queries / max(1, filled)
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
