package witness

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"textsql/dataset"
)

// dates are days or times that are written in one layout.
type dates struct {
	layout    string
	real      []time.Time
	asInteger bool
}

// layouts has the narrower first: where every real time is midnight, so is every other.
var layouts = func() (all []string) {
	days := []string{
		time.DateOnly, "2006/01/02", "2006/1/2", "2006-1-2", "01/02/2006", "02/01/2006", "1/2/2006", "2/1/2006", "1/2/06", "02.01.2006",
		"02-01-2006", "01-02-2006", "02-Jan-2006", "2-Jan-06", "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006",
	}
	for _, day := range days {
		for _, clock := range []string{"", " 00:00:00", " 15:04:05", " 15:04"} {
			all = append(all, day+clock)
		}
	}
	for _, separator := range []string{" ", "T"} {
		for _, fraction := range []string{"", ".0", ".000", ".000000"} {
			for _, zone := range []string{"", "Z", "-07:00", "-07"} {
				all = append(all, time.DateOnly+separator+time.TimeOnly+fraction+zone)
			}
		}
	}
	return append(all, "2006-01-02T15:04", "20060102", "2006-01", "200601", time.TimeOnly, "15:04")
}()

func parseDate(layout, text string) (time.Time, bool) {
	moment, err := time.Parse(layout, text)
	year := moment.Year()
	isBareNumber := !strings.ContainsAny(layout, "-/.: ")
	return moment, err == nil && moment.Format(layout) == text && (!isBareNumber || year >= 1900 && year <= 2100)
}

// datesOf returns nil unless most values are dates, or there are none and the type says so.
func datesOf(declared string, values []dataset.Value) *dates {
	if len(values) == 0 {
		layout := map[string]string{"DATE": time.DateOnly, "DATETIME": time.DateTime, "TIMESTAMP": time.DateTime, "TIME": time.TimeOnly}[declared]
		if layout == "" {
			return nil
		}
		return &dates{layout: layout, real: []time.Time{time.Date(2015, 6, 15, 12, 30, 0, 0, time.UTC)}}
	}
	if !most(values, func(text string) bool {
		return len(text) >= 5 && len(text) <= 35 && strings.ContainsAny(text, "0123456789")
	}) {
		return nil
	}
	var best dates
	for _, layout := range layouts {
		found := dates{layout: layout}
		for i, value := range values {
			if moment, ok := parseDate(layout, spellOut(value)); ok {
				found.real = append(found.real, moment)
				_, found.asInteger = value.(int64)
			} else if i >= 2*ample && found.real == nil {
				break
			}
		}
		if len(found.real) > len(best.real) {
			best = found
		}
	}
	fits := func(text string) bool {
		_, ok := best.fit(text)
		return ok
	}
	if best.real == nil || !most(values, fits) {
		return nil
	}
	return &best
}

func (d *dates) write(moment time.Time) dataset.Value {
	text := moment.Format(d.layout)
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && d.asInteger {
		return number
	}
	return text
}

func (d *dates) fit(text string) (dataset.Value, bool) {
	moment, ok := parseDate(d.layout, text)
	return d.write(moment), ok
}

// step moves by days, or by minutes where the column has only the time.
func (d *dates) step(moment time.Time, count int) time.Time {
	if strings.HasPrefix(d.layout, "15") {
		return moment.Add(time.Duration(count) * time.Minute)
	}
	return moment.AddDate(0, 0, count)
}

func (d *dates) invent(random *rand.Rand, further int) dataset.Value {
	return d.write(d.step(pick(random, d.real), random.IntN(801)-400+further))
}

// around returns the dates at and beside one that a constant spells, in whole or in part, as '2020' or '-12-' does.
func (d *dates) around(constant string) (texts []string) {
	var moments []time.Time
	for _, layout := range layouts {
		if moment, ok := parseDate(layout, constant); ok {
			moments = append(moments, moment)
			break
		}
	}
	real := d.real[0]
	first := time.Date(real.Year(), 1, 1, 0, 0, 0, 0, real.Location())
	if len(constant) == 1 {
		constant = "0" + constant
	}
	for _, base := range []time.Time{first, real} {
		for _, text := range overlays(base.Format(d.layout), constant) {
			if moment, ok := parseDate(d.layout, text); ok && moment.Year() > real.Year()-200 && moment.Year() < real.Year()+200 {
				moments = append(moments, moment)
			}
		}
	}
	for _, moment := range moments {
		for _, near := range []time.Time{moment, d.step(moment, -1), d.step(moment, 1), moment.AddDate(1, 0, -1), moment.AddDate(1, 0, 0)} {
			texts = append(texts, near.Format(d.layout))
		}
	}
	return texts
}

// overlays writes part over text at each place that has its shape.
func overlays(text, part string) (texts []string) {
	for at := 0; at+len(part) <= len(text); at++ {
		if end := at + len(part); shapeOf(text[at:end]) == shapeOf(part) {
			texts = append(texts, text[:at]+part+text[end:])
		}
	}
	return texts
}
