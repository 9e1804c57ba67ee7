package labels

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/sqlparse"
)

// The test has its own folding, edit distance and list of cells, so that it shares no fault with the index.

func foldedRunes(text string) []rune {
	return slices.DeleteFunc([]rune(norm.NFD.String(strings.ToLower(text))), func(character rune) bool { return unicode.Is(unicode.Mn, character) })
}

func withinOneEdit(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a)+len(b) <= 1
	}
	return slices.Equal(a[1:], b) || slices.Equal(a, b[1:]) || slices.Equal(a[1:], b[1:])
}

// spells reports whether a run of the text's words is within one edit of the constant.
func spells(text, constant string) bool {
	asked, sought := foldedRunes(text), foldedRunes(constant)
	inWord := func(i int) bool {
		return i >= 0 && i < len(asked) && (unicode.IsLetter(asked[i]) || unicode.IsDigit(asked[i]))
	}
	for start := range asked {
		for end := max(start+1, start+len(sought)-1); end <= min(start+len(sought)+1, len(asked)); end++ {
			cutsWord := inWord(start-1) && inWord(start) || inWord(end-1) && inWord(end)
			if !cutsWord && withinOneEdit(asked[start:end], sought) {
				return true
			}
		}
	}
	return false
}

func cellsOf(t *testing.T, source *ingest.Source, id string) map[string]bool {
	database, err := source.OpenDatabase(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	schema, _ := source.Schema(t.Context(), id)
	cells := map[string]bool{}
	for _, table := range schema.Tables {
		result, err := database.Query(t.Context(), "SELECT * FROM "+engine.QuoteName(dataset.SQLite, table.Name), engine.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range slices.Concat(result.Rows...) {
			if text, isText := cell.(string); isText {
				cells[text] = true
			}
		}
	}
	return cells
}

// shownConstants counts the golds' constants that are cells and are spelt, and those of them that the schema in the prompt shows.
func shownConstants(t *testing.T, source *ingest.Source, choice ValueChoice) (shown, wanted, schemaBytes int) {
	builder, err := NewBuilder(Options{Layout: Layout{Values: choice}})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if _, err := builder.Write(t.Context(), &out, JSONLines, source, func(int) {}); err != nil {
		t.Fatal(err)
	}
	cells := map[string]map[string]bool{}
	for line := range strings.Lines(out.String()) {
		row := gjson.Parse(line)
		id := row.Get("db_id").Str
		if cells[id] == nil {
			cells[id] = cellsOf(t, source, id)
		}
		_, schema, _ := strings.Cut(row.Get("prompt").Str, openingTag)
		schemaBytes += len(schema)
		tokens, _ := sqlparse.Tokenize(row.Get("sql").Str, dataset.SQLite)
		for _, token := range tokens {
			isText := token.Kind == sqlparse.TokenString || strings.HasPrefix(token.Text, `"`)
			if !isText || !cells[id][token.Value] || !spells(row.Get("question").Str+"\n"+row.Get("evidence").Str, token.Value) {
				continue
			}
			wanted++
			if strings.Contains(schema, pythonString(token.Value, false)) {
				shown++
			} else if choice == QuestionValues {
				t.Logf("%q is not shown for: %s", token.Value, row.Get("question").Str)
			}
		}
	}
	return shown, wanted, schemaBytes
}

func TestThePromptShowsTheConstantsThatAreSpelt(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for benchmark, only := range map[string][]string{"spider": nil, "bird": {"superhero"}} {
		source, err := ingest.Open(t.Context(), testenv.Data(t, benchmark, "dev.json"), ingest.Options{OnlyDatabases: only})
		if err != nil {
			t.Fatal(err)
		}
		defer source.Close()
		before, _, shorter := shownConstants(t, source, FirstValues)
		shown, wanted, longer := shownConstants(t, source, QuestionValues)
		t.Logf("%s: %d of %d constants, against %d by the first values; schemas of %d bytes against %d", benchmark, shown, wanted, before, longer, shorter)
		if wanted < 100 || 100*shown < 95*wanted || longer > shorter*11/10 {
			t.Errorf("%s: too few constants are shown, or too much else", benchmark)
		}
	}
}
