package orm

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A moment is a date, a datetime or a time; its layout says which.
type moment struct {
	time.Time
	layout string
	zoned  bool
}

// A zone is a datetime.timezone: an offset from UTC.
type zone time.Duration

// literal writes the moment as SQLAlchemy does. For SQLite that is always with microseconds. Only a typed parameter keeps its zone.
func (m moment) literal(on *meaning) (string, *valueType) {
	layout := m.layout + ".000000"
	if on.native && m.Nanosecond() < 1000 {
		layout = m.layout
	}
	switch {
	case m.layout == time.DateOnly:
		return m.Format(m.layout), dateType
	case m.layout == time.TimeOnly:
		return m.Format(layout), timeType
	case m.zoned && on.typedParameters:
		return m.Format(layout + "-07:00"), zonedType
	}
	return m.Format(layout), datetimeType
}

// text is Python's str, with separator between the date and the time.
func (m moment) text(separator string) string {
	text, _ := m.literal(&postgresMeaning)
	return strings.Replace(text, " ", separator, 1)
}

// inZone gives the moment's clock time a zone, or with None takes it away.
func (in *interpreter) inZone(m moment, given value) moment {
	offset, isZone := given.(zone)
	if given != nil && (!isZone || m.layout != time.DateTime) {
		in.fail("tzinfo must be timezone.utc or timezone(timedelta(...)), on a datetime")
	}
	m.Time = time.Date(m.Year(), m.Month(), m.Day(), m.Hour(), m.Minute(), m.Second(), m.Nanosecond(), offset.location())
	m.zoned = isZone
	return m
}

func (z zone) location() *time.Location { return time.FixedZone("", int(time.Duration(z).Seconds())) }

// splitDays divides a span as a timedelta does: the rest is never negative.
func splitDays(span time.Duration) (days int64, rest time.Duration) {
	const day = 24 * time.Hour
	days, rest = int64(span/day), span%day
	if rest < 0 {
		return days - 1, rest + day
	}
	return days, rest
}

func (m moment) part(name string) (value, bool) {
	part, known := map[string]int{
		"year": m.Year(), "month": int(m.Month()), "day": m.Day(), "hour": m.Hour(), "minute": m.Minute(), "second": m.Second(),
	}[name]
	return int64(part), known
}

func (m moment) shifted(operator string, span time.Duration) moment {
	if m.layout == time.DateOnly {
		_, rest := splitDays(span)
		span -= rest
	}
	if operator == "-" {
		span = -span
	}
	m.Time = m.Add(span)
	return m
}

func (in *interpreter) newMoment(call arguments) moment {
	switch call.name {
	case "date":
		return in.momentOf(time.DateOnly, in.match(call, 3, "year", "month", "day"), time.Time{})
	case "time":
		values := in.match(call, 0, "hour", "minute", "second", "microsecond")
		return in.momentOf(time.TimeOnly, [8]value{3: values[0], values[1], values[2], values[3]}, time.Time{})
	}
	values := in.dateParts(call, 3)
	return in.inZone(in.momentOf(time.DateTime, values, time.Time{}), values[7])
}

func (in *interpreter) dateParts(call arguments, required int) [8]value {
	return in.match(call, required, "year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo")
}

func partsOf(t time.Time) [7]int {
	return [7]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
}

// momentOf replaces the parts of base that are given.
func (in *interpreter) momentOf(layout string, given [8]value, base time.Time) moment {
	parts := partsOf(base)
	for i, part := range given[:len(parts)] {
		if part != nil {
			parts[i] = in.integer(part)
		}
	}
	result := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6]*1000, base.Location())
	if partsOf(result) != parts || parts[0] < 1 || parts[0] > 9999 {
		in.fail("there is no such date or time")
	}
	return moment{Time: result, layout: layout}
}

func (in *interpreter) newDuration(call arguments) time.Duration {
	values := in.match(call, 0, "days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
	total := 0.0
	for i, microseconds := range [...]float64{86400e6, 1e6, 1, 1e3, 60e6, 3600e6, 7 * 86400e6} {
		if values[i] != nil {
			total += in.float(values[i]) * microseconds
		}
	}
	return in.microseconds(total)
}

func (in *interpreter) microseconds(count float64) time.Duration {
	return time.Duration(in.whole(math.RoundToEven(count))) * time.Microsecond
}

// spanArithmetic returns nil unless the operator gives a timedelta.
func (in *interpreter) spanArithmetic(operator string, left, right value) value {
	if _, isSpan := left.(time.Duration); !isSpan && operator == "*" {
		left, right = right, left
	}
	span, isSpan := left.(time.Duration)
	other, bothSpans := right.(time.Duration)
	factor, isNumber := asFloat(right)
	switch {
	case isSpan && bothSpans && (operator == "+" || operator == "-"):
		factor = float64(other.Microseconds())
	case !isSpan || !isNumber || operator != "*" && operator != "/":
		return nil
	}
	count, _ := calculate(operator, float64(span.Microseconds()), factor)
	return in.microseconds(count)
}

// momentConstructor runs a class method of date or datetime, and returns nil if there is none of that name.
func (in *interpreter) momentConstructor(class symbol, call arguments) value {
	layout := time.DateTime
	if class == "date" {
		layout = time.DateOnly
	}
	switch call.name {
	case "now", "today":
		if offset, isZone := in.match(call, 0, "tz")[0].(zone); isZone {
			return moment{time.Now().In(offset.location()), layout, true}
		}
		return in.wallClock(time.Now(), layout)
	case "utcnow":
		return in.wallClock(time.Now().UTC(), layout)
	case "fromisoformat":
		text := strings.Replace(in.text(in.only(call)), "T", " ", 1)
		if parsed, err := time.Parse(time.DateTime+"Z07:00", text); err == nil && class == "datetime" {
			return moment{parsed, layout, true}
		}
		return in.parseMoment(text, time.DateTime[:min(max(len(text), len(time.DateOnly)), len(time.DateTime))], layout)
	case "strptime":
		values := in.match(call, 2, "date_string", "format")
		return in.parseMoment(in.text(values[0]), in.goLayout(in.text(values[1]), false), layout)
	}
	return nil
}

// wallClock drops the zone, and from a date the time of day.
func (in *interpreter) wallClock(t time.Time, layout string) moment {
	m := in.inZone(moment{Time: t, layout: layout}, nil)
	if layout == time.DateOnly {
		m.Time = m.Truncate(24 * time.Hour)
	}
	return m
}

func (in *interpreter) parseMoment(text, format, layout string) moment {
	parsed, err := time.Parse(format, text)
	if err != nil {
		in.fail("'%.40s' is not a date in the format given", text)
	}
	if parsed.Year() == 0 {
		parsed = parsed.AddDate(1900, 0, 0)
	}
	return moment{Time: parsed, layout: layout}
}

// goLayout translates the directives of strftime. Parsing does not insist on leading zeros.
func (in *interpreter) goLayout(format string, padded bool) string {
	pairs := []string{"%Y", "2006", "%y", "06", "%H", "15", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday", "%p", "PM", "%f", "000000"}
	if padded {
		pairs = append(pairs, "%m", "01", "%d", "02", "%I", "03", "%M", "04", "%S", "05")
	} else {
		pairs = append(pairs, "%m", "1", "%d", "2", "%I", "3", "%M", "4", "%S", "5")
	}
	in.spend(100)
	layout := strings.NewReplacer(pairs...).Replace(format)
	// Go would read a digit of the format as a directive.
	if strings.Contains(layout, "%") || strings.ContainsAny(format, "0123456789") {
		in.fail("the date format '%.40s' is not supported; write the date as a string", format)
	}
	return layout
}

func (in *interpreter) momentMethod(m moment, call arguments) value {
	switch call.name {
	case "date":
		return in.wallClock(m.Time, time.DateOnly)
	case "time":
		return in.wallClock(m.Time, time.TimeOnly)
	case "replace":
		values := in.dateParts(call, 0)
		replaced := in.momentOf(m.layout, values, m.Time)
		replaced.zoned = m.zoned
		if slices.ContainsFunc(call.keywords, func(k keyword) bool { return k.name == "tzinfo" }) {
			return in.inZone(replaced, values[7])
		}
		return replaced
	case "weekday":
		return int64(m.Weekday()+6) % 7
	case "isoformat":
		return m.text("T")
	case "strftime":
		return m.Format(in.goLayout(in.text(in.only(call)), true))
	}
	return in.noMethod(m, call)
}
