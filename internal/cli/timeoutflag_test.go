package cli

import (
	"testing"
	"time"
)

func TestParseTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30": 30 * time.Second, "0.5": 500 * time.Millisecond, "2m": 2 * time.Minute, "0": 0, "-1s": 0, "NaN": 0, "soon": 0,
	} {
		if got, err := parseTimeout(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gives %v and %v, want %v", text, got, err, want)
		}
	}
}
