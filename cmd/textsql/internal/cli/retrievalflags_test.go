package cli

import (
	"io"
	"strings"
	"testing"

	"textsql/model/llm"
)

func TestAutomaticRetrieverDoesNotHideABrokenEncoder(t *testing.T) {
	for name, value := range map[string]string{"TEXTSQL_LIBTORCH": t.TempDir(), "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "1"} {
		t.Setenv(name, value)
	}
	flags := retrievalFlags{name: automaticRetriever}
	if _, _, err := flags.openRetriever(t.Context(), io.Discard, llm.ServerOptions{}); err == nil || !strings.Contains(err.Error(), "--retriever bm25") {
		t.Errorf("got %v", err)
	}
}
