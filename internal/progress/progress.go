// Package progress shows a progress bar on a terminal, and nothing in a log or a pipe.
package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Unknown is the total of a job whose size is not known ahead.
const Unknown = -1

// A Bar counts finished steps. It is safe for concurrent use. A nil Bar shows
// nothing, and failing to draw never fails a job.
type Bar struct{ bar *progressbar.ProgressBar }

// New starts a bar of total steps on stderr, or returns nil if that is no terminal.
func New(stderr io.Writer, description string, total int) *Bar {
	file, ok := stderr.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || total == 0 {
		return nil
	}
	return &Bar{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(stderr),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(),
		progressbar.OptionShowIts(),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

// Add counts steps as finished.
func (b *Bar) Add(steps int) {
	if b != nil {
		_ = b.bar.Add(steps)
	}
}

// Close takes the bar off the screen.
func (b *Bar) Close() {
	if b != nil {
		_ = b.bar.Finish()
	}
}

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
