package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"textsql/engine"
)

// registerTimeout adds --timeout, the deadline of one query.
func registerTimeout(flags *pflag.FlagSet, timeout *time.Duration) {
	*timeout = engine.DefaultTimeout
	flags.Var(parsedFlag[time.Duration]{timeout, parseTimeout}, "timeout", "the `time` that one query may take, such as 500ms or 2m; a bare number is seconds")
}

func parseTimeout(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, errors.New("give a time above 0, such as 30s")
	}
	return timeout, nil
}
