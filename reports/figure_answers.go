package reports

import (
	"errors"
	"fmt"

	"textsql/evaluate"
)

// cost gives each system a dot, or one for each of its seeds.
func (s FigureSpec) cost(figure *Figure, entries []*Entry) error {
	entries, err := choose(entries, s.Series, s.Where)
	if err != nil {
		return err
	}
	priced := having(entries, metricCost)
	if len(priced) == 0 {
		return errors.New("no system has a cost: give predict the prices, or put a cost field in the predictions")
	}
	metrics := s.Metrics
	if len(metrics) == 0 {
		metrics = List{string(mainMetric(priced))}
	}
	metrics, err = resolveMetrics(priced, metrics)
	if err != nil {
		return err
	}
	labels := seriesNames(priced, s.Series)
	for _, metric := range metrics {
		drawn := panel{xTitle: title(metricCost, s.Titles) + " questions", yTitle: s.axisTitle(metric), dots: true, scatter: true}
		for i, entry := range priced {
			price, _ := entry.score(metricCost)
			if score, found := entry.score(metric); found {
				drawn.series = append(drawn.series, series{labels[i], []point{{x: price, y: score}}})
			}
		}
		if len(drawn.series) == 0 {
			return fmt.Errorf("no system with a cost has the metric %s", metric)
		}
		figure.panels = append(figure.panels, drawn)
	}
	var notes notebook
	notes.unmarked = mapped(measuredOf(priced), func(entry *Entry) measurement { return measurement{entry: entry} })
	figure.Notes = notes.notes(priced)
	if unpriced := len(entries) - len(priced); unpriced > 0 {
		figure.Notes = append(figure.Notes, Note{Text: "Left out for want of a cost: " + counted(unpriced, "result") + "."})
	}
	return nil
}

func (s FigureSpec) candidates(figure *Figure, entries []*Entry) error {
	entries, err := choose(entries, s.Series, s.Where)
	if err != nil {
		return err
	}
	entries = having(measuredOf(entries), string(evaluate.EXVote))
	if len(entries) == 0 {
		return errors.New("no system has candidates")
	}
	var notes notebook
	drawn := panel{xTitle: "Candidates (k)", yTitle: s.axisTitle(string(evaluate.EX))}
	for i, label := range seriesNames(entries, s.Series) {
		entry := entries[i]
		notes.unmarked = append(notes.unmarked, measurement{entry: entry})
		if len(entries) == 1 {
			label = ""
		}
		trace := func(name string, at func(k int) float64) {
			line := series{name: joinNames([]string{label, name})}
			for k := range evaluate.MostCandidates(entry.Records) {
				line.points = append(line.points, point{x: float64(k + 1), y: at(k + 1)})
			}
			drawn.series = append(drawn.series, line)
		}
		scoreOf := func(metric evaluate.Metric) float64 {
			score, _ := entry.score(string(metric))
			return score
		}
		trace("Pass@k", func(k int) float64 { return scoreOf(evaluate.PassAt(k)) })
		trace("Vote", func(k int) float64 { return 100 * evaluate.VoteAt(entry.Records, k).Value })
		trace("First", func(int) float64 { return scoreOf(evaluate.EXFirst) })
	}
	figure.panels = []panel{drawn}
	figure.Notes = append(notes.notes(entries), Note{Text: "The vote is among the first k candidates."})
	return nil
}
