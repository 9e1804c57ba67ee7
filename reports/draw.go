package reports

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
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
	var encoded []byte
	for _, r := range text {
		b, found := charmap.Windows1252.EncodeRune(r)
		if !found {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	c.Canvas.FillString(face, at, string(encoded))
}

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// shortName keeps both ends of a name, since names often differ only at the last.
func shortName(name string) string {
	runes := []rune(oneLine(name))
	if len(runes) > longestName {
		return string(runes[:longestName/2]) + "…" + string(runes[len(runes)-longestName/2+1:])
	}
	return string(runes)
}

func (f *Figure) width() vg.Length { return panelWidth * vg.Length(len(f.panels)) }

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

func seriesColor(index int) color.Color { return palette[index%len(palette)] }

// seriesLine varies the dashes too, for print without colour and for more series than colours.
func seriesLine(index int) draw.LineStyle {
	dashes := [][]vg.Length{nil, {6, 2}, {2, 2}}
	return draw.LineStyle{Color: seriesColor(index), Width: 1.5, Dashes: dashes[index%len(dashes)]}
}

func seriesDot(index int) draw.GlyphStyle {
	shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}}
	return draw.GlyphStyle{Color: seriesColor(index), Radius: 2.8, Shape: shapes[index%len(shapes)]}
}

func (p panel) drawSwatch(canvas draw.Canvas, at vg.Point, index int) {
	if p.bars {
		canvas.SetColor(seriesColor(index))
		canvas.Fill(vg.Rectangle{Min: at.Add(vg.Point{X: swatchWidth / 2, Y: -4}), Max: at.Add(vg.Point{X: swatchWidth, Y: 4})}.Path())
		return
	}
	canvas.StrokeLine2(seriesLine(index), at.X, at.Y, at.X+swatchWidth, at.Y)
	if p.dots {
		canvas.DrawGlyphNoClip(seriesDot(index), at.Add(vg.Point{X: swatchWidth / 2}))
	}
}

func barsAt(x float64, among []series) (count int) {
	for _, line := range among {
		if slices.ContainsFunc(line.points, func(at point) bool { return at.x == x }) {
			count++
		}
	}
	return count
}

// mostBars is the number of bars in the fullest category.
func (p panel) mostBars() int {
	most := 1
	for x := range p.categories {
		most = max(most, barsAt(float64(x), p.series))
	}
	return most
}

// sideways reports whether bars lie flat, as they do where their names or numbers would collide upright.
func (p panel) sideways() bool {
	room := (panelWidth - 60) / vg.Length(max(1, len(p.categories)))
	crowded := slices.ContainsFunc(p.categories, func(name string) bool { return textStyle(9).Width(name) > room })
	return p.bars && (crowded || p.mostBars() == 1 || p.mostBars()*len(p.categories) > 20)
}

func (p panel) height() vg.Length {
	if p.sideways() {
		return 45 + vg.Length(len(p.categories)*(10*p.mostBars()+12))
	}
	return panelHeight
}

func (p panel) plot(legend []string) *plot.Plot {
	drawn := plot.New()
	drawn.BackgroundColor = nil
	across, up := &drawn.X, &drawn.Y
	if p.sideways() {
		across, up = up, across
		across.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	}
	for _, axis := range []*plot.Axis{across, up} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = textStyle(10).Font, ink
		axis.Tick.Label.Font, axis.Tick.Label.Color = textStyle(9).Font, ink
		axis.Color, axis.Tick.Color = ink, ink
		axis.Padding, axis.Tick.Length, axis.Label.Padding = 0, 3, 5
	}
	up.Label.Text = shortName(p.yTitle)
	if !p.sideways() {
		across.Label.Text = shortName(p.xTitle)
	}

	xs, ys := []float64{}, []float64{}
	for _, line := range p.series {
		for _, at := range line.points {
			if xs, ys = append(xs, at.x), append(ys, at.y); p.bars {
				ys = append(ys, 0, max(at.y, at.high)*1.08) // with room for the number
			}
		}
	}
	if p.unit || len(xs) == 0 {
		xs, ys = append(xs, 0, 1), append(ys, 0, 1)
	}
	wholeX := p.dots && !slices.ContainsFunc(xs, func(x float64) bool { return x != math.Trunc(x) })
	fitAxis(across, slices.Min(xs), slices.Max(xs), wholeX)
	lowest, highest := slices.Min(ys), slices.Max(ys)
	if p.dots && lowest > 0 { // A dot on the axis would read as nothing.
		lowest = max(0, lowest-(highest-lowest)/20)
	}
	fitAxis(up, lowest, highest, false)
	if p.categories != nil {
		across.Min, across.Max = -0.5, float64(len(p.categories))-0.5
		ticks := make(plot.ConstantTicks, len(p.categories))
		for i, name := range p.categories {
			// The spaces part a name from the axis, and give an empty one a tick.
			ticks[i] = plot.Tick{Value: float64(i), Label: " " + shortName(name) + " "}
		}
		across.Tick.Marker = ticks
	}
	drawn.Add(painter{p, legend})
	return drawn
}

// fitAxis sets an axis to the smallest range with round ends that holds low to high.
func fitAxis(axis *plot.Axis, low, high float64, whole bool) {
	if high-low < 1e-9 {
		low, high = low-min(1, math.Abs(low)), high+1
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (high-low)/(step*factor) <= 6 {
			step *= factor
			break
		}
	}
	if whole {
		step = max(step, 1)
	}
	first, last := math.Floor(low/step+1e-9), math.Ceil(high/step-1e-9)
	axis.Min, axis.Max = first*step, last*step
	if overshoot := axis.Max - high; overshoot > step/2 {
		axis.Max, last = high+step/10, last-1
	}
	var ticks plot.ConstantTicks
	for i := first; i <= last; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step, 'f', max(0, int(-math.Floor(math.Log10(step)+1e-9))), 64)})
	}
	axis.Tick.Marker = ticks
}

// A painter draws a panel's data inside the axes.
type painter struct {
	panel
	legend []string
}

// Plot implements [plot.Plotter].
func (p painter) Plot(canvas draw.Canvas, drawn *plot.Plot) {
	toX, toY := drawn.Transforms(&canvas)
	place, across, up := func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} }, drawn.X, drawn.Y
	if p.sideways() {
		place, across, up = func(x, y float64) vg.Point { return vg.Point{X: toX(y), Y: toY(x)} }, drawn.Y, drawn.X
	}
	for _, tick := range up.Tick.Marker.Ticks(up.Min, up.Max) {
		if tick.Value > up.Min {
			canvas.StrokeLines(draw.LineStyle{Color: faint, Width: 0.6}, []vg.Point{place(across.Min, tick.Value), place(across.Max, tick.Value)})
		}
	}
	for i, line := range p.series {
		index := slices.Index(p.legend, line.name)
		if p.bars {
			for _, at := range line.points {
				p.drawBar(canvas, place, at, i, index)
			}
			continue
		}
		points := mapped(line.points, func(at point) vg.Point { return place(at.x, at.y) })
		canvas.StrokeLines(seriesLine(index), points)
		if p.dots || len(points) == 1 {
			for _, at := range points {
				canvas.DrawGlyphNoClip(seriesDot(index), at)
			}
		}
	}
}

func (p painter) drawBar(canvas draw.Canvas, place func(x, y float64) vg.Point, at point, position, index int) {
	// The bars that a category does have are centred on it.
	before, count := barsAt(at.x, p.series[:position]), barsAt(at.x, p.series)
	width := min(0.6, 0.82/float64(p.mostBars()))
	x, half := at.x+(float64(before)-float64(count-1)/2)*width, 0.46*width
	canvas.FillPolygon(seriesColor(index), []vg.Point{place(x-half, 0), place(x+half, 0), place(x+half, at.y), place(x-half, at.y)})
	if at.high > at.low {
		canvas.StrokeLines(draw.LineStyle{Color: ink, Width: 0.7},
			[]vg.Point{place(x, at.low), place(x, at.high)},
			[]vg.Point{place(x-half/3, at.low), place(x+half/3, at.low)},
			[]vg.Point{place(x-half/3, at.high), place(x+half/3, at.high)})
	}
	label, end, digits := textStyle(7), place(x, max(at.y, at.high)), 1
	if p.sideways() {
		label.Font.Size, label.YAlign, end = 8, draw.YCenter, end.Add(vg.Point{X: 3, Y: 1})
	} else {
		label.XAlign, end = draw.XCenter, end.Add(vg.Point{Y: 2})
	}
	if !strings.Contains(p.yTitle, "%") && math.Abs(at.y) < 10 {
		digits = 2
	}
	canvas.FillText(label, end, strconv.FormatFloat(at.y, 'f', digits, 64))
}
