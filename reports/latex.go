package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The first and last lines make the file a document only where none has begun,
// so one file serves both \input and a quick look. The class command is spelled
// with \csname because arXiv and Overleaf take any file that names it for a main file.
const (
	latexOpening = `% \input this file in a paper that loads booktabs and graphicx, or compile it alone.
\def\textsqlend{}\expandafter\ifx\csname @classoptionslist\endcsname\relax\csname documentclass\endcsname{article}\usepackage{booktabs,graphicx}\begin{document}\def\textsqlend{\end{document}}\fi
`
	latexClosing = "\\textsqlend\n"
)

// WriteLaTeX writes a booktabs table, the best number in bold and the second
// best underlined. It shrinks to the width of the text if it must.
func (t *Table) WriteLaTeX(writer io.Writer) error {
	var out strings.Builder
	line := func(format string, arguments ...any) { fmt.Fprintf(&out, format+"\n", arguments...) }
	row := func(cells []string) { line(`%s \\`, strings.Join(cells, " & ")) }
	stubs := len(t.Stubs)
	alignments, cells := t.latexBody()

	out.WriteString(latexOpening)
	line(`\begin{table}[htbp]`)
	line(`\centering\providecommand{\resizebox}[3]{#3}`)
	if t.Caption != "" {
		line(`\caption{%s}\label{tab:%s}\smallskip`, escapeLaTeX(t.Caption), Slug(t.Name))
	}
	line(`\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%`)
	line(`\begin{tabular}{%s%s}`, strings.Repeat("l", stubs), alignments)
	line(`\toprule`)
	if spans := t.spans(); spans != nil {
		headings, rules := make([]string, stubs), ""
		for _, span := range spans {
			headings = append(headings, fmt.Sprintf(`\multicolumn{%d}{c}{%s}`, span.count, escapeLaTeX(span.heading)))
			if span.heading != "" {
				rules += fmt.Sprintf(`\cmidrule(lr){%d-%d}`, stubs+span.first+1, stubs+span.first+span.count)
			}
		}
		row(headings)
		line("%s", rules)
	}
	row(append(mapped(t.Stubs, escapeLaTeX), mapped(t.Columns, func(column Column) string { return escapeLaTeX(column.Name) })...))
	for i, body := range t.Rows {
		if i == 0 || t.startsBlock(i) {
			line(`\midrule`)
		}
		if t.startsBlock(i) && body.Group != "" {
			line(`\multicolumn{%d}{l}{\textit{%s}} \\`, stubs+len(t.Columns), escapeLaTeX(body.Group))
		}
		row(append(mapped(body.Names, escapeLaTeX), cells[i]...))
	}
	line(`\bottomrule`)
	line(`\end{tabular}}`)
	if notes := t.footnotes(); len(notes) > 0 {
		line(`\par\smallskip{\footnotesize`)
		for _, note := range notes {
			line("%s%s", latexMarks([]string{note.Mark}), escapeLaTeX(note.Text))
		}
		line(`\par}`)
	}
	line(`\end{table}`)
	out.WriteString(latexClosing)
	_, err := io.WriteString(writer, out.String())
	return err
}

// latexBody sets the cells with their digits in line: flush right, or where
// something follows a number, flush left after blank digits.
func (t *Table) latexBody() (alignments string, cells [][]string) {
	cells = mapped(t.Rows, func(row Row) []string { return mapped(row.Cells, latexCell) })
	for column := range t.Columns {
		qualified, longest := false, 0
		for _, row := range t.Rows {
			if cell := row.Cells[column]; cell.isNumber() {
				qualified, longest = qualified || cell.qualifiers() != "", max(longest, len(cell.Text))
			}
		}
		if !qualified {
			alignments += "r"
			continue
		}
		alignments += "l"
		for i, row := range t.Rows {
			if cell := row.Cells[column]; cell.isNumber() && len(cell.Text) < longest {
				cells[i][column] = `\phantom{` + strings.Repeat("0", longest-len(cell.Text)) + `}` + cells[i][column]
			}
		}
	}
	return alignments, cells
}

func latexCell(cell Cell) string {
	text := cell.Text
	switch {
	case text == absent:
		text = "--"
	case cell.Rank == Best:
		text = `\textbf{` + text + `}`
	case cell.Rank == Second:
		text = `\underline{` + text + `}`
	}
	marks, qualifiers := latexMarks(cell.Marks), cell.qualifiers()
	if qualifiers != "" {
		signs := strings.NewReplacer("± ", `$\pm$`, "-", "$-$", "+", "$+$")
		return text + marks + `{\scriptsize` + signs.Replace(qualifiers) + `}`
	}
	if marks != "" {
		// A mark of no width leaves the digits of a column in line.
		return text + `\rlap{` + marks + `}`
	}
	return text
}

func latexMarks(marks []string) string {
	if text := strings.Join(marks, ","); text != "" {
		return `\textsuperscript{` + escapeLaTeX(text) + `}`
	}
	return ""
}

// escapeLaTeX writes text so that pdflatex sets it with no package and in any font encoding.
func escapeLaTeX(text string) string {
	runes := []rune(norm.NFC.String(oneLine(text)))
	var out strings.Builder
	for i, r := range runes {
		switch symbol := latexSymbol(r); {
		case symbol != "":
			out.WriteString(symbol)
		case r == '-' && i > 0 && runes[i-1] == '-': // no dash ligature
			out.WriteString("{-}")
		case r <= unicode.MaxASCII:
			out.WriteRune(r)
		default:
			out.WriteString(latexLetter(r))
		}
	}
	return out.String()
}

func latexSymbol(r rune) string {
	switch r {
	case '&', '%', '$', '#', '_', '{', '}':
		return `\` + string(r)
	case '[', '*': // the line break that ends the row above would take these as its own
		return "{" + string(r) + "}"
	}
	return latexSymbols()[r]
}

var latexSymbols = sync.OnceValue(func() map[rune]string {
	symbols := map[rune]string{
		'\\': `\textbackslash{}`, '~': `\textasciitilde{}`, '^': `\textasciicircum{}`, '`': "\\`{}",
		'<': `\textless{}`, '>': `\textgreater{}`, '|': `\textbar{}`, '"': `\texttt{\char34}`,
		'†': `$\dagger$`, '±': `$\pm$`, '×': `$\times$`, '·': `$\cdot$`, '−': `$-$`, '→': `$\rightarrow$`,
		'≤': `$\leq$`, '≥': `$\geq$`, '–': `\textendash{}`, '—': `\textemdash{}`, '…': `\dots{}`, '\u00a0': "~",
		'‘': "{`}", '’': "{'}", '“': "{``}", '”': "{''}", 'ß': `\ss{}`, 'ø': `\o{}`, 'Ø': `\O{}`,
		'æ': `\ae{}`, 'Æ': `\AE{}`, 'œ': `\oe{}`, 'ł': `\l{}`, 'Ł': `\L{}`, 'ı': `\i{}`, 'Δ': `$\Delta$`,
	}
	names := strings.Fields("alpha beta gamma delta epsilon eta theta kappa lambda mu pi rho sigma tau phi omega")
	for i, letter := range []rune("αβγδεηθκλμπρστφω") {
		symbols[letter] = `$\` + names[i] + `$`
	}
	return symbols
})

// latexLetter sets an accented Latin letter. Any other character would stop
// pdflatex, so there it appears as its code point; XeLaTeX and LuaLaTeX set it.
func latexLetter(r rune) string {
	const (
		accents  = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
		commands = "`'^~=u.\"rHvc"
	)
	if parts := []rune(norm.NFD.String(string(r))); len(parts) == 2 && parts[0] <= unicode.MaxASCII {
		if i := slices.Index([]rune(accents), parts[1]); i >= 0 {
			return fmt.Sprintf(`\%c{%c}`, commands[i], parts[0])
		}
	}
	return fmt.Sprintf(`{\ifdefined\Umathchar %c\else(U+%04X)\fi}`, r, r)
}

// Slug reduces a name to lower-case ASCII letters, digits, dots and hyphens,
// which are safe in a file name and a LaTeX label.
func Slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.'
	})
	return strings.Trim(strings.Join(words, "-"), ".")
}
