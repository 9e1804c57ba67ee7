package reports

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"image/color"
	"io"
	"path/filepath"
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
	//go:embed page/example.js
	exampleScript string
	//go:embed page/script.js
	listScript string

	pageScript = "\"use strict\";\n" + exampleScript + listScript
)

// A page writes HTML. Its first error is kept by the buffer, and returned by Flush.
type page struct {
	*bufio.Writer
	// addresses has the address of each entry's examples.
	addresses map[*Entry]string
	// explained holds the metrics whose meaning an earlier table has given.
	explained map[string]bool
}

// print escapes every argument, so only the format is markup.
func (p page) print(format string, arguments ...any) {
	fmt.Fprintf(p, format, mapped(arguments, func(argument any) any { return html.EscapeString(fmt.Sprint(argument)) })...)
}

// markup writes what is HTML already.
func (p page) markup(text string) { _, _ = p.WriteString(text) }

// WriteHTML writes one page that needs no network and no other file: the tables
// and figures, the examples, and where two systems disagree.
func (r *Report) WriteHTML(writer io.Writer) error {
	measured := measuredOf(r.Entries)
	datasets := groupBy(measured, func(entry *Entry) string { return entry.Labels[LabelDataset] })
	p := page{bufio.NewWriterSize(writer, 1<<16), addressesOf(datasets), map[string]bool{}}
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
	if len(measured) > 0 {
		p.print(`<a href="#view=examples">Examples</a>`)
	}
	if slices.ContainsFunc(datasets, func(entries []*Entry) bool { return len(having(entries, string(evaluate.Match))) > 1 }) {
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
	if err := p.data(datasets); err != nil {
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
	p.meanings(t)
	p.print("</section>\n")
}

// meanings gives a line to each of the table's metrics that has had none.
func (p page) meanings(t *Table) {
	for _, row := range t.Rows {
		for _, cell := range row.Cells {
			if p.explained[cell.metric] {
				continue
			}
			p.explained[cell.metric] = true
			meaning := meaningOf(cell.metric)
			line := Note{Text: title(cell.metric, nil) + ": " + meaning}
			if meaning != "" && !slices.Contains(t.Notes, line) {
				p.notes([]Note{line})
			}
		}
	}
}

func (p page) cell(cell Cell) {
	class := map[Rank]string{Best: "best", Second: "second"}[cell.Rank]
	if !cell.isNumber() {
		class = "none"
	}
	address := p.addresses[cell.entry]
	hasExamples := address != "" && cell.isNumber() && cell.Text != "0"
	switch {
	case hasExamples && slices.Contains(countedMetrics, cell.metric):
		p.print(`<td><a href="%s&amp;verdict=%s">%s</a>`, address, cell.metric, cell.Text)
	case hasExamples && causeNamed(cell.metric) != "":
		p.print(`<td><a href="%s&amp;cause=%s">%s</a>`, address, causeNamed(cell.metric), cell.Text)
	default:
		p.print(`<td><span class="%s">%s</span>`, class, cell.Text)
	}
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
		p.drawings("wide", figure)
		p.drawings("narrow", figure.forPhones()...)
		p.notes(slices.DeleteFunc(slices.Clone(figure.Notes), func(note Note) bool { return note.Mark != "" }))
		p.print("</figure>\n")
	}
	p.print("</div>\n")
}

func (p page) drawings(class string, figures ...*Figure) {
	p.print(`<div class="%s">`, class)
	for _, figure := range figures {
		drawing := figure.svg(color.Transparent)
		p.markup(string(drawing[bytes.Index(drawing, []byte("<svg")):]))
	}
	p.print("</div>")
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
