package guide

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/testcases"
	"textsql/model"
	"textsql/model/torch"
	"textsql/model/torch/torchtest"
)

// testPieces are a stop token, every printable character, and words that can make trouble.
func testPieces() []string {
	pieces := []string{"", "\n", "\xc3", "\xa9", "SELECT", "(SELECT", "```", "\n```", "');", ".*", "--", "/*"}
	for character := ' '; character <= '~'; character++ {
		pieces = append(pieces, string(character))
	}
	for word := range strings.FieldsSeq(`SELECT FROM WHERE JOIN LEFT NATURAL ON USING AS AND NOT IN IS NULL BETWEEN LIKE GROUP ORDER BY HAVING
		LIMIT UNION EXCEPT ALL DISTINCT CASE WHEN THEN END CAST EXISTS WITH VALUES OVER COLLATE table count( max( substr( rank( year( * ( ) , = 1 2 '
		pet owner visit id name age city day colour T1 T2 T1. T2. pet.`) {
		pieces = append(pieces, " "+word)
	}
	return pieces
}

// An adversary is a model that copies its prompt, if that is a query, with a slip now and then. Otherwise it scores at random.
type adversary struct {
	pieces []string
	// texts and wishes hold what each row has written, and what is left of its query.
	texts, wishes []string
}

func (a adversary) Start(prompts [][]int32) (model.Decoding, *torch.Tensor) {
	for _, prompt := range prompts {
		seed, wish := prompt[0], string(prompt[1:])
		a.texts = append(a.texts, string(seed))
		a.wishes = append(a.wishes, wish)
	}
	return &a, a.scores()
}

func (a *adversary) scores() *torch.Tensor {
	var scores []float32
	for row, text := range a.texts {
		hash := fnv.New64a()
		hash.Write([]byte(text))
		random := rand.New(rand.NewPCG(hash.Sum64(), 0))
		slips := random.IntN(12) == 0
		for _, piece := range a.pieces {
			score := random.Float32() * float32(min(len(piece)+1, 4))
			if !slips && piece != "" && strings.HasPrefix(a.wishes[row], piece) {
				score = 9 + float32(len(piece))
			}
			scores = append(scores, score)
		}
	}
	return torch.FromFloats(scores, len(a.texts), len(a.pieces))
}

func (a *adversary) Step(tokens []int32) *torch.Tensor {
	for row, token := range tokens {
		a.texts[row] += a.pieces[token]
		a.wishes[row] = strings.TrimPrefix(a.wishes[row], a.pieces[token])
	}
	return a.scores()
}

func (a *adversary) Select(rows []int) {
	texts, wishes := a.texts, a.wishes
	a.texts, a.wishes = nil, nil
	for _, row := range rows {
		a.texts = append(a.texts, texts[row])
		a.wishes = append(a.wishes, wishes[row])
	}
}

func (a *adversary) Free() {}

func TestAnyModelEndsInTimeWithAQueryThatRuns(t *testing.T) {
	placement := torchtest.Require(t)
	database, schema := pets(t)
	pieces := testPieces()
	var random *model.Decoder
	torchtest.Run(t, func() (err error) {
		torch.Seed(1)
		random, err = model.Random([]byte(`{"model_type": "llama", "vocab_size": 256, "hidden_size": 16, "intermediate_size": 16,
			"num_hidden_layers": 1, "num_attention_heads": 1}`), placement, model.NewDecoder)
		return err
	})
	defer random.Close()
	var wishes, seeds [][]int32
	for i, c := range testcases.Read(t, "testdata/valid.sql") {
		wishes = append(wishes, append([]int32{int32(i)}, []rune(c.Input)...))
		seeds = append(seeds, []int32{int32(i)})
	}
	for _, c := range []struct {
		model   model.Generator
		prompts [][]int32
	}{{adversary{pieces: pieces}, wishes}, {adversary{pieces: pieces}, seeds[:8]}, {random, seeds[:4]}} {
		for _, options := range []model.GenerateOptions{{MaxTokens: 45}, {MaxTokens: 4}, {MaxTokens: 25, Temperature: 1, TopK: 3}, {MaxTokens: 16, Beams: 2}} {
			languages := slices.Repeat([]model.Language{Answer{NewQuery(schema, dataset.SQLite)}}, len(c.prompts))
			options.Stop, options.Guide = []int32{0}, &model.Guide{Spelling: model.NewSpelling(pieces), Languages: languages}
			for _, answer := range must(model.Generate(t.Context(), c.model, c.prompts, options)) {
				for _, beam := range append(answer.Others, answer) {
					text := ""
					for _, token := range beam.Tokens {
						text += pieces[token]
					}
					_, err := database.Query(t.Context(), ingest.ExtractSQL(text), engine.Limits{})
					if err != nil || beam.Cut || len(beam.Tokens) >= options.MaxTokens {
						t.Errorf("%q has %d of %d tokens: %v", text, len(beam.Tokens), options.MaxTokens, err)
					}
				}
			}
		}
	}
}
