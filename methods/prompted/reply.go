package prompted

import (
	"strings"

	"textsql/ingest"
	"textsql/model/llm"
	"textsql/orm"
)

// writtenIn returns the code or SQL of a reply, or "". Of a reply that was cut
// off only closed blocks count, since the start of a query is often a valid, wrong query.
func writtenIn(reply llm.Reply, style Style) string {
	switch {
	case style != DialectStyle && reply.Cut:
		return ingest.ExtractFinishedSQL(reply.Text)
	case style != DialectStyle:
		return ingest.ExtractSQL(reply.Text)
	}
	parts := strings.Split(reply.Text, fence)
	if reply.Cut {
		closed := (len(parts) - 1) / 2
		if closed == 0 {
			return ""
		}
		parts = append(parts[:2*closed], "")
	}
	// Blocks are at the odd places. The last with a query wins, and else text outside any.
	for _, parity := range []int{1, 0} {
		for i := len(parts) - 1; i >= 0; i-- {
			if i%2 == parity && strings.Contains(parts[i], "select(") {
				return codeIn(parts[i], parity == 1)
			}
		}
	}
	if len(parts) > 1 {
		return codeIn(parts[len(parts)/2*2-1], true) // The compiler will say what is wrong with it.
	}
	return ""
}

// codeIn drops a block's language or, outside a block, the sentences before the code.
func codeIn(text string, fenced bool) string {
	for {
		line, rest, more := strings.Cut(text, "\n")
		if !more || strings.ContainsAny(line, "=(") || fenced && len(strings.Fields(line)) > 1 {
			return orm.Dedent(text)
		}
		text = rest
		if fenced {
			return orm.Dedent(text)
		}
	}
}
