package witness

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"textsql/dataset"
)

// A form is what a column's real values have in common, and a witness keeps.
type form interface {
	// fit writes a value as the column would hold it, or reports that it could not.
	fit(text string) (dataset.Value, bool)
	// invent makes a value like the real ones. A key asks for one that is further than 0 from them, to be new.
	invent(random *rand.Rand, further int) dataset.Value
}

// A blob is bytes that, unlike a slice, can be compared.
type blob string

// spellOut is the text of a value, with no exponent.
func spellOut(value dataset.Value) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func most(values []dataset.Value, test func(text string) bool) bool {
	passed, blanks := 0, 0
	for _, value := range values {
		if text := spellOut(value); text == "" {
			blanks++
		} else if test(text) {
			passed++
		}
	}
	return passed*2 > len(values)-blanks
}

// formOf takes the distinct values of a column's first rows, and the number of those that are not NULL.
func formOf(c *dataset.Column, values []dataset.Value, rows int, isKey bool) form {
	declared := strings.ToUpper(c.Type)
	if pair := truthValues(declared, values); pair != nil && !isKey {
		return pair
	}
	if found := datesOf(declared, values); found != nil {
		return found
	}
	affinity := dataset.AffinityOf(c.Type)
	isNumber := func(text string) bool {
		_, ok := readNumber(text)
		return ok
	}
	isPadded := func(value dataset.Value) bool { return leadingZero.MatchString(spellOut(value)) }
	isBlob := func(value dataset.Value) bool {
		_, ok := value.(blob)
		return ok
	}
	isJSON := func(text string) bool { return strings.ContainsAny(text[:1], "[{") && json.Valid([]byte(text)) }
	switch {
	case slices.ContainsFunc(values, isBlob), most(values, isJSON):
		return choices(values)
	case len(values) == 0 && affinity != dataset.Text, most(values, isNumber) && !slices.ContainsFunc(values, isPadded):
		return numbersOf(affinity, values)
	}
	return wordsOf(c, values, rows)
}

var leadingZero = regexp.MustCompile(`^0\d`)

// choices are all the values that a column can hold.
type choices []dataset.Value

var truthPairs = []choices{
	{int64(0), int64(1)}, {"0", "1"}, {"F", "T"}, {"f", "t"}, {"N", "Y"}, {"n", "y"}, {"F", "M"}, {"f", "m"},
	{"false", "true"}, {"False", "True"}, {"FALSE", "TRUE"}, {"no", "yes"}, {"No", "Yes"}, {"NO", "YES"},
	{"female", "male"}, {"Female", "Male"},
}

// truthValues returns the pair of a column that is declared boolean, or that holds both of a pair and nothing else.
func truthValues(declared string, values []dataset.Value) choices {
	isDeclared := strings.HasPrefix(declared, "BOOL") || slices.Contains([]string{"BIT", "BIT(1)", "TINYINT(1)"}, declared)
	for _, pair := range truthPairs {
		isOther := func(value dataset.Value) bool { return !slices.Contains(pair, value) }
		if (isDeclared || len(values) == 2) && !slices.ContainsFunc(values, isOther) {
			return pair
		}
	}
	if isDeclared {
		return values
	}
	return nil
}

func (c choices) fit(text string) (dataset.Value, bool) {
	for _, value := range c {
		if spellOut(value) == text {
			return value, true
		}
	}
	return nil, false
}

func (c choices) invent(random *rand.Rand, _ int) dataset.Value { return pick(random, c) }

type numbers struct {
	low, high float64
	// decimals is the most that a real value has.
	decimals      int
	whole, asText bool
}

// ample is the number of distinct values from which what they all share is no accident.
const ample = 5

func numbersOf(affinity dataset.Affinity, values []dataset.Value) *numbers {
	n := &numbers{low: math.Inf(1), high: math.Inf(-1)}
	count := 0
	for _, value := range values {
		text := spellOut(value)
		if number, ok := readNumber(text); ok {
			count++
			n.low, n.high = min(n.low, number), max(n.high, number)
			_, n.asText = value.(string)
			_, fraction, _ := strings.Cut(text, ".")
			n.decimals = max(n.decimals, min(len(fraction), 6))
		}
	}
	if count == 0 {
		n.low, n.high = 1, 9
	} else if count < 3 {
		n.high += 2 // So few values give no range.
	}
	n.whole = n.decimals == 0 && (affinity != dataset.Real || count >= 2*ample)
	return n
}

func (n *numbers) fit(text string) (dataset.Value, bool) {
	number, ok := readNumber(text)
	areYears := n.whole && n.low >= 1800 && n.high <= 2100
	if !ok || n.whole && number != math.Trunc(number) || number < 0 && n.low >= 0 || areYears && (number < 1000 || number > 9999) {
		return nil, false
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && !n.asText {
		return whole, true // A float would lose the last digits of a long one.
	}
	return n.write(number), true
}

func (n *numbers) write(number float64) dataset.Value {
	switch {
	case n.asText:
		return spellOut(number)
	case number == math.Trunc(number) && math.Abs(number) < 1<<62:
		return int64(number)
	}
	return number
}

func (n *numbers) invent(random *rand.Rand, further int) dataset.Value {
	if further > 0 {
		return n.write(math.Floor(n.high) + float64(further))
	}
	scale := math.Pow10(n.decimals)
	return n.write(math.Round((n.low+random.Float64()*(n.high-n.low))*scale) / scale)
}

type words struct {
	real []string
	// closed marks a few values that many rows share, such as continents.
	closed bool
	// shape is that of every real value, if they are codes.
	shape string
	// longest is the declared length, or 0.
	longest   int
	hasDigits bool
}

var declaredLength = regexp.MustCompile(`(?i)CHAR\w*\s*\(\s*(\d+)`)

func wordsOf(c *dataset.Column, values []dataset.Value, rows int) *words {
	w := &words{closed: rows >= 30 && rows >= 10*len(values)}
	if match := declaredLength.FindStringSubmatch(c.Type); match != nil {
		w.longest, _ = strconv.Atoi(match[1])
	}
	shapes := map[string]bool{}
	for _, value := range values {
		if text := spellOut(value); text != "" {
			w.real = append(w.real, text)
			w.shape = shapeOf(text)
			shapes[w.shape] = true
			w.hasDigits = w.hasDigits || strings.Contains(w.shape, "9")
			if utf8.RuneCountInString(text) > w.longest {
				w.longest = 0 // SQLite does not enforce it.
			}
		}
	}
	if len(shapes) > 1 || strings.Contains(w.shape, "a") || len(w.real) < ample && !w.hasDigits {
		w.shape = ""
	}
	if len(w.real) == 0 {
		w.real = []string{"abcd"}
		if w.longest > 0 {
			w.real[0] = w.real[0][:min(w.longest, 4)]
		}
	}
	return w
}

func shapeOf(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '9'
		case unicode.IsUpper(r):
			return 'A'
		case unicode.IsLetter(r):
			return 'a'
		}
		return r
	}, strings.TrimSpace(text))
}

func (w *words) fit(text string) (dataset.Value, bool) {
	if slices.Contains(w.real, text) {
		return text, true
	}
	_, isNumber := readNumber(text)
	tooLong := w.longest > 0 && utf8.RuneCountInString(text) > w.longest
	return text, !w.closed && !tooLong && text != "" && (!isNumber || w.hasDigits) && (w.shape == "" || shapeOf(text) == w.shape)
}

var (
	lastDigits = regexp.MustCompile(`(\d+)\D*$`)
	firstWord  = regexp.MustCompile(`([A-Za-z]+)`)
)

// invent takes a real value while there are enough. Then it changes the end of one's last number, or else of its first word.
func (w *words) invent(random *rand.Rand, further int) dataset.Value {
	real := pick(random, w.real)
	if further == 0 && (w.closed || len(w.real) >= ample) {
		return real
	}
	if unused := samplesPerColumn + further - 1; further > 0 && unused < len(w.real) {
		return w.real[unused]
	}
	changed := 1
	if further > 0 {
		changed = 3
	}
	span := lastDigits.FindStringSubmatchIndex(real)
	if span == nil {
		span = firstWord.FindStringSubmatchIndex(real)
	}
	if span == nil {
		return real + strconv.Itoa(further)
	}
	text := []byte(real)
	for i := max(span[2], span[3]-changed); i < span[3]; i++ {
		switch {
		case text[i] >= 'a':
			text[i] = byte('a' + random.IntN(26))
		case text[i] >= 'A':
			text[i] = byte('A' + random.IntN(26))
		default:
			text[i] = byte('0' + random.IntN(10))
		}
	}
	// One or two digits may be all used up by a large group.
	if further > 20 && span[3]-span[2] < changed && w.longest == 0 && w.shape == "" {
		return string(text[:span[3]]) + strconv.Itoa(further) + string(text[span[3]:])
	}
	return string(text)
}
