// Command generate is our side of bench/generate.py. It answers the prompts of a job
// file greedily, without the guide and with it, and prints the answers and the times.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"slices"
	"syscall"
	"time"

	"textsql/dataset"
	"textsql/model"
	"textsql/model/hub"
	"textsql/model/tokenizer"
	"textsql/model/torch"
	"textsql/predict/guide"
)

type job struct {
	Model    string
	Hardware torch.Options
	// Options.Stop has the model's own stop token first, and then those that hold the end of a query.
	Options model.GenerateOptions
	// Opening is the start of the query, with which each prompt ends.
	Opening   string
	Workloads [][][]int32
	Schemas   [][]*dataset.Schema
}

type result struct {
	Seconds, CPUSeconds float64
	Answers             [][]int32
	// Running counts the answers that SQLite takes.
	Running int
}

// opened is the language of what follows an opening.
type opened struct {
	guide.Answer
	opening string
}

func (o opened) Finish(text string, plainOnly bool) (model.Ending, bool) {
	return o.Answer.Finish(o.opening+text, plainOnly)
}

func (o opened) Mend(text string, whole bool) []model.Edit {
	edits := o.Answer.Mend(o.opening+text, whole)
	for i := range edits {
		edits[i].Start -= len(o.opening)
		edits[i].End -= len(o.opening)
	}
	return edits
}

func main() {
	var j job
	content, err := os.ReadFile(os.Args[1])
	check(err)
	check(json.Unmarshal(content, &j))
	ctx := context.Background()
	placement, err := j.Hardware.Apply()
	check(err)
	repository, err := hub.Open(ctx, j.Model)
	check(err)
	decoder, err := model.Load(ctx, repository, placement, model.NewDecoder)
	check(err)
	check(decoder.Freeze())
	vocabulary, err := tokenizer.Load(ctx, repository)
	check(err)
	var results []map[string]result
	for workload := range j.Workloads {
		results = append(results, map[string]result{
			"free":   j.run(ctx, decoder, vocabulary, workload, false),
			"guided": j.run(ctx, decoder, vocabulary, workload, true),
		})
	}
	check(json.NewEncoder(os.Stdout).Encode(results))
}

func (j job) run(ctx context.Context, decoder *model.Decoder, vocabulary *tokenizer.Tokenizer, workload int, guided bool) result {
	start, cpuStart := time.Now(), cpuSeconds()
	isEnd := func(token int32) bool { return slices.Contains(j.Options.Stop, token) }
	options := j.Options
	options.Stop = j.Options.Stop[:1]
	options.Complete = func(_ int, answer []int32) bool { return isEnd(answer[len(answer)-1]) }
	var languages []model.Language
	for _, schema := range j.Schemas[workload] {
		languages = append(languages, opened{guide.Answer{Query: guide.NewQuery(schema, dataset.SQLite)}, j.Opening})
	}
	if guided {
		options.Guide = &model.Guide{Spelling: model.NewSpelling(vocabulary.Pieces()), Languages: languages}
	}
	answers, err := model.Generate(ctx, decoder, j.Workloads[workload], options)
	check(err)
	r := result{Seconds: time.Since(start).Seconds(), CPUSeconds: cpuSeconds() - cpuStart}
	for i, answer := range answers {
		if ending, allowed := languages[i].Finish(vocabulary.Decode(answer.Tokens, true), false); allowed && ending.Text == "" && !answer.Cut {
			r.Running++
		}
		r.Answers = append(r.Answers, slices.DeleteFunc(answer.Tokens, isEnd))
	}
	return r
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
