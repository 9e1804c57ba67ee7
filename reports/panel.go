package reports

import (
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"textsql/internal/percent"
)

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
	if !p.scatter {
		canvas.StrokeLine2(seriesLine(index), at.X, at.Y, at.X+swatchWidth, at.Y)
	}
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
	return p.bars && (p.narrow || crowded || p.mostBars() == 1 || p.mostBars()*len(p.categories) > 20)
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
	headroom := 1.08
	if p.narrow {
		headroom = 1.18
	}
	for _, line := range p.series {
		for _, at := range line.points {
			if xs, ys = append(xs, at.x), append(ys, at.y); p.bars {
				ys = append(ys, 0, max(at.y, at.high)*headroom) // with room for the number
			}
		}
	}
	if p.unit || len(xs) == 0 {
		xs, ys = append(xs, 0, 1), append(ys, 0, 1)
	}
	if p.scatter {
		xs = append(xs, 0)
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
	if math.Abs(at.y) < 10 {
		digits = 2
	}
	text := strconv.FormatFloat(at.y, 'f', digits, 64)
	if strings.Contains(p.yTitle, "%") {
		text = percent.Format(at.y, 1)
	}
	canvas.FillText(label, end, text)
}
