package cli

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"textsql/engine"
	"textsql/internal/testenv"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// writeTinyT5 saves a random T5 that has Flan-T5's tokenizer, and learns a few pairs by heart in a second or two.
func writeTinyT5(t *testing.T, folder string) {
	t.Helper()
	placement := torchtest.Require(t)
	repository, err := hub.Open(t.Context(), testenv.Model(t, "google/flan-t5-small"))
	if err != nil {
		t.Fatal(err)
	}
	words, err := tokenizer.Load(t.Context(), repository)
	if err != nil {
		t.Fatal(err)
	}
	torchtest.Run(t, func() error {
		torch.Seed(1)
		network, err := model.Random([]byte(`{"model_type": "t5", "is_encoder_decoder": true, "vocab_size": 32128, "d_model": 64, "d_kv": 16,
			"d_ff": 128, "num_heads": 4, "num_layers": 1, "eos_token_id": 1, "tie_word_embeddings": false, "feed_forward_proj": "gated-gelu"}`), placement, model.NewT5)
		if err != nil {
			return err
		}
		defer network.Close()
		if err := network.TrainAll(); err != nil {
			return err
		}
		for _, parameter := range network.Trainable() {
			if parameter.Tensor.Size(0) == network.Vocabulary { // Training leaves these as they are, so they must be large enough.
				torch.Do("mul_.Tensor", parameter.Tensor.Detach(), 10)
			}
		}
		if err := words.Save(t.Context(), folder); err != nil {
			return err
		}
		return network.Save(folder)
	})
}

// The walk-through of docs/schemaless.md, in miniature.
func TestSchemalessWalkThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	writeTinyT5(t, "tiny")
	const script = `CREATE TABLE book (title TEXT, genre TEXT, price REAL);
		INSERT INTO book VALUES ('Dune', 'Science Fiction', 12), ('Emma', 'Romance', 7), ('Solaris', 'Science Fiction', 9);`
	if err := engine.CreateSQLite(t.Context(), "shop.sqlite", script); err != nil {
		t.Fatal(err)
	}
	const questions = `question,sql
How many books are there?,SELECT count(*) FROM book
Which books cost less than 10?,SELECT title FROM book WHERE price < 10
List the science fiction books.,SELECT title FROM book WHERE genre = 'Science Fiction'
What does Emma cost?,SELECT price FROM book WHERE title = 'Emma'
`
	if err := os.WriteFile("questions.csv", []byte(questions), 0o600); err != nil {
		t.Fatal(err)
	}
	command := func(line string) []string { return strings.Fields(line + " questions.csv --databases shop.sqlite") }

	mustRun(t, command("train schemaless --model tiny --preset paper --export-csv pairs.csv")...)
	if pairs, _ := os.ReadFile("pairs.csv"); !strings.Contains(string(pairs), "transform: which books cost less than 10?,select title from book where price less than 10\n") {
		t.Errorf("pairs.csv holds %s", pairs)
	}

	for out, flags := range map[string]string{"full": "", "lora": "--lora-rank 16"} {
		mustRun(t, command("train schemaless --model tiny --threads 1 --dtype fp32 --validation 0 --augment=false --epochs 100 --learning-rate 5e-3 --out "+out+" "+flags)...)
		mustRun(t, command("predict --method schemaless --threads 1 --model "+out+" --out "+out+".jsonl")...)
		scores := mustRun(t, "eval", "questions.csv", out+".jsonl", "--databases", "shop.sqlite", "--jsonl")
		if strings.Count(scores, `"verdict":"match"`) != 4 {
			t.Errorf("%s scores\n%s", out, scores)
		}
	}
	if _, err := os.Stat(filepath.Join("lora", "adapter_config.json")); err != nil {
		t.Error(err)
	}
	answer := mustRun(t, "ask", "shop.sqlite", "list the SCIENCE FICTION books.", "--method", "schemaless", "--model", "full", "--threads", "1")
	if !strings.Contains(answer, "genre = 'Science Fiction'") || !strings.Contains(answer, "Solaris") {
		t.Errorf("ask printed %s", answer)
	}

	mustRun(t, command("train schemaless --model tiny --threads 1 --dtype fp32 --validation 0.5 --max-steps 2 --out short")...)
	log, _ := os.ReadFile(filepath.Join("short", "log.jsonl"))
	if !strings.Contains(string(log), "validation_lfa_without_recovery") {
		t.Errorf("the log holds %s", log)
	}
	// A word that only one question has is scored in every pass of the update, or the loss would differ.
	mustRun(t, command("train schemaless --model tiny --threads 1 --dtype fp32 --validation 0.5 --max-steps 2 --out split --pass-tokens 1")...)
	splitLog, _ := os.ReadFile(filepath.Join("split", "log.jsonl"))
	if whole, split := gjson.GetBytes(log, "loss").Num, gjson.GetBytes(splitLog, "loss").Num; whole == 0 || math.Abs(whole-split) > 1e-4 {
		t.Errorf("the first loss is %v in one pass and %v in several", whole, split)
	}

	if err := engine.CreateSQLite(t.Context(), "other.sqlite", "CREATE TABLE pet (name TEXT)"); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"ask other.sqlite Pets? --method schemaless --model full":                         "knows the one database shop",
		"ask shop.sqlite Books? --method schemaless --model tiny":                         "has no schemaless.json",
		"train schemaless questions.csv --databases shop.sqlite --export-csv shop.sqlite": "input",
		"train schemaless questions.csv --databases shop.sqlite --out x --preset best":    "unknown preset",
	} {
		if _, stderr, status := run(t, strings.Fields(line)...); status == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", line, status, stderr)
		}
	}
}
