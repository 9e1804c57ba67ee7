package orm

import "strings"

// Dedent moves code to the margin by the indentation of its first line, and drops the blank lines around it.
func Dedent(code string) string {
	code = strings.TrimRight(strings.ReplaceAll(code, "\r\n", "\n"), " \t\n")
	start := len(code) - len(strings.TrimLeft(code, " \t\n"))
	margin := code[strings.LastIndexByte(code[:start], '\n')+1 : start]
	// A string that spans lines would change with them.
	if strings.Contains(code, `"""`) || strings.Contains(code, "'''") || strings.Contains(code, "\\\n") {
		return margin + code[start:]
	}
	return strings.ReplaceAll(code[start:], "\n"+margin, "\n")
}
