package synthesize

import (
	"regexp"
	"slices"
	"strings"

	"textsql/sqlparse"
)

// A cue is a turn of phrase that goes with a part of a query. Published pairs have slips, such as "two or more"
// for > 2, and a name may swallow a cue, as "highest attendance" does. The rules word such a query instead.
type cue struct {
	// says must be in a question whose query has the part, and implies, if set, must not be in any other.
	says, implies *regexp.Regexp
}

func newCue(says, implies string) cue {
	c := cue{says: regexp.MustCompile(`\b(` + says + `)\b`)}
	if implies != "" {
		c.implies = regexp.MustCompile(`\b(` + implies + `)\b`)
	}
	return c
}

const (
	highWords    = "highest|largest|greatest|biggest|maximum|max|most|latest"
	lowWords     = "lowest|smallest|minimum|min|least|fewest|earliest"
	reverseWords = "descending|desc|decreasing|reverse"
	negationWord = "not|no|never|without|except|t|neither"
)

var cues = map[string]cue{
	"high": newCue(highWords+"|top", highWords), "low": newCue(lowWords, lowWords),
	"order": newCue("order|ordered|sort|sorted|alphabetically", "ordered|sort|sorted|alphabetically|ascending|alphabetical"),
	"DESC":  newCue(reverseWords, reverseWords),
	">":     newCue("more|greater|higher|larger|bigger|above|over|after|later|exceeds?|exceeding", "greater|higher|larger|bigger|above|after"),
	"<":     newCue("less|fewer|lower|smaller|below|under|before|earlier", "less|fewer|lower|smaller|below|before"),
	">=":    newCue("atleast", "atleast"), "<=": newCue("atmost", "atmost"),
	"BETWEEN": newCue("between", "between"), "NOT": newCue(negationWord, negationWord), "OR": newCue("or", ""),
	"LIKE": newCue("contains?|containing|includes?|including|starts?|starting|begins?|beginning|ends?|ending|letter|substring|word|string", "substring|letter"),
	"AVG":  newCue("average|mean|avg", "average|mean|avg"), "SUM": newCue("total|sum|combined", "sum"),
	"COUNT":       newCue("many|numbers?|counts?", ""),
	"some COUNT":  newCue("", "many|numbers?|counts?|common|frequent|frequently"),
	"no LIMIT":    newCue("", "each|every"),
	"INTERSECT":   newCue("both|also|and", ""),
	"GROUP shown": newCue("each|every|per|different|corresponding|by", ""),
}

var bounds = strings.NewReplacer("at least one", "a", "at least", "atleast", "or more", "atleast", "no less than", "atleast", "not less than", "atleast",
	"greater than or equal", "atleast", "at most", "atmost", "or less", "atmost", "or fewer", "atmost", "no more than", "atmost", "less than or equal", "atmost",
	"other than", "not")

// checkCues refuses a question that does not say what its query does, or that says more.
func (w *wording) checkCues(query *sqlparse.Query) {
	said := bounds.Replace(strings.Join(each(w.words, func(s span) string {
		switch {
		case s.slot == 0:
			return s.word
		case w.slots[s.slot-1].value != "":
			return "V"
		}
		return "_"
	}), " "))
	parts := partsOf(query)
	for part, c := range cues {
		require(!parts[part] || c.says.MatchString(said), "it leaves a part of its query unsaid")
		require(parts[part] || c.implies == nil || !c.implies.MatchString(said), "it says what its query does not do")
	}
	require(!awkward.MatchString(said), "its names are part of its grammar")
	for i, s := range w.words[1:] {
		require(s.slot > 0 || s.word != w.words[i].word, "it stutters")
	}
	require(!slices.ContainsFunc([]string{"%", "$", "("}, func(unit string) bool { return strings.Contains(w.question, unit) }), "it has a unit or an aside")
}

// awkward reads a question in which _ is a word of a name, and V one of a value. It finds a missing word,
// and a name that is half of a longer one, as in "phone number", or that serves as a verb.
var awkward = regexp.MustCompile(`_ (numbers?|amounts?|counts?|values?|records?)\b|\b(they|we|it|be|been) _|_ (is|are|was|were) _ _? ?most|^in |` +
	`\b(from|in|on|from there)$|whose( _)+( V)* (or|and)\b|_ (is|are)( _)+ V|(greater|less|more|higher|lower) V|in it$|the each|_ belongs`)

func partsOf(query *sqlparse.Query) map[string]bool {
	parts := map[string]bool{"no LIMIT": query.Limit == nil}
	sqlparse.Walk(query, func(node sqlparse.Node) bool {
		switch node := node.(type) {
		case *sqlparse.Query:
			for _, ordering := range node.OrderBy {
				parts[map[[2]bool]string{{true, true}: "high", {true, false}: "low", {false, true}: "DESC"}[[2]bool{node.Limit != nil, ordering.Descending}]] = true
				parts["order"] = parts["order"] || node.Limit == nil
			}
		case *sqlparse.SetOperation:
			parts[map[sqlparse.SetOperator]string{sqlparse.Union: "OR", sqlparse.Except: "NOT", sqlparse.Intersect: "INTERSECT"}[node.Operator]] = true
		case *sqlparse.Binary:
			parts[string(node.Operator)] = true
			parts["NOT"] = parts["NOT"] || node.Operator == sqlparse.NotEqual
		case *sqlparse.Unary:
			parts[string(node.Operator)] = true
		case *sqlparse.Between:
			parts["BETWEEN"] = true
		case *sqlparse.Like:
			parts["LIKE"], parts["NOT"] = true, parts["NOT"] || node.Not
		case *sqlparse.In:
			parts["NOT"] = parts["NOT"] || node.Not
		case *sqlparse.Call:
			parts[map[string]string{"MAX": "high", "MIN": "low", "COUNT": "some COUNT", "AVG": "AVG", "SUM": "SUM"}[node.Name]] = true
		}
		return true
	})
	if selection, ok := query.Body.(*sqlparse.Select); ok {
		figures := those(selected(selection), hasAggregate)
		parts["COUNT"] = slices.ContainsFunc(figures, func(e expression) bool { return aggregate(e) != nil && aggregate(e).Name == "COUNT" })
		parts["GROUP shown"] = figures != nil && selection.GroupBy != nil && selection.Having == nil && query.Limit == nil
	}
	return parts
}
