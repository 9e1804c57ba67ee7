package tokenizer

import "unicode/utf8"

// A byte-level vocabulary spells each byte as a printable character: itself if
// it is one in Latin-1, and otherwise the next unused one from U+0100.

func byteCharacter(value byte) rune {
	switch {
	case value <= ' ':
		return 0x100 + rune(value)
	case 0x7F <= value && value <= 0xA0:
		return 0x121 + rune(value-0x7F)
	case value == 0xAD:
		return 0x143
	}
	return rune(value)
}

func characterByte(character rune) (byte, bool) {
	value := byte(character)
	switch {
	case character == 0x143:
		value = 0xAD
	case character >= 0x121:
		value = byte(character - 0x121 + 0x7F)
	}
	return value, byteCharacter(value) == character
}

// spellBytes returns the spelling of word and, for each byte of that, its position in word.
func spellBytes(word string) (string, []int32) {
	spelling, positions := make([]byte, 0, 2*len(word)), make([]int32, 0, 2*len(word))
	for i := range len(word) {
		spelling = utf8.AppendRune(spelling, byteCharacter(word[i]))
		for len(positions) < len(spelling) {
			positions = append(positions, int32(i))
		}
	}
	return string(spelling), positions
}

// appendSpelled undoes spellBytes. An added token need not be a spelling, and then stands for itself.
func appendSpelled(to []byte, token string) []byte {
	start := len(to)
	for _, character := range token {
		value, ok := characterByte(character)
		if !ok {
			return append(to[:start], token...)
		}
		to = append(to, value)
	}
	return to
}
