package reports

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/evaluate"
	"textsql/internal/atomicfile"
)

func TestPageInABrowser(t *testing.T) {
	const hostile = `</script><!--<img src=x onerror="alert(1)">`
	run := withLinkScores(newRun("dev", "<img src=x>:"+strings.Repeat("11100", 50), "b:"+strings.Repeat("10010", 50)))
	run.Examples[0].Question = hostile
	run.Systems[0].Records[0].Prediction = "SELECT '" + hostile + "'"
	run.Systems[0].Records[0].Result = &evaluate.Preview{Columns: []string{hostile}, Rows: [][]string{{hostile}}, RowCount: 1}
	report := must(Standard(Entries(run), nil, TableSpec{Caption: hostile}))(t)
	report.Title = hostile

	folder := t.TempDir()
	if err := atomicfile.Write(filepath.Join(folder, PageFile), report.WriteHTML); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(folder, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	// The sandbox cannot start as root, which is how CI runs.
	page := program(t, folder, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--disable-component-update",
		"--no-first-run", "--user-data-dir=profile", "--allow-file-access-from-files", "--dump-dom", "file://"+filepath.Join(folder, "drive.html"))
	_, page, _ = strings.Cut(page, `<pre id="seen">`)
	page, _, _ = strings.Cut(page, "</pre>")
	var seen map[string]string
	if err := json.Unmarshal([]byte(html.UnescapeString(page)), &seen); err != nil {
		t.Fatalf("%v: %s", err, page)
	}
	for name, want := range map[string]string{
		"error":          "",
		"leader":         "<img src=x>|60.0",
		"everything":     "250 of 250 examples",
		"listed":         "40",
		"wrong":          "100 of 250 examples",
		"wrong and hard": "50 of 250 examples",
		"opened":         "Which item has code9?",
		"marked":         "name|price",
		"rows":           "'pen'|1 row|2.5|The first 1 of 7 rows",
		"facts":          "Reason: the rows differ|Links missed: item.code",
		"previous":       "Which item has code3?",
		"address":        "#view=examples&example=3&verdict=wrong&hardness=hard",
		"found":          "1 of 250 examples",
		"hostile":        hostile + "|SELECT '" + hostile + "'|" + hostile,
		"nothing":        "No example passes these filters.",
		"agreement":      "150|100|50|50|50",
		"compared":       "Which item has code3?|<img src=x>mismatch|bmatch",
		"images":         "0",
		"fetched":        "0",
	} {
		if seen[name] != want {
			t.Errorf("%s: got %q, want %q", name, seen[name], want)
		}
	}
}

func BenchmarkPageOf200000Records(b *testing.B) {
	systems := make([]string, 20)
	for i := range systems {
		systems[i] = fmt.Sprintf("system%d:%s", i, strings.Repeat("11010", 2000))
	}
	run := newRun("dev", systems...)
	for b.Loop() {
		report, err := Standard(Entries(run), nil, TableSpec{})
		if err != nil {
			b.Fatal(err)
		}
		if err := report.WriteHTML(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
