package prompted

import (
	"strings"
	"testing"

	"textsql/model/llm"
)

func TestWrittenIn(t *testing.T) {
	const code = "stmt = select(t.a)"
	for _, c := range []struct {
		style      Style
		cut        bool
		text, want string
	}{
		{DialectStyle, false, "~python\n    stmt = select(\n        t.a\n    )\n~", "stmt = select(\n    t.a\n)"},
		{DialectStyle, false, "~py\nstmt = select(t.b)\n~ or better ~Python\r\n" + code + "\r\n~ which is\n~sql\nSELECT a FROM t\n~", code},
		{DialectStyle, false, "~" + code + "~", code},
		{DialectStyle, false, "~python\n" + code, code},
		{DialectStyle, false, "Here you are:\n\n" + code, code},
		{DialectStyle, false, "~sql\nSELECT a FROM t\n~", "SELECT a FROM t"},
		{DialectStyle, false, "I cannot say.", ""},
		{DialectStyle, true, "~python\n" + code, ""},
		{DialectStyle, true, "~python\n" + code + "\n~ This sel", code},
		{DirectStyle, true, "SELECT a FROM t", ""},
		{DirectStyle, true, "~sql\nSELECT a FROM t WHERE b\n~ or ~sql\nSELECT a FROM t", "SELECT a FROM t WHERE b"},
		{DirectStyle, true, "SELECT a FROM t\n\nQuestion: And b?\nSQL: SELECT b", "SELECT a FROM t"},
		{DirectStyle, false, "SELECT a FROM t", "SELECT a FROM t"},
	} {
		if got := writtenIn(llm.Reply{Text: strings.ReplaceAll(c.text, "~", fence), Cut: c.cut}, c.style); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
