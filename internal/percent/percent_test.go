package percent

import "testing"

func TestOnlyAllIsAHundredAndOnlyNoneIsZero(t *testing.T) {
	for _, test := range [][2]string{
		{Of(6899.0 / 6901), "99.9%"},
		{Of(1.0 / 6901), "0.1%"},
		{Of(1), "100.0%"},
		{Of(0), "0.0%"},
		{Of(2.0 / 3), "66.7%"},
		{Format(99.6, 0), "99"},
		{Format(99.971, 2), "99.97"},
		{Format(100-1e-13, 1), "100.0"},
		{Format(104.26, 1), "104.3"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
}
