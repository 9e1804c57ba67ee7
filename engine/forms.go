package engine

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"textsql/dataset"
)

// A form gives one spelling to all the values of a server's type that the server holds to be equal.
// It returns text that it cannot read as it is.
type form func(text string) dataset.Value

// Canonical returns the result with one spelling for each value of a server's types: a timestamp at
// midnight is its date, '24:00:00' is '1 day', and JSON has sorted keys. Only a column's type
// changes a cell, never its looks.
func (r *Result) Canonical() *Result {
	if len(r.forms) == 0 {
		return r
	}
	canonical := &Result{Columns: r.Columns, Rows: slices.Clone(r.Rows), Float32: r.Float32}
	for i, written := range r.Rows {
		for column, form := range r.forms {
			text, isText := written[column].(string)
			if !isText {
				continue
			}
			if value := form(text); value != written[column] {
				if &canonical.Rows[i][0] == &written[0] {
					canonical.Rows[i] = slices.Clone(written)
				}
				canonical.Rows[i][column] = value
				canonical.written = r
			}
		}
	}
	return canonical
}

// Written undoes Canonical: it returns the cells as the server wrote them.
func (r *Result) Written() *Result {
	if r.written != nil {
		return r.written
	}
	return r
}

// momentForm makes a date of a midnight.
func momentForm(text string) dataset.Value { return strings.TrimSuffix(text, " 00:00:00") }

var zoneOffset = regexp.MustCompile(`[+-]\d\d(:\d\d){0,2}$`)

// zonedForm is the time on the session's clock, by which PostgreSQL compares a timestamptz with a
// date or a timestamp. Of an hour that the zone goes through twice, the first keeps its offset.
func zonedForm(zone *time.Location) form {
	return func(text string) dataset.Value {
		offset := zoneOffset.FindString(text)
		clock := strings.TrimSuffix(text, offset)
		// A cell has lost its +00, and an offset has minutes only where it needs them.
		moment, err := time.Parse(time.DateTime+"-07:00", clock+offset+"+00:00"[min(len(offset), len("+00:00")):])
		if err == nil && comesAgain(moment.In(zone)) {
			return moment.Format(time.DateTime + ".999999-07:00")
		}
		return momentForm(clock)
	}
}

// comesAgain reports whether the clocks are about to be put back to before this moment.
func comesAgain(moment time.Time) bool {
	_, end := moment.ZoneBounds()
	_, before := moment.Zone()
	_, after := end.Zone()
	return !end.IsZero() && end.Sub(moment) <= time.Duration(before-after)*time.Second
}

var intervalParts = regexp.MustCompile(`^(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d\d):(\d\d)(?:\.(\d+))?)?$`)

// intervalForm counts as PostgreSQL does when it compares: 30 days to a month, and 24 hours to a day.
func intervalForm(text string) dataset.Value {
	parts := intervalParts.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	number := func(digits string) int64 {
		// A part that is absent is 0.
		value, _ := strconv.ParseInt(digits, 10, 64)
		return value
	}
	const day = int64(24 * time.Hour / time.Microsecond)
	micros := ((number(parts[5])*60+number(parts[6]))*60+number(parts[7]))*1e6 + number((parts[8] + "000000")[:6])
	if parts[4] == "-" {
		micros = -micros
	}
	days := (number(parts[1])*12+number(parts[2]))*30 + number(parts[3]) + micros/day
	micros %= day
	if days > 0 && micros < 0 {
		days, micros = days-1, micros+day
	} else if days < 0 && micros > 0 {
		days, micros = days+1, micros-day
	}
	clock := time.UnixMicro(max(micros, -micros)).UTC().Format("15:04:05.999999")
	if micros < 0 {
		clock = "-" + clock
	}
	if days == 0 {
		return clock
	}
	unit := "days"
	if days == 1 {
		unit = "day"
	}
	return strings.TrimSuffix(fmt.Sprint(days, " ", unit, " ", clock), " 00:00:00")
}

// jsonForm sorts keys, keeps the last of a repeated one as jsonb does, and drops spaces and spare zeros.
func jsonForm(text string) dataset.Value {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var document any
	if decoder.Decode(&document) != nil {
		return text
	}
	var written strings.Builder
	encoder := json.NewEncoder(&written)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(withPlainNumbers(document)) != nil {
		return text
	}
	return strings.TrimSuffix(written.String(), "\n")
}

func withPlainNumbers(document any) any {
	switch document := document.(type) {
	case json.Number:
		return json.Number(plainDecimal(string(document)))
	case []any:
		for i, element := range document {
			document[i] = withPlainNumbers(element)
		}
	case map[string]any:
		for key, member := range document {
			document[key] = withPlainNumbers(member)
		}
	}
	return document
}

// plainDecimal writes a number with all its digits, and without an exponent or spare zeros.
func plainDecimal(text string) string {
	// Written out, a longer exponent would make megabytes of a few bytes.
	const longestExponent = len("+308")
	_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	if len(exponent) > longestExponent {
		return text
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return text
	}
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

func decimalForm(text string) dataset.Value { return plainDecimal(text) }

// paddedForm drops the spaces that fill a char(n), which mean nothing to the server.
func paddedForm(text string) dataset.Value { return strings.TrimRight(text, " ") }

var dollars = regexp.MustCompile(`^-?\$[\d,]+\.\d\d$`)

// moneyForm reads money as the C and en_US locales write it.
func moneyForm(text string) dataset.Value {
	if !dollars.MatchString(text) {
		return text
	}
	return parseNumber(strings.NewReplacer("$", "", ",", "").Replace(text))
}

var (
	arrayElement                   = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|[^{},]+`)
	escapeInArray, unescapeInArray = strings.NewReplacer(`\`, `\\`, `"`, `\"`), strings.NewReplacer(`\\`, `\`, `\"`, `"`)
)

// arrayForm gives its form to each element of a PostgreSQL array, and quotes it as the server would.
func arrayForm(element form) form {
	return func(text string) dataset.Value {
		return arrayElement.ReplaceAllStringFunc(text, func(written string) string {
			if written == "NULL" {
				return written
			}
			if written[0] == '"' && len(written) > 1 {
				written = unescapeInArray.Replace(written[1 : len(written)-1])
			}
			value := fmt.Sprint(element(written))
			if value == "" || strings.EqualFold(value, "NULL") || strings.ContainsAny(value, "{},\"\\ \t\n\r\v\f") {
				return `"` + escapeInArray.Replace(value) + `"`
			}
			return value
		})
	}
}
