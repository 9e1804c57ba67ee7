package reports

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// awkward has names that mean something in one format or another.
func awkward(t *testing.T) *Table {
	run := newRun("dev_1 & 50%", "=1+1:1110", "a_b & c|d:1100", "[x] *y* <b>:1000", "\\input{no} $#~^\"--:0000", "Müller β≥5 模型 🙂:1111", "red\x1b[31m\nline:1010")
	spec := TableSpec{Caption: "100% of #1_a", Metrics: List{"ex", "lfa"}, Columns: List{"dataset"}, Baseline: "=1+1", Intervals: true}
	return must(spec.Build(Entries(run)))(t)
}

func TestTextStaysTextInMarkdownAndTheTerminal(t *testing.T) {
	table := awkward(t)
	wantAll(t, written(t, Markdown, table), `| a_b \& c\|d `, `| \[x\] \*y\* &lt;b> `, `| \\input{no} \$#\~^"-- `, `| red \[31m line `)
	if text := written(t, Text, table); strings.Contains(text, "\x1b") || !strings.Contains(text, "red [31m line") {
		t.Errorf("a control character reached the terminal: %q", text)
	}
}

func TestCSVHasPlainNumbersAndNoFormulas(t *testing.T) {
	records := must(csv.NewReader(strings.NewReader(written(t, CSV, awkward(t)))).ReadAll())(t)
	for row, want := range map[int][]string{
		0: {"System", "dev_1 & 50%: EX", "dev_1 & 50%: EX low", "dev_1 & 50%: EX high", "dev_1 & 50%: EX difference"},
		1: {"'=1+1", "75.0", "30.1", "95.4", ""},
		2: {"a_b & c|d", "50.0", "15.0", "85.0", "-25.0"},
	} {
		if got := records[row][:5]; !slices.Equal(got, want) {
			t.Errorf("row %d is %q, want %q", row, got, want)
		}
	}
	wantAll(t, records[1][len(records[1])-1], "rule spider")
}

func TestLaTeXCompilesAloneAndInAPaper(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"table.tex": written(t, LaTeX, awkward(t)),
		"paper.tex": `\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}See Table~\ref{tab:100-of-1-a}, afterwards.\end{document}`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	compiled := func(name string) string {
		program(t, folder, "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", name+".tex")
		return program(t, folder, "pdftotext", "-layout", name+".pdf", "-")
	}
	wantAll(t, compiled("table"), "100% of #1", "& c|d", "[x] *y* <b>", `\input{no}`, "(U+6A21)", "75.0", "[30.1, 95.4]", "rule spider")
	wantAll(t, compiled("paper"), "75.0", "afterwards")
	wantAll(t, string(must(os.ReadFile(filepath.Join(folder, "paper.aux")))(t)), `\newlabel{tab:100-of-1-a}`)
}

func TestEveryFigureInEveryFormat(t *testing.T) {
	entries := Entries(withLinkScores(newRun("dev", "</text>&Müller,k=16:1110", "</text>&Müller,k=2:1000")))
	for _, entry := range entries {
		for i := range entry.Records {
			record := &entry.Records[i]
			record.EXCandidates, record.EXVoteAt, record.EXVote = []bool{false, true}, []bool{false, false}, new(false)
			record.Price = 0.002
		}
	}
	logs := []*Log{{Labels: map[string]string{"system": "</text>&Müller"}, Lines: []map[string]float64{
		{"step": 1, "loss": 2}, {"step": 2, "loss": 1}, {"round": 1, "coverage": 0.7},
	}}}
	folder := t.TempDir()
	for _, kind := range FigureKinds {
		spec, name := FigureSpec{Kind: kind}, "</text>&Müller"
		switch kind {
		case Lines:
			spec.X = "k"
		case Lengths:
			name = "Words in the question"
		}
		figure := must(spec.Build(entries, logs))(t)
		drawn := func(format Format) *bytes.Buffer {
			var buffer bytes.Buffer
			if err := figure.Write(&buffer, format); err != nil {
				t.Fatal(err)
			}
			return &buffer
		}
		var texts []byte
		for decoder := xml.NewDecoder(drawn(SVG)); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			}
			if text, ok := must(token, err)(t).(xml.CharData); ok {
				texts = append(texts, text...)
			}
		}
		wantAll(t, string(texts), name)
		if size := must(png.DecodeConfig(drawn(PNG)))(t); size.Width < 1000 {
			t.Errorf("%s is %d pixels wide", kind, size.Width)
		}
		if err := os.WriteFile(filepath.Join(folder, kind+".pdf"), drawn(PDF).Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
		wantAll(t, program(t, folder, "pdftotext", kind+".pdf", "-"), name)
	}
}

func TestFiguresPlotTheRightPoints(t *testing.T) {
	entries := Entries(withLinkScores(newRun("dev", "a,k=16:1110", "a,k=2:1000")))
	long := &Log{}
	for step := range 2 * mostLogPoints {
		long.Lines = append(long.Lines, map[string]float64{"step": float64(step), "loss": float64(step % 2)})
	}
	for _, test := range []struct {
		spec FigureSpec
		want [][2]float64
	}{
		{FigureSpec{Kind: Lines, X: "k"}, [][2]float64{{0, 25}, {1, 75}}}, // 2 comes before 16
		// Of 8 gold links, 4 score 0.9, 3 score 0.8 and one 0.2; the 4 others score 0.3.
		{FigureSpec{Kind: ROC}, [][2]float64{{0, 0}, {0, 0.5}, {0, 0.875}, {1, 0.875}, {1, 1}}},
		{FigureSpec{Kind: PR}, [][2]float64{{0, 1}, {0.5, 1}, {0.875, 1}, {0.875, 7.0 / 11}, {0.875, 8.0 / 12}, {1, 8.0 / 12}}},
		{FigureSpec{Kind: Threshold}, [][2]float64{{0, 8.0 / 12}, {0.2, 8.0 / 12}, {0.2, 7.0 / 11}, {0.3, 7.0 / 11}, {0.3, 1}}},
		{FigureSpec{Kind: Loss}, [][2]float64{{0.5, 0.5}, {2.5, 0.5}}},
	} {
		points := must(test.spec.Build(entries, []*Log{long}))(t).panels[0].series[0].points
		if got := mapped(points[:len(test.want)], func(p point) [2]float64 { return [2]float64{p.x, p.y} }); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.spec.Kind, got, test.want)
		}
	}
}
