package jolt

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/labels"
	"textsql/model/torch"
	"textsql/predict"
	"textsql/train"
)

const petQuestions = `question,sql,db_id
name,SELECT name FROM pet,pets
age,SELECT age FROM pet,pets
city,SELECT city FROM owner,pets
owner,SELECT count(*) FROM owner,pets
`

func petSource(t *testing.T) *ingest.Source { return sourceOf(t, petQuestions) }

func sourceOf(t *testing.T, questions string) *ingest.Source {
	t.Helper()
	folder := t.TempDir()
	err := engine.CreateSQLite(t.Context(), filepath.Join(folder, "database", "pets.sqlite"), "CREATE TABLE pet(name TEXT, age INT); CREATE TABLE owner(city TEXT); INSERT INTO pet(age) VALUES (3)")
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, "pets.csv"), []byte(questions), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	source, err := ingest.Open(t.Context(), filepath.Join(folder, "pets.csv"), ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func tinyOptions(t *testing.T, steps int) TrainOptions {
	t.Helper()
	options, _ := Preset("paper", dataset.Spider)
	options.Model, options.Out, options.Hardware = tinyModel(t), t.TempDir(), torch.Options{Device: "cpu", DType: "fp32", Threads: 1}
	options.Epochs, options.MaxSteps, options.BatchSize, options.Beta = steps, steps, 4, 0.6
	options.LearningRate, options.LoRARank, options.LoRAAlpha = 1e-2, 8, 16
	return options
}

func mustTrain(t *testing.T, options TrainOptions, source *ingest.Source) train.Result {
	t.Helper()
	result, err := Train(t.Context(), options, source)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func petAnswers(t *testing.T, source *ingest.Source, model string, adjust func(*PredictOptions)) ([]predict.Request, []predict.Answer) {
	t.Helper()
	options := DefaultPredictOptions()
	options.Model, options.MaxNewTokens, options.Hardware = model, 12, torch.Options{Device: "cpu", DType: "fp32"}
	adjust(&options)
	method, err := Open(t.Context(), options, dataset.SQLite)
	if err != nil {
		t.Fatal(err)
	}
	defer method.Close()
	selection, _ := source.Load()
	requests, _ := predict.Requests(t.Context(), source.Catalog, dataset.SQLite, selection.Examples, predict.RequestOptions{})
	answers, err := predict.Ask(t.Context(), method, requests...)
	if err != nil || len(answers) != 4 {
		t.Fatal(answers, err)
	}
	return requests, answers
}

// Pruning closes gaps in the positions that a joint model was trained with, which one this small cannot bear.
// So its SQL is checked on a model that tells no positions apart, and its links on one that does.
func TestAJointModelWritesTheGoldFromAPrunedSchema(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 120)
	options.LoRARank, options.LearningRate = 0, 5e-3
	path := filepath.Join(options.Model, "config.json")
	config := strings.Replace(string(must(os.ReadFile(path))), "{", `{"rope_scaling": {"type": "linear", "factor": 1e6},`, 1)
	if err := os.WriteFile(path, []byte(config), 0o666); err != nil {
		t.Fatal(err)
	}
	mustTrain(t, options, source)
	requests, answers := petAnswers(t, source, options.Out, func(o *PredictOptions) { o.Schema = GoldSchema })
	for i, answer := range answers {
		if answer.SQL != requests[i].SQL {
			t.Errorf("%q is answered by %q", requests[i].Question, answer.SQL)
		}
	}
}

func TestEveryVariantLearnsItsTask(t *testing.T) {
	source := petSource(t)
	for _, variant := range []Variant{Joint, Plain, TwoStage} {
		t.Run(string(variant), func(t *testing.T) {
			options := tinyOptions(t, 120)
			options.Variant, options.LoRARank, options.LearningRate = variant, 0, 5e-3
			if result := mustTrain(t, options, source); result.Loss > 0.1 {
				t.Errorf("the loss is still %v", result.Loss)
			}
			requests, answers := petAnswers(t, source, options.Out, func(*PredictOptions) {})
			for i, answer := range answers {
				var linked []string
				for item, score := range answer.LinkScores {
					if score >= 0.5 {
						linked = append(linked, item)
					}
				}
				want, _ := labels.Links(requests[i].SQL, requests[i].Schema, dataset.SQLite)
				if variant == "sft" {
					want = nil
				}
				if variant != Joint && answer.SQL != requests[i].SQL || !slices.Equal(linked, want) {
					t.Errorf("%q is answered by %+v", requests[i].Question, answer)
				}
			}
		})
	}
}

func TestResamplingReplacesOnlyAQueryThatDoesNotRun(t *testing.T) {
	const likelier, rarer = "SELECT name FROM pet", "SELECT age FROM pet"
	source := sourceOf(t, "question,sql,db_id\n"+strings.Repeat("pet,"+likelier+",pets\n", 3)+"pet,"+rarer+",pets\n")
	training := tinyOptions(t, 120)
	training.Variant, training.LoRARank, training.LearningRate = Plain, 0, 5e-3
	mustTrain(t, training, source)
	options := DefaultPredictOptions()
	options.Model, options.Hardware, options.MaxNewTokens, options.Resamples = training.Out, training.Hardware, 12, 40
	method := must(Open(t.Context(), options, dataset.SQLite))
	defer method.Close()
	request := must(predict.Requests(t.Context(), source.Catalog, dataset.SQLite, must(source.Load()).Examples, predict.RequestOptions{}))[0]
	for _, test := range []struct {
		columns, want string
		fewest, most  int // attempts
	}{
		{"name, age", likelier, 1, 1},
		{"age", rarer, 2, 40},
		{"colour", likelier, 41, 41},
	} {
		request.Open = func(ctx context.Context) (engine.Database, error) {
			return engine.BuildSQLite(ctx, "CREATE TABLE pet("+test.columns+")")
		}
		answer := must(method.Answer(t.Context(), []predict.Request{request}))[0]
		if answer.SQL != test.want || answer.Attempts < test.fewest || answer.Attempts > test.most {
			t.Errorf("with the columns %s: %q after %d attempts", test.columns, answer.SQL, answer.Attempts)
		}
	}
}

func TestTheSchemaInputDecidesThePrompt(t *testing.T) {
	source, options, merged := petSource(t), tinyOptions(t, 3), t.TempDir()
	mustTrain(t, options, source)
	if err := Merge(t.Context(), options.Out, MergeOptions{Out: merged, Hardware: options.Hardware}); err != nil {
		t.Fatal(err)
	}
	first := func(model string, adjust func(*PredictOptions)) predict.Answer {
		_, answers := petAnswers(t, source, model, adjust)
		return answers[0]
	}
	linked := first(options.Out, func(o *PredictOptions) { o.LinkOnly = true })
	if again := first(merged, func(o *PredictOptions) { o.LinkOnly = true }); len(linked.LinkScores) != 5 || fmt.Sprintf("%.4f", again.LinkScores["pet.age"]) != fmt.Sprintf("%.4f", linked.LinkScores["pet.age"]) {
		t.Errorf("the adapter scores %v, and the merged model %v", linked.LinkScores, again.LinkScores)
	}
	at := func(threshold float64) int {
		return first(merged, func(o *PredictOptions) {
			scores := map[string]float64{"pet.name": 0.6, "pet.age": 0.1, "owner.city": 0.1}
			o.Threshold, o.LinkScores = threshold, map[int]map[string]float64{0: scores, 1: scores, 2: scores, 3: scores}
		}).PromptTokens
	}
	full := first(merged, func(o *PredictOptions) { o.Schema = FullSchema }).PromptTokens
	gold := first(merged, func(o *PredictOptions) { o.Schema = GoldSchema }).PromptTokens
	untuned := first(options.Out, func(o *PredictOptions) { o.Untuned = true })
	if gold >= full || at(0.1) != full || at(0.5) != gold || at(0.9) != gold || untuned.PromptTokens != full {
		t.Errorf("the prompts have %d tokens when full, %d when gold, and %d, %d and %d by threshold; untuned: %+v", full, gold, at(0.1), at(0.5), at(0.9), untuned)
	}
}

func TestPredictionLeavesValuesOutAsTrainingDid(t *testing.T) {
	source, lengths := petSource(t), map[bool][2]int{}
	for _, noValues := range []bool{false, true} {
		options := tinyOptions(t, 1)
		options.NoValues = noValues
		mustTrain(t, options, source)
		_, linked := petAnswers(t, source, options.Out, func(o *PredictOptions) { o.LinkOnly = true })
		_, untuned := petAnswers(t, source, options.Out, func(o *PredictOptions) { o.Untuned = true })
		lengths[noValues] = [2]int{linked[0].PromptTokens, untuned[0].PromptTokens}
	}
	if with, without := lengths[false], lengths[true]; without[0] >= with[0] || without[1] >= with[1] {
		t.Errorf("the prompts have %d tokens with values, and %d without", with, without)
	}
}

// Pausing after every step tests the noise's cached weights and the dropout too.
func TestJOLTResumesToTheSameWeights(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 6)
	options.BatchSize, options.ValidationShare = 2, 0.25
	whole := mustTrain(t, options, source)
	options.Out, options.TimeLimit = t.TempDir(), time.Nanosecond
	sittings := 1
	for !mustTrain(t, options, source).Finished {
		sittings++
	}
	for _, name := range []string{"adapter_model.safetensors", "jolt_head.safetensors"} {
		want, _ := os.ReadFile(filepath.Join(whole.Folder, name))
		if got, err := os.ReadFile(filepath.Join(options.Out, name)); err != nil || !slices.Equal(got, want) || sittings != 6 {
			t.Errorf("%s differs after %d sittings (%v)", name, sittings, err)
		}
	}
	if _, scored := whole.Validation["roc_auc"]; !scored {
		t.Errorf("validation gave %v", whole.Validation)
	}
}

func TestOnlyARunsOwnFilesAreRemoved(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 2)
	options.Variant, options.TimeLimit = "two-stage", time.Nanosecond
	for !mustTrain(t, options, source).Finished { // Each sitting makes one step.
	}
	theirs := []string{"notes.txt", ".training.json.swp", "snapshot/scores.jsonl", "linker/notes.txt", "linker/deep/config.json", "linker/snapshot/scores.jsonl"}
	for _, name := range theirs {
		if err := atomicfile.WriteBytes(filepath.Join(options.Out, name), []byte("mine")); err != nil {
			t.Fatal(err)
		}
	}
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(options.Out, name))
		return err == nil
	}
	options.Restart = true
	mustTrain(t, options, source)
	if exists("linker/jolt.json") || !exists("snapshot/jolt.json") {
		t.Error("after a restart and a pause, the old linker must be gone and the new snapshot there")
	}
	options.Restart = false
	for !mustTrain(t, options, source).Finished {
	}
	if !exists("linker/jolt.json") || exists("snapshot/jolt.json") || exists("linker/snapshot/jolt.json") {
		t.Error("a finished run must have a linker and no snapshots")
	}
	for _, name := range theirs {
		if !exists(name) {
			t.Errorf("%s was removed", name)
		}
	}
}

func TestALibraryRunRecordsAndGuardsItsOptions(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 2)
	options.Descriptions, options.TimeLimit = true, time.Nanosecond
	mustTrain(t, options, source)
	record := gjson.GetBytes(must(os.ReadFile(filepath.Join(options.Out, "training.json"))), "provenance")
	if got := record.Get("[command,options.beta,options.threads,inputs.#]").Raw; got != `["train jolt","0.6",2]` {
		t.Errorf("the provenance has %s", got)
	}
	other := options
	other.Causal = true
	if _, err := Train(t.Context(), other, source); err == nil || !strings.Contains(err.Error(), "--no-bidirectional") {
		t.Errorf("got %v for another attention", err)
	}
	if _, err := Train(t.Context(), options, sourceOf(t, petQuestions+"\n")); err == nil || !strings.Contains(err.Error(), "other input files") {
		t.Errorf("got %v for another file", err)
	}
	options.Hardware.Device, options.GradientCheckpointing, options.TimeLimit = "auto", "on", 0
	if !mustTrain(t, options, source).Finished {
		t.Error("the run did not go on with other operational options")
	}
	prediction := DefaultPredictOptions()
	prediction.Model = options.Out
	method := must(prediction.Open(t.Context(), &predict.Job{Catalog: source.Catalog})).(*Method)
	defer method.Close()
	if method.described == nil {
		t.Error("a job without descriptions does not get them for a model that was trained with them")
	}
}

func TestWhatTheQueryAttendsTo(t *testing.T) {
	example := &encodedExample{Gold: []bool{true, false, false}, Block: &labels.Block{Items: make([]string, 3)}}
	for name, c := range map[string]struct {
		recipe Recipe
		want   string // the selections of many epochs
	}{
		"no selective attention": {Recipe{FullAttention: true}, "[true true true]"},
		"before it begins":       {Recipe{FullAttentionFor: 301, Noise: "none"}, "[true true true]"},
		"no noise":               {Recipe{FullAttentionFor: 300, Noise: "none", Beta: 1}, "[true false false]"},
		"random noise":           {Recipe{Noise: "random", Beta: 0.5}, "[true false false] [true false true] [true true false]"},
		"the first confusion":    {Recipe{Noise: "confusion", Beta: 1}, "[true false false] [true true false]"},
	} {
		task := &trainingTask{TrainOptions: TrainOptions{Recipe: c.recipe}, examples: []*encodedExample{example}}
		probabilities := []float32{1, 1, 0}
		notes := map[int][]float32{}
		var seen []string
		for epoch := range 40 {
			u := &train.Update{Epoch: epoch, Seen: 300, Examples: []int{0}, Notes: notes, NewNotes: notes}
			seen = append(seen, fmt.Sprint(task.attended(u, 0, probabilities)))
			probabilities = []float32{1, 0, 1}
		}
		if slices.Sort(seen); strings.Join(slices.Compact(seen), " ") != c.want {
			t.Errorf("%s: %v", name, seen)
		}
	}
}

func TestValidationHoldsOutWholeDatabases(t *testing.T) {
	examples := make([]linkedExample, 200)
	for i := range examples {
		examples[i].DatabaseID = fmt.Sprint(i % 20)
	}
	training, validation, databases := holdOut(examples, 0.1, rand.New(rand.NewPCG(1, 1)))
	leaked := slices.ContainsFunc(training, func(example linkedExample) bool { return slices.Contains(databases, example.DatabaseID) })
	if len(training) != 180 || len(validation) != 20 || len(databases) != 2 || leaked {
		t.Errorf("%d examples to train on, and %d of %v held out", len(training), len(validation), databases)
	}
}

// memoryProbe is a context that notes what the process holds whenever the loop checks for cancellation.
type memoryProbe struct {
	context.Context
	tensors, pages []int
}

func (p *memoryProbe) Err() error {
	var size, resident int
	status, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(status), &size, &resident) // Only Linux has the file.
	p.tensors, p.pages = append(p.tensors, torch.LiveTensors()), append(p.pages, resident)
	return nil
}

func TestJOLTMemoryIsFlatOver500Steps(t *testing.T) {
	options, probe := tinyOptions(t, 500), &memoryProbe{Context: context.Background()}
	options.BatchSize = 1
	if _, err := Train(probe, options, petSource(t)); err != nil {
		t.Fatal(err)
	}
	early, late := len(probe.tensors)-400, len(probe.tensors)-10
	if growth := (probe.pages[late] - probe.pages[early]) * os.Getpagesize(); probe.tensors[late] != probe.tensors[early] || growth > 20<<20 {
		t.Errorf("tensors went from %d to %d, and memory grew by %d bytes", probe.tensors[early], probe.tensors[late], growth)
	}
}
