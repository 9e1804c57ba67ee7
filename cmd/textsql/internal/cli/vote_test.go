package cli

import (
	"strings"
	"sync/atomic"
	"testing"

	"textsql/dataset"
	"textsql/engine/enginetest"
	"textsql/model/llm/llmtest"
)

func TestSamplesVoteOnOneClock(t *testing.T) {
	own := enginetest.Own(t, dataset.Postgres, "CREATE TABLE orders (placed timestamptz); INSERT INTO orders VALUES ('2025-01-01')")
	replies := []string{"SELECT placed FROM orders", "SELECT now() - placed FROM orders", "SELECT current_timestamp - placed FROM orders"}
	var asked atomic.Int64
	model := llmtest.Start(t, func(llmtest.Request) llmtest.Response { return llmtest.Fenced("sql", replies[asked.Add(1)-1]) })
	out := mustRun(t, "ask", own.Reader, "How long ago?", "--method", "direct", "--samples", "3", "--llm", "mock", "--base-url", model.URL, "--cache", t.TempDir())
	if !strings.Contains(out, replies[1]) {
		t.Error(out)
	}
}
