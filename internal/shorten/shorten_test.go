package shorten

import "testing"

func TestCountsCharacters(t *testing.T) {
	for text, want := range map[string]string{"": "", "été": "été", "étés": "été..."} {
		if got := To(text, 3); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
