package orm

import (
	"math"
	"strings"
	"time"
)

// A moment is a date, a datetime or a time; its layout says which.
type moment struct {
	time.Time
	layout string
}

// literal writes the moment as SQLAlchemy does for SQLite, with microseconds.
func (m moment) literal() (string, valueType) {
	if m.layout == time.DateOnly {
		return m.Format(m.layout), dateType
	}
	return m.Format(m.layout + ".000000"), datetimeType
}

func (m moment) part(name string) (value, bool) {
	part, known := map[string]int{
		"year": m.Year(), "month": int(m.Month()), "day": m.Day(), "hour": m.Hour(), "minute": m.Minute(), "second": m.Second(),
	}[name]
	return int64(part), known
}

func (m moment) shifted(operator string, span time.Duration) moment {
	if m.layout == time.DateOnly {
		span = time.Duration(math.Floor(span.Hours()/24)) * 24 * time.Hour
	}
	if operator == "-" {
		span = -span
	}
	return moment{m.Add(span), m.layout}
}

func (in *interpreter) newMoment(call arguments) moment {
	switch call.name {
	case "date":
		return in.momentOf(time.DateOnly, in.match(call, 3, "year", "month", "day"), time.Time{})
	case "time":
		values := in.match(call, 0, "hour", "minute", "second", "microsecond")
		return in.momentOf(time.TimeOnly, [7]value{3: values[0], values[1], values[2], values[3]}, time.Time{})
	}
	return in.momentOf(time.DateTime, in.dateParts(call, 3), time.Time{})
}

func (in *interpreter) dateParts(call arguments, required int) [7]value {
	return in.match(call, required, "year", "month", "day", "hour", "minute", "second", "microsecond")
}

func partsOf(t time.Time) [7]int {
	return [7]int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1000}
}

// momentOf replaces the parts of base that are given.
func (in *interpreter) momentOf(layout string, given [7]value, base time.Time) moment {
	parts := partsOf(base)
	for i, part := range given {
		if part != nil {
			parts[i] = in.integer(part)
		}
	}
	result := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6]*1000, time.UTC)
	if partsOf(result) != parts || parts[0] < 1 || parts[0] > 9999 {
		in.fail("there is no such date or time")
	}
	return moment{result, layout}
}

func (in *interpreter) newDuration(call arguments) time.Duration {
	values := in.match(call, 0, "days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")
	total := 0.0
	for i, microseconds := range [...]float64{86400e6, 1e6, 1, 1e3, 60e6, 3600e6, 7 * 86400e6} {
		if values[i] != nil {
			total += in.float(values[i]) * microseconds
		}
	}
	return time.Duration(in.whole(total)) * time.Microsecond
}

// momentConstructor runs a class method of date or datetime, and returns nil if there is none of that name.
func (in *interpreter) momentConstructor(class symbol, call arguments) value {
	layout := time.DateTime
	if class == "date" {
		layout = time.DateOnly
	}
	switch call.name {
	case "now", "today":
		return moment{time.Now(), layout}
	case "utcnow":
		return moment{time.Now().UTC(), layout}
	case "fromisoformat":
		text := strings.Replace(in.text(in.only(call)), "T", " ", 1)
		return in.parseMoment(text, time.DateTime[:min(max(len(text), len(time.DateOnly)), len(time.DateTime))], layout)
	case "strptime":
		values := in.match(call, 2, "date_string", "format")
		return in.parseMoment(in.text(values[0]), in.goLayout(in.text(values[1]), false), layout)
	}
	return nil
}

func (in *interpreter) parseMoment(text, format, layout string) moment {
	parsed, err := time.Parse(format, text)
	if err != nil {
		in.fail("'%.40s' is not a date in the format given", text)
	}
	if parsed.Year() == 0 {
		parsed = parsed.AddDate(1900, 0, 0)
	}
	return moment{parsed, layout}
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
		return moment{m.Time, time.DateOnly}
	case "time":
		return moment{m.Time, time.TimeOnly}
	case "replace":
		return in.momentOf(m.layout, in.dateParts(call, 0), m.Time)
	case "isoformat":
		return m.Format(strings.Replace(m.layout, " ", "T", 1))
	case "strftime":
		return m.Format(in.goLayout(in.text(in.only(call)), true))
	}
	return in.noMethod(m, call)
}
