package reports

import (
	"io"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

const gutter = "  "

// WriteText writes the table for a terminal.
func (t *Table) WriteText(writer io.Writer) error {
	lines := [][]string{mapped(t.Stubs, oneLine)}
	for _, column := range t.Columns {
		lines[0] = append(lines[0], oneLine(column.Name))
	}
	// What follows the numbers is padded apart, so that their digits line up.
	tail := func(cell Cell) string { return bracketed(cell.Marks) + cell.qualifiers() }
	tailWidths := make([]int, len(t.Columns))
	for _, row := range t.Rows {
		for i, cell := range row.Cells {
			tailWidths[i] = max(tailWidths[i], uniseg.StringWidth(tail(cell)))
		}
	}
	for _, row := range t.Rows {
		line := mapped(row.Names, oneLine)
		for i, cell := range row.Cells {
			line = append(line, cell.Text+padRight(tail(cell), tailWidths[i]))
		}
		lines = append(lines, line)
	}
	widths := columnWidths(lines)
	stubs := len(t.Stubs)

	var out strings.Builder
	writeLine := func(text string) { out.WriteString(strings.TrimRight(text, " ") + "\n") }
	if t.Caption != "" {
		writeLine(oneLine(t.Caption) + "\n")
	}
	if spans := t.spans(); spans != nil {
		parts := []string{strings.Repeat(" ", joinedWidth(widths[:stubs]))}
		for _, span := range spans {
			covered, heading := widths[stubs+span.first:][:span.count], oneLine(span.heading)
			covered[0] += max(0, uniseg.StringWidth(heading)-joinedWidth(covered))
			parts = append(parts, spanning(heading, joinedWidth(covered)))
		}
		writeLine(strings.Join(parts, gutter))
	}
	writeLine(strings.Join(aligned(lines[0], widths, stubs), gutter))
	writeLine(strings.Join(mapped(widths, func(width int) string { return strings.Repeat("─", width) }), gutter))
	for i, row := range t.Rows {
		if t.startsBlock(i) {
			writeLine(oneLine(row.Group) + ":")
		}
		writeLine(strings.Join(aligned(lines[i+1], widths, stubs), gutter))
	}
	for i, note := range t.footnotes() {
		if i == 0 {
			writeLine("")
		}
		writeLine(strings.TrimSpace(bracketed([]string{note.Mark}) + " " + oneLine(note.Text)))
	}
	_, err := io.WriteString(writer, out.String())
	return err
}

// WriteMarkdown writes the table in GitHub's Markdown, the best number in bold
// and the second best underlined.
func (t *Table) WriteMarkdown(writer io.Writer) error {
	lines := [][]string{mapped(t.Stubs, escapeMarkdown)}
	for _, column := range t.Columns {
		lines[0] = append(lines[0], escapeMarkdown(column.heading()))
	}
	for i, row := range t.Rows {
		if t.startsBlock(i) && row.Group != "" {
			line := make([]string, len(lines[0]))
			line[0] = "*" + escapeMarkdown(row.Group) + "*"
			lines = append(lines, line)
		}
		lines = append(lines, append(mapped(row.Names, escapeMarkdown), mapped(row.Cells, markdownCell)...))
	}
	widths := mapped(columnWidths(lines), func(width int) int { return max(width, 3) })
	rule := make([]string, len(widths))
	for i, width := range widths {
		if rule[i] = strings.Repeat("-", width); i >= len(t.Stubs) {
			rule[i] = rule[i][1:] + ":"
		}
	}

	var out strings.Builder
	if t.Caption != "" {
		out.WriteString("**" + escapeMarkdown(t.Caption) + "**\n\n")
	}
	for _, line := range append([][]string{lines[0], rule}, lines[1:]...) {
		out.WriteString("| " + strings.Join(aligned(line, widths, len(t.Stubs)), " | ") + " |\n")
	}
	for _, note := range t.footnotes() {
		out.WriteString("\n" + strings.TrimSpace(superscript([]string{note.Mark})+" "+escapeMarkdown(note.Text)) + "\n")
	}
	_, err := io.WriteString(writer, out.String())
	return err
}

func markdownCell(cell Cell) string {
	text := cell.Text
	switch cell.Rank {
	case Best:
		text = "**" + text + "**"
	case Second:
		text = "<u>" + text + "</u>"
	}
	return text + superscript(cell.Marks) + cell.qualifiers()
}

func superscript(marks []string) string {
	if text := strings.Join(marks, ","); text != "" {
		return "<sup>" + escapeMarkdown(text) + "</sup>"
	}
	return ""
}

func bracketed(marks []string) string {
	if text := strings.Join(marks, ","); text != "" {
		return "[" + text + "]"
	}
	return ""
}

func escapeMarkdown(text string) string {
	runes := []rune(strings.TrimSpace(oneLine(text)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '_' && inWord(i-1) && inWord(i+1): // inside a word it starts no emphasis
			out.WriteRune(r)
		case strings.ContainsRune("\\`*_[]|&~$", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func columnWidths(lines [][]string) []int {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], uniseg.StringWidth(text))
		}
	}
	return widths
}

func joinedWidth(widths []int) int {
	total := len(gutter) * max(0, len(widths)-1)
	for _, width := range widths {
		total += width
	}
	return total
}

// aligned sets the first stubs texts flush left and the rest flush right.
func aligned(line []string, widths []int, stubs int) []string {
	padded := make([]string, len(line))
	for i, text := range line {
		if i < stubs {
			padded[i] = padRight(text, widths[i])
		} else {
			padded[i] = padLeft(text, widths[i])
		}
	}
	return padded
}

// spanning centres a heading on a rule that shows which columns it covers.
func spanning(heading string, width int) string {
	rest := width - uniseg.StringWidth(heading) - 2
	if heading == "" || rest < 2 {
		return padLeft(heading, width)
	}
	return strings.Repeat("─", rest/2) + " " + heading + " " + strings.Repeat("─", rest-rest/2)
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-uniseg.StringWidth(text)))
}

func padLeft(text string, width int) string {
	return strings.Repeat(" ", max(0, width-uniseg.StringWidth(text))) + text
}
