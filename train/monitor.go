package train

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"textsql/internal/progress"
	"textsql/model/torch"
)

// lineEvery is the time between lines of progress where there is no terminal, as in a batch job's log.
const lineEvery = 30 * time.Second

// A monitor shows the loss and the time left.
type monitor struct {
	writer           io.Writer
	bar              *progress.Bar
	firstStep        int
	started, printed time.Time
}

func newMonitor(writer io.Writer, from Result, placement torch.Placement) *monitor {
	if writer == nil {
		writer = io.Discard
	}
	fmt.Fprintf(writer, "computing on %s\n", placement)
	if from.Steps > 0 {
		fmt.Fprintf(writer, "resuming at step %d of %d\n", from.Steps, from.TotalSteps)
	}
	return &monitor{writer: writer, bar: progress.New(writer, "training", from.TotalSteps-from.Steps), firstStep: from.Steps, started: time.Now()}
}

func (m *monitor) stepped(result Result) {
	if m.bar != nil {
		m.bar.Describe(fmt.Sprintf("loss %.4f", result.Loss))
		m.bar.Add(1)
	} else if time.Since(m.printed) >= lineEvery {
		left := time.Since(m.started) / time.Duration(result.Steps-m.firstStep) * time.Duration(result.TotalSteps-result.Steps)
		fmt.Fprintf(m.writer, "step %d of %d: loss %.4f, %s left\n", result.Steps, result.TotalSteps, result.Loss, left.Round(time.Second))
		m.printed = time.Now()
	}
}

func (m *monitor) validated(step int, metrics Metrics) {
	m.say("validation at step %d: %s", step, metrics)
}

// say writes a line. Only the leader has a monitor, and the others say nothing.
func (m *monitor) say(format string, arguments ...any) {
	if m != nil {
		m.bar.Clear()
		fmt.Fprintf(m.writer, format+"\n", arguments...)
	}
}

func (m *monitor) close() { m.bar.Close() }

// String lists the metrics by name.
func (m Metrics) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		parts = append(parts, fmt.Sprintf("%s %.4f", name, m[name]))
	}
	return strings.Join(parts, ", ")
}
