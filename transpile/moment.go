package transpile

import (
	"math"
	"strconv"
	"strings"
)

var momentFormats = map[string]string{"DATE": "%F", "TIME": "%T", "DATETIME": "%F %T"}

// momentFunction translates https://www.sqlite.org/lang_datefunc.html.
func (t *translation) momentFunction(name string, arguments []value) value {
	switch {
	case momentFormats[name] != "":
		return t.formatMoment(t.moment(arguments), momentFormats[name])
	case name == "JULIANDAY":
		return ofDouble(float, t.form("julian_day", t.moment(arguments)))
	case name == "UNIXEPOCH":
		return of(integer, t.form("unix_time", t.moment(arguments)))
	case name == "STRFTIME" && len(arguments) > 0:
		return t.formatMoment(t.moment(arguments[1:]), t.constant(arguments[0], "a date format"))
	}
	return value{}
}

func (t *translation) constant(v value, what string) string {
	content, ok := constantText(v)
	if !ok {
		t.unsupported("%s that is not a string constant", what)
	}
	return content
}

// moment reads a time value and applies its modifiers. With neither it is now, in UTC.
func (t *translation) moment(arguments []value) value {
	if len(arguments) == 0 {
		return of(timestamp, t.form("now"))
	}
	var modifiers []string
	for _, argument := range arguments[1:] {
		modifiers = append(modifiers, strings.ToLower(t.constant(argument, "a date modifier")))
	}
	moment := arguments[0]
	content, _ := constantText(moment)
	switch {
	case strings.EqualFold(content, "now"):
		moment = t.moment(nil)
	case len(modifiers) > 0 && modifiers[0] == "unixepoch":
		moment = of(timestamp, t.form("add_seconds", t.moment([]value{textValue("1970-01-01")}), t.asNumber(moment)))
		modifiers = modifiers[1:]
	case moment.kind == date:
		moment = of(timestamp, t.form("moment", moment))
	case moment.kind.isNumeric():
		t.unsupported("a number read as a date, which SQLite takes for a Julian day")
	case moment.kind != timestamp:
		t.requirePlainMoments(moment)
		moment = of(timestamp, t.form("read_moment", t.asText(moment)))
	}
	for _, modifier := range modifiers {
		moment = t.modify(moment, modifier)
	}
	return moment
}

func (t *translation) modify(moment value, modifier string) value {
	if unit, ok := strings.CutPrefix(modifier, "start of "); ok && (unit == "day" || unit == "month" || unit == "year") {
		return of(timestamp, t.form("start_of_"+unit, moment))
	}
	steps := map[string]struct {
		form  string
		scale float64
	}{
		"second": {"add_seconds", 1}, "minute": {"add_seconds", 60}, "hour": {"add_seconds", 3600},
		"day": {"add_days", 1}, "month": {"add_months", 1}, "year": {"add_months", 12},
	}
	digits, unit, _ := strings.Cut(modifier, " ")
	step, known := steps[strings.TrimSuffix(strings.TrimLeft(unit, " "), "s")]
	amount, err := strconv.ParseFloat(digits, 64)
	if step.form == "add_days" && amount != math.Trunc(amount) {
		step.form, step.scale = "add_seconds", 86400
	}
	scaled := amount * step.scale
	if !known || err != nil || scaled != math.Trunc(scaled) || math.Abs(scaled) > math.MaxInt32 || step.form == "add_months" && amount != math.Trunc(amount) {
		t.unsupported("the date modifier %q", modifier)
	}
	return of(timestamp, t.form(step.form, moment, integerValue(int(scaled))))
}

// computedFields are the codes that some engine lacks, each with 10 to the power of its padded width.
var computedFields = map[byte]struct {
	form    string
	padding int
}{'w': {"weekday", 0}, 's': {"unix_time", 0}, 'j': {"day_of_year", 1000}, 'W': {"week_of_year", 100}}

// formatMoment is strftime. It leaves as much as it can to one call of the engine's own function.
func (t *translation) formatMoment(moment value, format string) value {
	format = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M").Replace(format)
	var parts []value
	pattern := ""
	flush := func() {
		if pattern != "" {
			parts, pattern = append(parts, of(text, t.form("format", moment, textValue(pattern)))), ""
		}
	}
	for format != "" {
		if format[0] != '%' {
			plain, _, _ := strings.Cut(format, "%")
			pattern, format = pattern+t.quoteFormat(plain), format[len(plain):]
			continue
		}
		code := (format + " ")[1]
		computed, isComputed := computedFields[code]
		switch field := strings.IndexByte("YmdHMS", code); {
		case field >= 0:
			pattern += t.fields[field]
		case code == '%':
			pattern += t.quoteFormat("%")
		case !isComputed:
			t.unsupported("the date format %.2q", format)
		default:
			flush()
			part := of(integer, t.form(computed.form, moment))
			if computed.padding > 0 {
				part = of(text, t.form("padded", part, integerValue(computed.padding)))
			}
			parts = append(parts, t.asText(part))
		}
		format = format[2:]
	}
	flush()
	if len(parts) == 0 {
		return of(text, t.form("if_any", moment, textValue("")))
	}
	return t.concatenate(parts)
}
