package ingest

import (
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"textsql/dataset"
)

// SParC and CoSQL share a layout: each entry is a dialogue on one of Spider's databases.
func init() {
	for _, name := range []dataset.Benchmark{dataset.SParC, dataset.CoSQL} {
		register(Benchmark{
			Name:              name,
			Rule:              "spider",
			Metrics:           []string{"em"},
			DatabasesOptional: true,
			recognises: func(file questionFile) bool {
				return file.hasKeys("interaction", "database_id") && isCoSQL(file) == (name == dataset.CoSQL)
			},
			ownsLayout:   holdsInteractions,
			records:      turnRecords,
			addSideFiles: addDialogueFiles,
		})
	}
}

// isCoSQL goes by a key that only CoSQL's turns have, or else by the file's name.
func isCoSQL(file questionFile) bool {
	return file.hasKeys("query_toks_no_value") || strings.Contains(strings.ToLower(filepath.Base(file.path)), "cosql")
}

func holdsInteractions(head []byte) bool {
	return gjson.GetBytes(head, "0.interaction.0.utterance").Exists() || gjson.GetBytes(head, "interaction.0.utterance").Exists()
}

func addDialogueFiles(s *Source) {
	s.dialogues = true
	if folder := filepath.Dir(s.file); filepath.Base(folder) == "sql_state_tracking" || s.Benchmark == dataset.CoSQL && len(s.tablesFiles) == 0 {
		// CoSQL's download has the questions of each task in a folder, beside the databases.
		s.addSurroundings(filepath.Join(folder, ".."), stem(s.file))
	}
}

// turnRecords yields a record for each turn. An entry's "final" is the goal behind the dialogue, and no turn of it.
func turnRecords(text *textFile) iter.Seq2[*record, error] {
	return produce(func(emit func(*record) bool) error {
		for entry, err := range jsonValues(text, func(key string, _ byte) bool { return key == `"interaction"` }) {
			if err != nil {
				return err
			}
			dialogue := entry.record()
			turns := entry.Get("interaction").Array()
			var earlier []string
			for i, turn := range turns {
				row := &record{unit: "line", place: entry.line, names: slices.Clone(dialogue.names), earlier: slices.Clip(earlier)}
				for key, value := range turn.ForEach {
					row.names = append(row.names, key.Str)
					switch key.Str {
					case "utterance":
						row.set(fieldQuestion, benchmarkRank, strings.Clone(value.Str))
					case "query":
						row.set(fieldSQL, benchmarkRank, closeOperators(value.Str))
					}
				}
				row.set(fieldDatabase, benchmarkRank, dialogue.values[fieldDatabase])
				row.setTurn(i+1, i == len(turns)-1)
				if !emit(row) {
					return nil
				}
				earlier = append(earlier, row.values[fieldQuestion])
			}
		}
		return nil
	})
}

func (r *record) setTurn(turn int, last bool) {
	r.set(fieldTurn, 1, strconv.Itoa(turn))
	r.set(fieldLastTurn, 1, strconv.FormatBool(last))
}

// closeOperators mends the "> =" of golds that were put together from tokens, so that they run and can be trained on.
func closeOperators(sql string) string {
	tokens := tokenize(sql, dataset.SQLite)
	for i := len(tokens) - 1; i > 0; i-- {
		if before := tokens[i-1]; tokens[i].Text == "=" && slices.Contains([]string{"<", ">", "!"}, before.Text) {
			sql = sql[:before.End] + sql[tokens[i].Start:]
		}
	}
	return sql
}
