package guide

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testenv"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/sqlparse"
	"textsql/sqlparse/short"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// qwenTokenizer joins Qwen's vocabulary and merges into a tokenizer.json, with the pattern that it splits by.
func qwenTokenizer(t *testing.T) *tokenizer.Tokenizer {
	read := func(name string) []byte {
		return must(os.ReadFile(testenv.Data(t, "models", "Qwen2.5-Coder-7B-Instruct", name)))
	}
	const pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	type object = map[string]any
	byteLevel := object{"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}
	merges := strings.Split(strings.TrimSpace(string(read("merges.txt"))), "\n")[1:]
	definition := must(json.Marshal(object{
		"model":   object{"type": "BPE", "vocab": json.RawMessage(read("vocab.json")), "merges": merges},
		"decoder": byteLevel,
		"pre_tokenizer": object{"type": "Sequence", "pretokenizers": []object{
			{"type": "Split", "pattern": object{"Regex": pattern}, "behavior": "Isolated"}, byteLevel,
		}},
	}))
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "tokenizer.json"), definition, 0o666); err != nil {
		t.Fatal(err)
	}
	return must(tokenizer.Load(t.Context(), must(hub.Open(t.Context(), folder))))
}

func TestTheGuideBlocksNoGold(t *testing.T) {
	small := must(hub.Open(t.Context(), testenv.Model(t, "HuggingFaceTB/SmolLM2-135M-Instruct")))
	pieces := map[*tokenizer.Tokenizer][]string{}
	for _, vocabulary := range []*tokenizer.Tokenizer{must(tokenizer.Load(t.Context(), small)), qwenTokenizer(t)} {
		pieces[vocabulary] = vocabulary.Pieces()
	}
	for path, wantRunnable := range map[string]int{"spider/train_spider.json": 6997, "spider/train_others.json": 1659, "spider/dev.json": 1034, "bird/dev.json": 1534} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			runnable, checked, farFetched := 0, 0, 0
			for schema, golds := range goldsBySchema(t, path) {
				language, empty := Answer{NewQuery(schema, dataset.SQLite)}, must(engine.NewEmptyCopy(schema))
				// The tokenizers mostly agree, and golds repeat and begin alike.
				endings := map[string]string{}
				for _, gold := range golds {
					if empty.Try(gold) != nil {
						continue
					}
					runnable++
					for vocabulary, pieces := range pieces {
						farFetched += recite(t, language, gold, vocabulary, pieces, endings)
					}
				}
				checked += len(endings)
			}
			if runnable != wantRunnable {
				t.Errorf("%d golds run, want %d", runnable, wantRunnable)
			}
			t.Logf("%d golds have %d beginnings, of which %d are far-fetched", runnable, checked, farFetched)
		})
	}
}

// recite checks each beginning of a gold that endings does not yet hold, and counts the far-fetched ones.
func recite(t *testing.T, language Answer, gold string, vocabulary *tokenizer.Tokenizer, pieces []string, endings map[string]string) (farFetched int) {
	text := ""
	for _, token := range vocabulary.EncodeText(gold).IDs {
		text += pieces[token]
		if _, seen := endings[text]; seen {
			continue
		}
		ending, allowed := language.Finish(text, false)
		if !allowed {
			t.Errorf("%s: refused %q of %q", language.schema.ID, text, gold)
		} else if ending.FarFetched {
			farFetched++
		}
		endings[text] = ending.Text
	}
	if text != gold || endings[text] != "" {
		t.Errorf("%s: %q may not stop at %q", language.schema.ID, gold, text)
	}
	return farFetched
}

func TestShortGoldsPassAndKeepTheirRows(t *testing.T) {
	vocabulary := must(tokenizer.Load(t.Context(), must(hub.Open(t.Context(), testenv.Model(t, "HuggingFaceTB/SmolLM2-135M-Instruct")))))
	pieces := vocabulary.Pieces()
	for _, path := range []string{"spider/train_spider.json", "bird/dev.json"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			source := must(ingest.Open(t.Context(), testenv.Data(t, path), ingest.Options{}))
			defer source.Close()
			before, after := 0, 0
			for schema, golds := range goldsBySchema(t, path) {
				form, language := short.New(schema, dataset.SQLite), Answer{NewShortQuery(schema, dataset.SQLite)}
				empty, endings := must(engine.NewEmptyCopy(schema)), map[string]string{}
				var database engine.Database
				if !source.Locate(schema.ID).Missing {
					database = must(source.OpenDatabase(t.Context(), schema.ID))
					defer database.Close()
				}
				for _, gold := range slices.Compact(golds) {
					if empty.Try(gold) != nil {
						continue
					}
					abridged := form.Abridge(gold)
					before, after = before+len(vocabulary.EncodeText(gold).IDs), after+len(vocabulary.EncodeText(abridged).IDs)
					recite(t, language, abridged, vocabulary, pieces, endings)
					lacksItsGroups := gold == "SELECT count(*) ,  account_id FROM Financial_transactions"
					if expanded := form.Expand(abridged); database != nil && !lacksItsGroups && !slices.Equal(allRows(t, database, gold), allRows(t, database, expanded)) {
						t.Errorf("%s: %s has other rows than %s", schema.ID, expanded, gold)
					}
				}
			}
			t.Logf("%d tokens became %d", before, after)
		})
	}
}

// allRows leaves out order and limit, since the order of joins may decide a tie.
func allRows(t *testing.T, database engine.Database, sql string) (rows []string) {
	query := must(sqlparse.Parse(sql, dataset.SQLite))
	query.Limit, query.Offset = nil, nil
	result, err := database.Query(t.Context(), sqlparse.Print(query, dataset.SQLite), engine.Limits{})
	if err != nil {
		return []string{err.Error()}
	}
	for _, row := range result.Rows {
		rows = append(rows, fmt.Sprintf("%.9v", row))
	}
	slices.Sort(rows)
	return rows
}

func goldsBySchema(t *testing.T, path string) map[*dataset.Schema][]string {
	source := must(ingest.Open(t.Context(), testenv.Data(t, path), ingest.Options{}))
	defer source.Close()
	golds := map[*dataset.Schema][]string{}
	for example, err := range source.Examples() {
		schema := must(source.Schema(t.Context(), must(example, err).DatabaseID))
		golds[schema] = append(golds[schema], example.SQL)
	}
	return golds
}
