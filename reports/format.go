package reports

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// A Format is a kind of output.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "md"
	LaTeX    Format = "latex"
	CSV      Format = "csv"
	JSON     Format = "json"
	HTML     Format = "html"
	SVG      Format = "svg"
	PDF      Format = "pdf"
	PNG      Format = "png"
)

var (
	tableFormats  = []Format{Text, Markdown, LaTeX, CSV}
	figureFormats = []Format{SVG, PDF, PNG}
)

// ParseFormat reads a format's name or its file extension, in any case.
func ParseFormat(name string) (Format, error) {
	lower := strings.ToLower(name)
	if synonym, found := map[string]Format{"markdown": Markdown, "terminal": Text, "htm": HTML}[lower]; found {
		return synonym, nil
	}
	formats := slices.Concat(tableFormats, []Format{JSON, HTML}, figureFormats)
	for _, format := range formats {
		if lower == string(format) || "."+lower == format.Extension() {
			return format, nil
		}
	}
	return "", fmt.Errorf("unknown format %q: use %s", name, strings.Join(names(formats), ", "))
}

// Set reads a format as ParseFormat does.
func (f *Format) Set(name string) (err error) {
	*f, err = ParseFormat(name)
	return err
}

// FormatOf returns the format that a file's extension stands for, if any.
func FormatOf(path string) (Format, bool) {
	format, err := ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	return format, err == nil
}

// Extension returns the usual ending of a file, with its dot.
func (f Format) Extension() string {
	switch f {
	case Text:
		return ".txt"
	case LaTeX:
		return ".tex"
	}
	return "." + string(f)
}

// IsFigure reports whether the format holds a picture.
func (f Format) IsFigure() bool { return slices.Contains(figureFormats, f) }

// holdsOneTable reports whether a second table would spoil a file for the program that reads it.
func (f Format) holdsOneTable() bool { return f == LaTeX || f == CSV || f == JSON }

// WriteTables writes tables one after another, as text, Markdown, LaTeX, CSV or JSON.
func WriteTables(writer io.Writer, format Format, tables ...*Table) error {
	write := map[Format]func(*Table, io.Writer) error{
		Text: (*Table).WriteText, Markdown: (*Table).WriteMarkdown, LaTeX: (*Table).WriteLaTeX, CSV: (*Table).WriteCSV, JSON: (*Table).WriteJSON,
	}[format]
	if write == nil {
		return fmt.Errorf("a table cannot be written as %s", format)
	}
	for i, table := range tables {
		if i > 0 {
			if _, err := io.WriteString(writer, "\n"); err != nil {
				return err
			}
		}
		if err := write(table, writer); err != nil {
			return err
		}
	}
	return nil
}
