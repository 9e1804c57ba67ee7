package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A format is the syntax of a file.
type format int

const (
	formatLines format = iota
	formatJSON
	formatCSV
	formatParquet
)

// A textFile is an open file without its byte-order mark.
type textFile struct {
	*bufio.Reader
	file *os.File
	// fields is set for a question file.
	fields fieldMap
}

// headBytes is how far into a file its format and header row are looked for.
const headBytes = 64 << 10

func openText(path string) (*textFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text := &textFile{Reader: bufio.NewReaderSize(decoded, headBytes), file: file}
	if head := text.head(); bytes.ContainsRune(head, '\r') && !bytes.ContainsRune(head, '\n') {
		text.Reader = bufio.NewReaderSize(macLines{text.Reader}, headBytes)
	}
	return text, nil
}

// macLines reads a file whose lines end in CR alone, as Excel's "CSV (Macintosh)" does.
type macLines struct{ io.Reader }

func (m macLines) Read(buffer []byte) (int, error) {
	count, err := m.Reader.Read(buffer)
	copy(buffer, bytes.ReplaceAll(buffer[:count], []byte("\r"), []byte("\n")))
	return count, err
}

func (t *textFile) Close() error { return t.file.Close() }

// head returns the start of the text. A read error comes again with the next read.
func (t *textFile) head() []byte {
	head, _ := t.Peek(headBytes)
	return head
}

// format goes by the content first, as extensions are often wrong: MIMICSQL's
// ".json" files are JSON Lines. A CSV file is known by a header with the wanted fields.
func (t *textFile) format(wanted headerTest) format {
	head := t.head()
	start := bytes.TrimLeft(head, "[ \t\r\n")
	extension := strings.ToLower(filepath.Ext(t.file.Name()))
	switch {
	case bytes.HasPrefix(head, []byte("PAR1")):
		return formatParquet
	case bytes.HasPrefix(start, []byte("{")) && bytes.HasPrefix(bytes.TrimSpace(start[1:]), []byte(`"`)):
		return formatJSON
	case bytes.HasPrefix(head, []byte("[")) && bytes.HasPrefix(start, []byte(`"`)), extension == ".json" || extension == ".jsonl" || extension == ".ndjson":
		return formatJSON
	case extension == ".csv" || extension != ".sql" && t.findHeader(wanted) != nil:
		return formatCSV
	default:
		return formatLines
	}
}

// lines yields each line without its ending.
func (t *textFile) lines() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		scanner := bufio.NewScanner(t)
		scanner.Buffer(make([]byte, headBytes), MaxRecordBytes)
		number := 1
		for ; scanner.Scan(); number++ {
			if !yield(scanner.Text(), nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield("", atLine(number, err))
		}
	}
}

func atLine(number int, err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		err = errRecordTooLong
	}
	return fmt.Errorf("line %d: %w", number, err)
}

// inFile names the file in an error, once.
func inFile(path string, err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok && pathError.Path == path {
		return fmt.Errorf("cannot read %s: %w", path, pathError.Err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
