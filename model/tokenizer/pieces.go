package tokenizer

import (
	"strconv"
	"strings"
)

// Pieces returns the bytes that each token adds to a text, which need not be whole characters. A special token adds none.
func (t *Tokenizer) Pieces() []string {
	pieces := make([]string, t.Size())
	for index := range pieces {
		id := int32(index)
		value, isByte := fallbackByte(t.Token(id))
		switch {
		case t.special[id]:
		case t.byteLevel:
			pieces[id] = string(appendSpelled(nil, t.Token(id)))
		case isByte:
			pieces[id] = string([]byte{value})
		default: // At the start of a text, a token loses its space.
			pieces[id] = strings.TrimPrefix(t.Decode([]int32{id, id}, true), t.Decode([]int32{id}, true))
		}
	}
	return pieces
}

// fallbackByte reads a token such as <0x0A>.
func fallbackByte(token string) (byte, bool) {
	if len(token) != len("<0x00>") || !strings.HasPrefix(token, "<0x") || !strings.HasSuffix(token, ">") {
		return 0, false
	}
	value, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(value), err == nil
}
