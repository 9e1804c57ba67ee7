package progress

// Describe changes the text before the bar.
func (b *Bar) Describe(description string) {
	if b != nil {
		b.bar.Describe(description)
	}
}

// Clear makes room for a line of text. The bar comes back at the next step.
func (b *Bar) Clear() {
	if b != nil {
		_ = b.bar.Clear()
	}
}
