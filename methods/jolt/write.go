package jolt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"textsql/engine"
	"textsql/evaluate"
	"textsql/ingest"
	"textsql/labels"
	"textsql/model"
	"textsql/predict"
)

func (m *Method) generation() model.GenerateOptions {
	return model.GenerateOptions{
		MaxTokens: m.options.MaxNewTokens, BatchSize: m.options.BatchSize, Seed: m.options.Seed,
		Stop: append(m.writer.StopTokens(), m.encoder.EndOfTurn()),
	}
}

func (m *Method) write(ctx context.Context, requests []predict.Request, answers []predict.Answer) error {
	var prompts [][]int32
	var owners []int
	for i, request := range requests {
		if answers[i].Error != "" {
			continue
		}
		prompt, err := m.prompt(request, answers[i].LinkScores)
		if err != nil {
			answers[i].Error = err.Error()
			continue
		}
		prompts = append(prompts, prompt)
		owners = append(owners, i)
	}
	replies, err := model.Generate(ctx, m.writer, prompts, m.generation())
	for i, reply := range replies {
		answer := &answers[owners[i]]
		answer.PromptTokens += len(prompts[i])
		answer.SQL, answer.Error = m.read(reply, answer)
		if err := m.resample(ctx, requests[owners[i]], prompts[i], answer); err != nil {
			return err
		}
	}
	return err
}

// prompt returns the tokens that SQL is written from.
func (m *Method) prompt(request predict.Request, scores map[string]float64) ([]int32, error) {
	block := m.encoder.Block(request.Schema)
	selected := slices.Repeat([]bool{true}, len(block.Items))
	switch {
	case m.options.Schema == GoldSchema:
		links, err := labels.Links(request.SQL, request.Schema, request.GoldDialect)
		if err != nil {
			return nil, fmt.Errorf("the gold has no links: %w", err)
		}
		selected = block.Select(links)
	case m.options.Schema == LinkedSchema && scores != nil:
		// No query comes of an empty schema, so the likeliest item always stays.
		var best float64
		for _, item := range block.Items {
			best = max(best, scores[item])
		}
		for i, item := range block.Items {
			selected[i] = scores[item] >= min(m.options.Threshold, best)
		}
	}
	joint := m.writer.Settings.Variant == Joint
	if !joint {
		block = block.Pruned(selected) // The baselines were trained on pruned text, not on pruned tokens.
	}
	question, err := m.encoder.Question(writeFromLinks, block, request.Example)
	if err != nil {
		return nil, err
	}
	tokens := question.IDs
	if joint {
		tokens = question.Pruned(selected)
	}
	if len(tokens) >= m.writer.MaxPositions {
		return nil, fmt.Errorf("the prompt has %d tokens, and the model takes %d", len(tokens), m.writer.MaxPositions)
	}
	return tokens, nil
}

// read counts a reply into an answer's usage, and returns its SQL or why it has none.
func (m *Method) read(reply model.Answer, answer *predict.Answer) (sql, failure string) {
	answer.Attempts++
	answer.CompletionTokens += len(reply.Tokens)
	text := m.encoder.Tokenizer.Decode(reply.Tokens, true)
	if reply.Cut {
		sql = ingest.ExtractFinishedSQL(text)
	} else {
		sql = ingest.ExtractSQL(text)
	}
	if sql == "" && reply.Cut {
		return "", fmt.Sprintf("the reply did not end within %d tokens", m.options.MaxNewTokens)
	} else if sql == "" {
		return "", "the reply holds no SQL"
	}
	return sql, ""
}

// resample replaces a query that does not run by the first sampled one that does, with the released code's settings.
func (m *Method) resample(ctx context.Context, request predict.Request, prompt []int32, answer *predict.Answer) error {
	if m.options.Resamples == 0 || request.Open == nil {
		return nil
	}
	database, err := request.Open(ctx)
	if err != nil {
		return err
	}
	defer database.Close()
	runs := func(sql string) (bool, error) {
		_, err := database.Query(ctx, sql, request.Limits)
		if errors.Is(err, engine.ErrUnavailable) {
			return false, err
		}
		return err == nil, ctx.Err()
	}
	ran, err := runs(answer.SQL)
	if ran || err != nil {
		return err
	}
	options := m.generation()
	options.Temperature, options.TopK, options.TopP = 0.8, 50, 0.97
	replies, err := model.Generate(ctx, m.writer, slices.Repeat([][]int32{prompt}, m.options.Resamples), options)
	if err != nil {
		return err
	}
	candidates := []evaluate.Candidate{{SQL: answer.SQL}}
	for i := 0; i < len(replies) && !ran; i++ {
		sql, _ := m.read(replies[i], answer)
		if ran, err = runs(sql); err != nil {
			return err
		}
		candidates = append(candidates, evaluate.Candidate{SQL: sql, Usable: ran})
	}
	if chosen := candidates[evaluate.Choose(candidates)]; chosen.Usable {
		answer.SQL, answer.Error = chosen.SQL, ""
	}
	return nil
}
