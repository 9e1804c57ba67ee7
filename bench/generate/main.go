// Command generate is our side of bench/generate.py. It answers the prompts of
// a job file greedily, and prints the answers and the time for each workload.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"syscall"
	"time"

	"textsql/model"
	"textsql/model/hub"
	"textsql/model/torch"
)

type job struct {
	Model     string
	Hardware  torch.Options
	Options   model.GenerateOptions
	Workloads [][][]int32
}

type result struct {
	Seconds, CPUSeconds float64
	Answers             [][]int32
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
	var results []result
	for _, prompts := range j.Workloads {
		start, cpuStart := time.Now(), cpuSeconds()
		answers, err := model.Generate(ctx, decoder, prompts, j.Options)
		check(err)
		r := result{Seconds: time.Since(start).Seconds(), CPUSeconds: cpuSeconds() - cpuStart}
		for _, answer := range answers {
			r.Answers = append(r.Answers, answer.Tokens)
		}
		results = append(results, r)
	}
	check(json.NewEncoder(os.Stdout).Encode(results))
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
