package reports

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Sizes are in points.
const (
	panelWidth  = 370
	narrowWidth = 250
	panelHeight = 200
	margin      = 8
	lineHeight  = 13
	swatchWidth = 20
	// longestName is the most characters of a name that a figure has room for.
	longestName = 56
)

// The HTML report's style sheet knows ink and faint by value, to restyle them in the dark.
var (
	ink   = color.NRGBA{0x22, 0x26, 0x2B, 0xFF}
	faint = color.NRGBA{0xE2, 0xE5, 0xE9, 0xFF}
	// palette is Okabe and Ito's, which colour-blind readers can tell apart, with grey and violet for black and yellow.
	palette = []color.NRGBA{
		{0x00, 0x72, 0xB2, 0xFF}, {0xE6, 0x9F, 0x00, 0xFF}, {0x00, 0x9E, 0x73, 0xFF}, {0xD5, 0x5E, 0x00, 0xFF},
		{0x56, 0xB4, 0xE9, 0xFF}, {0xCC, 0x79, 0xA7, 0xFF}, {0x8C, 0x8C, 0x8C, 0xFF}, {0x78, 0x5E, 0xF0, 0xFF},
	}
)

// Write draws the figure as SVG, PDF or PNG. Its caption and general notes are
// left to the document around it; notes that a mark refers to are drawn.
func (f *Figure) Write(writer io.Writer, format Format) error {
	f = f.spelledFor(format)
	width, height := f.size()
	switch format {
	case SVG:
		_, err := writer.Write(f.svg(color.White))
		return err
	case PDF:
		canvas := vgpdf.New(width, height)
		f.draw(draw.NewCanvas(westernText{canvas}, width, height), color.White)
		_, err := canvas.WriteTo(writer)
		return err
	case PNG:
		canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(200))
		f.draw(draw.New(canvas), color.White)
		_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(writer)
		return err
	}
	return fmt.Errorf("a figure cannot be written as %s: use svg, pdf or png", format)
}

// spelledFor writes a character that the format's font lacks as (U+6A21), so that different names stay different.
func (f *Figure) spelledFor(format Format) *Figure {
	face := plot.DefaultTextHandler.Cache().Lookup(textStyle(9).Font, 9).Face
	spelled := func(text string) string {
		return strings.Join(mapped([]rune(oneLine(text)), func(r rune) string {
			_, western := charmap.Windows1252.EncodeRune(r)
			if glyph, _ := face.GlyphIndex(nil, r); format == SVG || western || (format == PNG && glyph != 0) {
				return string(r)
			}
			return fmt.Sprintf("(%U)", r)
		}), "")
	}
	return &Figure{
		Notes: mapped(f.Notes, func(note Note) Note { return Note{note.Mark, spelled(note.Text)} }),
		panels: mapped(f.panels, func(p panel) panel {
			p.xTitle, p.yTitle = spelled(p.xTitle), spelled(p.yTitle)
			return p.renamed(spelled, spelled)
		}),
	}
}

// renamed returns the panel with other names for its categories and its series.
func (p panel) renamed(category, line func(string) string) panel {
	if p.categories != nil {
		p.categories = mapped(p.categories, category)
	}
	p.series = mapped(p.series, func(old series) series { return series{line(old.name), old.points} })
	return p
}

// svg gives each text its width, so that the layout holds in whatever font a viewer has.
func (f *Figure) svg(background color.Color) []byte {
	width, height := f.size()
	canvas := vgsvg.New(width, height)
	measuring := &measuredText{Canvas: canvas}
	f.draw(draw.NewCanvas(measuring, width, height), background)
	var plain, out bytes.Buffer
	_, _ = canvas.WriteTo(&plain) // A buffer does not fail.
	const family = `style="font-family:Liberation Sans`
	for i, part := range strings.Split(strings.ReplaceAll(plain.String(), family, family+",Arial,Helvetica,sans-serif"), "<text ") {
		if i > 0 {
			fmt.Fprintf(&out, `<text xml:space="preserve" textLength="%.1f" lengthAdjust="spacingAndGlyphs" `, measuring.widths[i-1])
		}
		out.WriteString(part)
	}
	return out.Bytes()
}

// measuredText notes the width of each text that is drawn.
type measuredText struct {
	vg.Canvas
	widths []vg.Length
}

func (c *measuredText) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

// westernText encodes text for the PDF canvas, whose fonts are in Windows-1252.
type westernText struct{ vg.Canvas }

func (c westernText) FillString(face font.Face, at vg.Point, text string) {
	encoded, _ := charmap.Windows1252.NewEncoder().String(text) // spelledFor has left nothing that fails.
	c.Canvas.FillString(face, at, encoded)
}

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func shortName(name string) string { return shortened(name, longestName) }

// shortened keeps both ends of a name, since names often differ only at the last.
func shortened(name string, length int) string {
	runes := []rune(oneLine(name))
	if len(runes) > length {
		return string(runes[:length/2]) + "…" + string(runes[len(runes)-length/2+1:])
	}
	return string(runes)
}

// forPhones returns a narrow figure for each panel, since shrinking would leave the text too small to read.
func (f *Figure) forPhones() []*Figure {
	figures := mapped(f.panels, func(narrow panel) *Figure {
		narrow.narrow = true
		narrow = narrow.renamed(func(name string) string { return shortened(name, 24) }, func(name string) string { return shortened(name, 42) })
		return &Figure{panels: []panel{narrow}}
	})
	figures[len(figures)-1].Notes = f.Notes
	return figures
}

func (f *Figure) width() vg.Length {
	if f.panels[0].narrow {
		return narrowWidth
	}
	return panelWidth * vg.Length(len(f.panels))
}

func (f *Figure) size() (width, height vg.Length) {
	for _, panel := range f.panels {
		height = max(height, panel.height())
	}
	return f.width(), height + lineHeight*vg.Length(len(f.legendLines())+len(f.noteLines())) + 2*margin
}

// legendNames lists the series of all panels.
func (f *Figure) legendNames() []string {
	var all []string
	for _, panel := range f.panels {
		all = append(all, mapped(panel.series, func(line series) string { return line.name })...)
	}
	return distinct(all)
}

// wrapped breaks items into lines no wider than the figure.
func (f *Figure) wrapped(items []string, width func(string) vg.Length) (lines [][]string) {
	used := f.width()
	for _, item := range items {
		if used += width(item); used > f.width()-2*margin {
			lines, used = append(lines, nil), width(item)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], item)
	}
	return lines
}

func legendWidth(name string) vg.Length {
	return swatchWidth + 4 + textStyle(9).Width(shortName(name)) + 12
}

func (f *Figure) legendLines() [][]string { return f.wrapped(f.legendNames(), legendWidth) }

func (f *Figure) noteLines() (lines [][]string) {
	for _, note := range f.Notes {
		if note.Mark != "" {
			words := strings.Fields(bracketed([]string{note.Mark}) + " " + oneLine(note.Text))
			lines = append(lines, f.wrapped(words, func(word string) vg.Length { return textStyle(8).Width(word + " ") })...)
		}
	}
	return lines
}

func (f *Figure) draw(canvas draw.Canvas, background color.Color) {
	canvas.SetColor(background)
	canvas.Fill(canvas.Path())
	canvas = draw.Crop(canvas, margin, -margin, margin, -margin)
	legend, notes, names := f.legendLines(), f.noteLines(), f.legendNames()
	label := textStyle(9)
	label.YAlign = draw.YCenter
	for i, line := range legend {
		at := vg.Point{X: canvas.Min.X, Y: canvas.Max.Y - lineHeight*vg.Length(i) - 3}
		for _, name := range line {
			f.panels[0].drawSwatch(canvas, at, slices.Index(names, name))
			canvas.FillText(label, at.Add(vg.Point{X: swatchWidth + 4, Y: 1}), shortName(name))
			at.X += legendWidth(name)
		}
	}
	for i, words := range notes {
		canvas.FillText(textStyle(8), vg.Point{X: canvas.Min.X, Y: canvas.Min.Y + lineHeight*vg.Length(len(notes)-1-i)}, strings.Join(words, " "))
	}
	canvas = draw.Crop(canvas, 0, 0, lineHeight*vg.Length(len(notes)), -lineHeight*vg.Length(len(legend))-4)
	tiles := draw.Tiles{Rows: 1, Cols: len(f.panels), PadX: 2 * margin}
	for i, panel := range f.panels {
		panel.plot(names).Draw(tiles.At(canvas, i, 0))
	}
}
