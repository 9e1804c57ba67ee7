package ingest

import (
	"os"
	"strings"
	"testing"
)

func replyCases(t testing.TB) []string {
	content, err := os.ReadFile("testdata/replies.txt")
	check(t, err)
	return strings.Split(string(content), "\n=== ")[1:]
}

func TestExtractSQL(t *testing.T) {
	for _, text := range replyCases(t) {
		name, body, _ := strings.Cut(text, "\n")
		reply, want, changes := strings.Cut(body, "\n---")
		if !changes {
			want = reply
		}
		want = strings.TrimSpace(want)
		expect(t, name, ExtractSQL(reply), want)
		// What predict has extracted is extracted again when eval reads it.
		expect(t, name+", again", ExtractSQL(want), want)
	}
}

func FuzzExtractSQL(f *testing.F) {
	for _, text := range replyCases(f) {
		_, body, _ := strings.Cut(text, "\n")
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if sql := ExtractSQL(reply); !strings.Contains(reply, sql) && !strings.Contains(reply, "{") {
			t.Errorf("%q is no part of the reply %q", sql, reply)
		}
	})
}
