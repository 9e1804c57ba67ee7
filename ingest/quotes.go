package ingest

import (
	"bufio"
	"bytes"
)

// A quoteMender rewrites the CSV cell `"Which". Say.` as `"Which. Say."`. Pandas and spreadsheets end
// such a cell at the next separator, and encoding/csv would run on to the next quote.
type quoteMender struct {
	text      *bufio.Reader
	separator byte
	state     quoteState
	// spansLines is set once a quoted cell has a line break: a stray quote there may as well be a missing one, rows above.
	spansLines bool
	mended     bytes.Buffer
}

type quoteState int

const (
	atCellStart quoteState = iota
	inPlainCell
	inQuotes
	afterQuote
	inTail
)

func (m *quoteMender) Read(buffer []byte) (int, error) {
	for m.mended.Len() < len(buffer) {
		next, err := m.text.ReadByte()
		if err != nil {
			if m.state == afterQuote || m.state == inTail {
				m.mended.WriteByte('"')
			}
			if m.state = atCellStart; m.mended.Len() == 0 {
				return 0, err
			}
			break
		}
		m.take(next)
	}
	return m.mended.Read(buffer)
}

func (m *quoteMender) take(next byte) {
	ends := next == m.separator || next == '\n' || next == '\r'
	switch {
	case m.state == inQuotes && next == '"':
		m.state = afterQuote
		return
	case m.state == inQuotes:
		m.spansLines = m.spansLines || next == '\n'
	case ends:
		if m.state == afterQuote || m.state == inTail {
			m.mended.WriteByte('"')
		}
		m.state, m.spansLines = atCellStart, false
	case m.state == afterQuote && next == ' ' && m.spansLines:
		return
	case m.state == afterQuote && (next == '"' || m.spansLines):
		m.mended.WriteByte('"')
		m.state = inQuotes
	case m.state == afterQuote:
		m.state = inTail
	case m.state == inTail && next == '"':
		m.mended.WriteByte('"')
	case m.state == atCellStart && next == '"':
		m.state = inQuotes
	case m.state == atCellStart && (next != ' ' || m.separator == '\t'):
		m.state = inPlainCell
	}
	m.mended.WriteByte(next)
}
