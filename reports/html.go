package reports

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"image/color"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"textsql/evaluate"
	"textsql/internal/version"
)

var (
	//go:embed page/style.css
	pageStyle string
	//go:embed page/explorer.html
	pageExplorer string
	//go:embed page/script.js
	pageScript string
)

// A page writes HTML. Its first error is kept by the buffer, and returned by Flush.
type page struct{ *bufio.Writer }

// print escapes every argument, so only the format is markup.
func (p page) print(format string, arguments ...any) {
	fmt.Fprintf(p, format, mapped(arguments, func(argument any) any { return html.EscapeString(fmt.Sprint(argument)) })...)
}

// markup writes what is HTML already.
func (p page) markup(text string) { _, _ = p.WriteString(text) }

// WriteHTML writes one page that needs no network and no other file: the tables
// and figures, the examples, and where two systems disagree.
func (r *Report) WriteHTML(writer io.Writer) error {
	p := page{bufio.NewWriterSize(writer, 1<<16)}
	// The policy lets only this page's own script run, and lets it fetch nothing.
	digest := sha256.Sum256([]byte(pageScript))
	p.print(`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="textsql %s">
<title>%s</title>
`, base64.StdEncoding.EncodeToString(digest[:]), version.Version, r.Title)
	p.markup("<style>\n" + pageStyle + "</style>\n</head>\n<body>\n")
	p.print(`<header><h1>%s</h1><nav><a href="#view=overview">Overview</a>`, r.Title)
	measured := measuredOf(r.Entries)
	if len(measured) > 0 {
		p.print(`<a href="#view=examples">Examples</a>`)
	}
	if len(measured) > len(valuesOf(measured, LabelDataset)) {
		p.print(`<a href="#view=compare">Compare</a>`)
	}
	p.print("</nav></header>\n<main id=\"overview\">\n")
	for i, table := range r.Tables {
		p.table(table)
		if i == 0 {
			p.figures(r.Figures)
		}
	}
	if len(r.Tables) == 0 {
		p.figures(r.Figures)
	}
	p.provenance(measured)
	p.markup("</main>\n" + pageExplorer)
	if err := p.data(measured); err != nil {
		return err
	}
	p.markup("<script>" + pageScript + "</script>\n</body>\n</html>\n")
	return p.Flush()
}

func (p page) table(t *Table) {
	p.print(`<section class="card"><h2>%s</h2><div class="scroll"><table class="scores"><thead>`, t.Caption)
	if spans := t.spans(); spans != nil {
		p.print(`<tr><td colspan="%s"></td>`, len(t.Stubs))
		for _, span := range spans {
			p.print(`<th class="span" colspan="%s"><div>%s</div></th>`, span.count, span.heading)
		}
		p.print("</tr>")
	}
	p.print("<tr>")
	for _, stub := range t.Stubs {
		p.print(`<th class="stub">%s</th>`, stub)
	}
	for _, column := range t.Columns {
		p.print("<th>%s</th>", column.Name)
	}
	p.print("</tr></thead><tbody>\n")
	for i, row := range t.Rows {
		if t.startsBlock(i) {
			p.print(`<tr><th class="block" colspan="%s">%s</th></tr>`, len(t.Stubs)+len(t.Columns), row.Group)
		}
		p.print("<tr>")
		for _, name := range row.Names {
			p.print(`<th class="stub" scope="row">%s</th>`, name)
		}
		for _, cell := range row.Cells {
			p.cell(cell)
		}
		p.print("</tr>\n")
	}
	p.print("</tbody></table></div>")
	p.notes(t.footnotes())
	p.print("</section>\n")
}

func (p page) cell(cell Cell) {
	class := map[Rank]string{Best: "best", Second: "second"}[cell.Rank]
	if !cell.isNumber() {
		class = "none"
	}
	p.print(`<td><span class="%s">%s</span>`, class, cell.Text)
	if len(cell.Marks) > 0 {
		p.print("<sup>%s</sup>", strings.Join(cell.Marks, ","))
	}
	if qualifiers := cell.qualifiers(); qualifiers != "" {
		p.print("<small>%s</small>", qualifiers)
	}
	p.print("</td>")
}

func (p page) notes(notes []Note) {
	for _, note := range notes {
		p.print(`<p class="note"><sup>%s</sup>%s</p>`, note.Mark, note.Text)
	}
}

func (p page) figures(figures []*Figure) {
	p.print(`<div class="figures">`)
	for _, figure := range figures {
		p.print(`<figure class="card panels-%s"><h2>%s</h2>`, min(2, len(figure.panels)), figure.Caption)
		drawing := figure.svg(color.Transparent)
		p.markup(string(drawing[bytes.Index(drawing, []byte("<svg")):]))
		p.notes(slices.DeleteFunc(slices.Clone(figure.Notes), func(note Note) bool { return note.Mark != "" }))
		p.print("</figure>\n")
	}
	p.print("</div>\n")
}

func (p page) provenance(measured []*Entry) {
	p.print(`<details class="card"><summary>Where these numbers come from</summary>`)
	for _, entries := range groupBy(measured, func(entry *Entry) *evaluate.Run { return entry.Run }) {
		run := entries[0].Run
		p.print(`<h3>%s</h3><p class="note">%s Scored by textsql %s.</p>`,
			joinNames(valuesOf(entries, LabelSystem)), describe(entries, nil), run.Provenance.Version)
		for _, warning := range run.Warnings {
			p.print(`<p class="note">Warning: %s</p>`, warning)
		}
		p.print(`<pre class="note">`)
		for _, input := range run.Provenance.Inputs {
			// A page gets passed around, so it names files without the folders they were in.
			p.print("%s  %s\n", input.SHA256, filepath.Base(input.Path))
		}
		p.print("</pre>")
	}
	p.print("</details>\n")
}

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
		Name string `json:"name"`
		// Verdicts has a digit for each example: its place in evaluate.Verdicts.
		Verdicts string `json:"verdicts"`
	}
	pageSlice struct {
		Name    string `json:"name"`
		Indexes []int  `json:"indexes"`
	}
	pageAnswer struct {
		SQL            string            `json:"sql"`
		Reason         string            `json:"reason,omitempty"`
		StrictReason   string            `json:"strict,omitempty"`
		EMReason       string            `json:"em,omitempty"`
		Counterexample string            `json:"witness,omitempty"`
		Vacuous        bool              `json:"vacuous,omitempty"`
		Missed         []string          `json:"missed,omitempty"`
		Extra          []string          `json:"extra,omitempty"`
		Result         *evaluate.Preview `json:"result,omitempty"`
		// Same stands for a result that begins just as the gold's does.
		Same bool `json:"same,omitempty"`
	}
)

func (p page) data(measured []*Entry) error {
	index := []pageDataset{}
	for d, entries := range groupBy(measured, func(entry *Entry) string { return entry.Labels[LabelDataset] }) {
		dataset := pageDataset{Name: entries[0].Labels[LabelDataset], Slices: map[evaluate.Dimension][]pageSlice{}}
		examples := entries[0].Run.Examples
		for _, dimension := range dimensionsOf(entries[:1], evaluate.Dimensions...) {
			dataset.Slices[dimension] = mapped(evaluate.SliceBy(dimension, entries[0].Records), func(slice evaluate.Slice) pageSlice {
				return pageSlice{slice.Name, mapped(slice.Records, func(record evaluate.Record) int { return record.Index })}
			})
		}
		if err := p.json(fmt.Sprint("examples-", d), examples); err != nil {
			return err
		}
		for s, name := range seriesNames(entries, nil) {
			verdicts := mapped(entries[s].Records, func(record evaluate.Record) byte { return '0' + byte(slices.Index(evaluate.Verdicts, record.Verdict)) })
			dataset.Systems = append(dataset.Systems, pageSystem{name, string(verdicts)})
			if err := p.json(fmt.Sprintf("answers-%d-%d", d, s), answersOf(entries[s], examples)); err != nil {
				return err
			}
		}
		index = append(index, dataset)
	}
	return p.json("index", map[string]any{"verdicts": evaluate.Verdicts, "datasets": index})
}

func answersOf(entry *Entry, shown []*evaluate.Example) []pageAnswer {
	answers := make([]pageAnswer, len(entry.Records))
	for i := range answers {
		record := &entry.Records[i]
		answers[i] = pageAnswer{
			SQL: record.Prediction, Reason: record.Reason, StrictReason: record.StrictReason, EMReason: record.EMReason,
			Counterexample: record.Counterexample, Vacuous: record.Vacuous, Result: record.Result,
		}
		answers[i].Missed, answers[i].Extra = record.LinkErrors(entry.Run.LinkThreshold)
		if gold := shown[i].GoldResult; gold != nil && record.Result != nil && reflect.DeepEqual(gold, record.Result) {
			answers[i].Result, answers[i].Same = nil, true
		}
	}
	return answers
}

// json embeds a value. The encoder writes < as \u003c, so no text can end the element.
func (p page) json(id string, value any) error {
	p.print(`<script type="application/json" id="%s">`, id)
	err := json.NewEncoder(p).Encode(value)
	p.print("</script>\n")
	return err
}
