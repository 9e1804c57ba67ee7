package options

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"
)

type loud string

func (l *loud) Set(text string) error {
	*l = loud(strings.ToUpper(text))
	return nil
}

type limits struct {
	Timeout time.Duration `option:"timeout,positive" help:"the <time> of a query"`
}

type job struct {
	Model       string   `option:"llm,input" alias:"model"`
	K           int      `option:"k" short:"k" help:"how many"`
	Seed        int64    `option:"seed,signed"`
	Temperature *float64 `option:"temperature"`
	Only        []string `option:"only"`
	Hard        bool     `option:"hard"`
	Style       loud     `option:"style"`
	Workers     int      `option:"workers,operational"`
	Limits      limits
	Ignored     limits `option:"-"`
}

func parse(t *testing.T, into *job, arguments ...string) {
	t.Helper()
	if err := Flags(into).Parse(arguments); err != nil {
		t.Fatal(err)
	}
}

func TestFlagsFillTheFieldsAndValuesLeaveOutTheOperational(t *testing.T) {
	given := job{K: 8}
	parse(t, &given, "--model=m", "--temperature=0", "--only=a", "--only=b", "--hard", "--style=x", "--workers=3", "--timeout=1.5")
	want := map[string]string{"llm": "m", "k": "8", "seed": "0", "temperature": "0", "only": "a,b", "hard": "true", "style": "X", "timeout": "1.5s"}
	if got := Values(&given); !maps.Equal(got, want) || given.Workers != 3 {
		t.Errorf("the values are %v, with %d workers", got, given.Workers)
	}
}

func TestHelpNamesValuesAndShowsOnlyRealDefaults(t *testing.T) {
	flags := Flags(&job{K: 8})
	help := flags.FlagUsages()
	if !strings.Contains(help, "--timeout time") || !strings.Contains(help, "how many (default 8)") || strings.Count(help, "(default") != 1 {
		t.Errorf("the help is:\n%s", help)
	}
	if !Has(flags.Lookup("model"), Input) || !Has(flags.Lookup("workers"), Operational) || Has(flags.Lookup("k"), Operational) {
		t.Error("a flag has the wrong marks")
	}
}

func TestOverlayChangesOnlyWhatWasGiven(t *testing.T) {
	flags := Flags(&job{K: 8, Seed: 1})
	if err := flags.Parse([]string{"-k", "8", "--only=a,b"}); err != nil {
		t.Fatal(err)
	}
	preset := job{K: 2, Seed: 5, Only: []string{"c"}}
	if err := Overlay(flags, &preset); err != nil || preset.K != 8 || preset.Seed != 5 || len(preset.Only) != 1 || preset.Only[0] != "a,b" {
		t.Errorf("the preset is %+v: %v", preset, err)
	}
}

func TestDifference(t *testing.T) {
	now := Values(&job{K: 8})
	for want, stored := range map[string]map[string]string{
		"":                                {"k": "8", "workers": "4", "gone": "1"},
		`--k is "8" against ""`:           {},
		`--temperature is "" against "0"`: {"k": "8", "temperature": "0"},
	} {
		if got := Difference(now, stored, new(job)); got != want {
			t.Errorf("against %v: %q, and not %q", stored, got, want)
		}
	}
}

func TestNumbersOutOfRangeAreRefused(t *testing.T) {
	if err := Check(&job{Seed: -1}); err != nil {
		t.Error(err)
	}
	if err := Check(&job{K: -1}); !errors.As(err, new(Mistake)) {
		t.Errorf("a negative count gives %v", err)
	}
	for _, text := range []string{"0", "-1s", "NaN", "soon"} {
		if Flags(new(job)).Set("timeout", text) == nil {
			t.Errorf("a timeout of %s is taken", text)
		}
	}
}
