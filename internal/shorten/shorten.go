// Package shorten cuts a long cell down for a prompt or a terminal.
package shorten

// To returns text, or if it is longer, its first characters and "...".
func To(text string, characters int) string {
	for offset := range text {
		if characters--; characters < 0 {
			return text[:offset] + "..."
		}
	}
	return text
}
