package reports

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"

	"textsql/evaluate"
	"textsql/evaluate/cause"
)

// The page's data comes in separate blocks of JSON. The browser parses the small
// index at once, and a data set's or a system's block when it is first shown.
type (
	pageDataset struct {
		Name    string       `json:"name"`
		Systems []pageSystem `json:"systems"`
		// Slices maps a dimension to its slices, in the order of display.
		Slices map[evaluate.Dimension][]pageSlice `json:"slices"`
	}
	pageSystem struct {
		Name      string `json:"name"`
		LinksOnly bool   `json:"linksOnly,omitempty"`
		// Verdicts has a digit for each example: its place in evaluate.Verdicts.
		Verdicts string `json:"verdicts"`
		// Flagged has the positions of the examples with each flag.
		Flagged map[string][]int `json:"flagged"`
	}
	pageFlag struct {
		Title   string `json:"title"`
		Meaning string `json:"meaning"`
	}
	pageCause struct {
		Name    cause.Cause `json:"name"`
		Meaning string      `json:"meaning"`
	}
	pageSlice struct {
		Name    string `json:"name"`
		Indexes []int  `json:"indexes"`
	}
	pageAnswer struct {
		SQL      string            `json:"sql"`
		Reason   string            `json:"reason,omitempty"`
		Cause    cause.Cause       `json:"cause,omitempty"`
		EMReason string            `json:"em,omitempty"`
		Missed   []string          `json:"missed,omitempty"`
		Extra    []string          `json:"extra,omitempty"`
		Result   *evaluate.Preview `json:"result,omitempty"`
		// GoldResult is set, if only to null, where the run's differs from that of the page's example.
		GoldResult **evaluate.Preview `json:"gold_result,omitempty"`
		// Same stands for a result that begins just as the gold's does.
		Same    bool                   `json:"same,omitempty"`
		Rows    *evaluate.ComparedRows `json:"rows,omitempty"`
		Strict  pageCheck              `json:"strict,omitzero"`
		Witness pageCheck              `json:"witness,omitzero"`
		// Caveats say how the rows fall short of the reason.
		Caveats []string `json:"caveats,omitempty"`
	}
	// A pageCheck is a further check that a prediction fails.
	pageCheck struct {
		Reason   string                 `json:"reason,omitempty"`
		Rows     *evaluate.ComparedRows `json:"rows,omitempty"`
		Database string                 `json:"database,omitempty"`
	}
)

func addressesOf(datasets [][]*Entry) map[*Entry]string {
	addresses := map[*Entry]string{}
	for _, entries := range datasets {
		for s, name := range seriesNames(entries, nil) {
			addresses[entries[s]] = "#view=examples&" + url.Values{"dataset": {entries[s].Labels[LabelDataset]}, "system": {name}}.Encode()
		}
	}
	return addresses
}

func (p page) data(datasets [][]*Entry) error {
	index, usedFlags := []pageDataset{}, map[string]pageFlag{}
	for d, entries := range datasets {
		dataset := pageDataset{Name: entries[0].Labels[LabelDataset], Slices: map[evaluate.Dimension][]pageSlice{}}
		examples := mapped(entries[0].Records, func(record evaluate.Record) *evaluate.Example { return record.Example })
		for _, dimension := range dimensionsOf(entries[:1], evaluate.Dimensions...) {
			dataset.Slices[dimension] = mapped(evaluate.SliceBy(dimension, entries[0].Records), func(slice evaluate.Slice) pageSlice {
				return pageSlice{slice.Name, mapped(slice.Records, func(record evaluate.Record) int { return record.Index })}
			})
		}
		if err := p.json(fmt.Sprint("examples-", d), examples); err != nil {
			return err
		}
		for s, name := range seriesNames(entries, nil) {
			entry := entries[s]
			verdicts := mapped(entry.Records, func(record evaluate.Record) byte { return '0' + byte(slices.Index(evaluate.Verdicts, record.Verdict)) })
			system := pageSystem{name, entry.linksOnly, string(verdicts), map[string][]int{}}
			for _, flag := range flags {
				if positions, _ := entry.positions(flag.name); len(positions) > 0 {
					system.Flagged[flag.name] = positions
					usedFlags[flag.name] = pageFlag{flag.title, flag.meaning}
				}
			}
			dataset.Systems = append(dataset.Systems, system)
			if err := p.json(fmt.Sprintf("answers-%d-%d", d, s), answersOf(entry, examples)); err != nil {
				return err
			}
		}
		index = append(index, dataset)
	}
	causes := mapped(occurring(slices.Concat(datasets...), causeMetrics), func(metric string) pageCause {
		return pageCause{causeNamed(metric), meaningOf(metric)}
	})
	return p.json("index", map[string]any{"verdicts": evaluate.Verdicts, "causes": causes, "flags": usedFlags, "datasets": index})
}

func answersOf(entry *Entry, shown []*evaluate.Example) []pageAnswer {
	answers := make([]pageAnswer, len(entry.Records))
	for i := range answers {
		record, answer := &entry.Records[i], &answers[i]
		if !entry.linksOnly {
			*answer = pageAnswer{
				SQL: record.Prediction, Reason: record.Reason, Cause: record.Cause, EMReason: record.EMReason, Result: record.Result, Rows: record.Rows,
				Strict:  pageCheck{Reason: record.StrictReason, Rows: record.StrictRows},
				Witness: pageCheck{record.WitnessReason, record.WitnessRows, record.Counterexample},
			}
		}
		answer.Missed, answer.Extra = record.LinkErrors(entry.Run.LinkThreshold)
		gold := record.Example.GoldResult
		if !reflect.DeepEqual(gold, shown[i].GoldResult) {
			answer.GoldResult = &record.Example.GoldResult
		}
		if gold != nil && reflect.DeepEqual(gold, record.Result) {
			answer.Result, answer.Same = nil, true
		}
		if !isDetailed(entry.Run) && record.Result != nil && record.Rows == nil {
			answer.Caveats = caveatsOf(entry.Run, record)
		}
	}
	return answers
}

var distinctWord = regexp.MustCompile(`(?i)\bdistinct\b`)

// caveatsOf is for a run that holds only the first rows of the first gold and of the prediction.
func caveatsOf(run *evaluate.Run, record *evaluate.Record) []string {
	var caveats []string
	example := record.Example
	if run.Rule == evaluate.Spider && distinctWord.MatchString(example.Gold+" "+record.Prediction) {
		caveats = append(caveats, "The spider rule changes queries: these rows are those without DISTINCT.")
	}
	unclearGold := record.Verdict == evaluate.Match && len(example.Alternatives) > 0
	unseenDifference := record.Verdict == evaluate.Mismatch && example.GoldResult != nil && reflect.DeepEqual(example.GoldResult.Rows, record.Result.Rows)
	if unclearGold || unseenDifference || record.StrictReason != "" || record.WitnessReason != "" {
		caveats = append(caveats, "This run holds only the first rows of the first gold and of the prediction. Score it again to see those behind each verdict.")
	}
	return caveats
}

// json embeds a value. The encoder writes < as \u003c, so no text can end the element.
func (p page) json(id string, value any) error {
	p.print(`<script type="application/json" id="%s">`, id)
	err := json.NewEncoder(p).Encode(value)
	p.print("</script>\n")
	return err
}
