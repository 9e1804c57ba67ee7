package cli

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// shellWords reads as much of the shell's language as the walk-throughs use: double quotes, comments and globs.
func shellWords(line string) (words []string) {
	line, _, _ = strings.Cut(line, " #")
	for _, word := range regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(line, -1) {
		if paths, _ := filepath.Glob(word); strings.Contains(word, "*") && word[0] != '"' {
			words = append(words, paths...)
		} else {
			words = append(words, strings.Trim(word, `"`))
		}
	}
	return words
}

func TestTheWalkThroughsRun(t *testing.T) {
	lines := regexp.MustCompile(`(?m)^textsql (.*)`).FindAllStringSubmatch(contentOf(t, "../../../../docs/walkthroughs.md"), -1)
	t.Chdir(t.TempDir())
	for _, line := range lines {
		mustRun(t, shellWords(line[1])...)
	}
	for path, want := range map[string]string{
		"main.tex": "illustration-careful", "sampled.tex": "Vote & Pass@3 & Cost", "causes.tex": "Tables & Joins & Select list",
		"pass-at-k.pdf": "%PDF", "cost.pdf": "%PDF",
	} {
		if content := contentOf(t, path); !strings.Contains(content, want) {
			t.Errorf("%s lacks %q:\n%.2000s", path, want, content)
		}
	}
}

func TestTheReferenceHasEveryCommand(t *testing.T) {
	reference := contentOf(t, "../../../../docs/commands.md")
	for _, build := range commands {
		if name := build().Name(); !regexp.MustCompile("(?m)^\\|[^|]*`" + name + "[ `]").MatchString(reference) {
			t.Errorf("docs/commands.md lacks %s", name)
		}
	}
}
