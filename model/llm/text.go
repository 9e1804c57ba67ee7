package llm

import (
	"strings"
	"unicode"
)

// AfterReasoning drops the thoughts before an answer, and everything if the
// reply ends among them. Some chat templates hold the opening tag themselves.
func AfterReasoning(text string) string {
	for _, tag := range []string{"think", "thinking", "reasoning"} {
		if end := strings.LastIndex(text, "</"+tag+">"); end >= 0 {
			text = text[end+len("</"+tag+">"):]
		} else if strings.HasPrefix(strings.TrimSpace(text), "<"+tag+">") {
			return ""
		}
	}
	return text
}

// EstimateTokens guesses the length of a prompt without the model's tokenizer.
func EstimateTokens(text string) int { return countPieces(text) * 6 / 5 }

// countPieces splits text much as byte-pair tokenizers do before they merge: into
// words, numbers, runs of marks and runs of space. Few tokenizers give fewer tokens.
func countPieces(text string) int {
	const (
		letter = iota + 1
		digit
		space
		mark
	)
	pieces, previous, length := 0, 0, 0
	for _, character := range text {
		class := mark
		switch {
		case unicode.IsLetter(character) || unicode.IsMark(character):
			class = letter
		case unicode.IsDigit(character):
			class = digit
		case unicode.IsSpace(character):
			class = space
		}
		if class == previous {
			length++
			continue
		}
		// A lone space joins what follows it, and a lone mark joins a word.
		if joins := length == 1 && (previous == space || previous == mark && class == letter); !joins {
			pieces++
		}
		previous, length = class, 1
	}
	return pieces
}
