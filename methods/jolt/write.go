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
	"textsql/predict/guide"
	"textsql/sqlparse/short"
)

func (m *Method) generation() model.GenerateOptions {
	return model.GenerateOptions{
		MaxTokens: m.options.MaxNewTokens, BatchSize: m.options.BatchSize, Seed: m.options.Seed,
		Stop: append(m.writer.StopTokens(), m.encoder.EndOfTurn()),
	}
}

// guided returns the options for writing the SQL of requests.
func (m *Method) guided(requests []predict.Request) model.GenerateOptions {
	options := m.generation()
	if m.options.Guide.NoGuide {
		return options
	}
	if m.spelling == nil {
		m.spelling = model.NewSpelling(m.encoder.Tokenizer.Pieces())
	}
	options.Guide = &model.Guide{Spelling: m.spelling}
	for _, request := range requests {
		query := guide.NewQuery(request.Schema, request.Dialect)
		if m.writer.Settings.ShortSQL {
			query = guide.NewShortQuery(request.Schema, request.Dialect)
		}
		var language model.Language = guide.Answer{Query: query}
		if m.options.Untuned {
			language = guide.Reply{Query: query}
		}
		options.Guide.Languages = append(options.Guide.Languages, language)
	}
	return options
}

func (m *Method) write(ctx context.Context, requests []predict.Request, answers []predict.Answer) error {
	var prompts [][]int32
	var owners []int
	var asked []predict.Request
	for i, request := range requests {
		if answers[i].Error != "" {
			continue
		}
		block, err := m.block(ctx, request)
		if err != nil {
			return err
		}
		prompt, err := m.prompt(request, block, answers[i].LinkScores)
		if err != nil {
			answers[i].Error = err.Error()
			continue
		}
		prompts = append(prompts, prompt)
		owners = append(owners, i)
		asked = append(asked, request)
	}
	replies, err := model.Generate(ctx, m.writer, prompts, m.guided(asked))
	for i, reply := range replies {
		answer := &answers[owners[i]]
		answer.PromptTokens += len(prompts[i])
		answer.SQL, answer.Error = m.read(asked[i], reply, answer)
		if err := m.resample(ctx, asked[i], prompts[i], answer); err != nil {
			return err
		}
		// Without the guide, an answer is just what the model wrote, as in the paper.
		if !m.options.NoRecovery && !m.options.Guide.NoGuide {
			if answer.SQL, err = recoverValues(ctx, asked[i], answer.SQL); err != nil {
				return err
			}
		}
	}
	return err
}

// prompt returns the tokens that SQL is written from.
func (m *Method) prompt(request predict.Request, block *labels.Block, scores map[string]float64) ([]int32, error) {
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
func (m *Method) read(request predict.Request, reply model.Answer, answer *predict.Answer) (sql, failure string) {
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
	if m.writer.Settings.ShortSQL {
		sql = short.New(request.Schema, request.Dialect).Expand(sql)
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
	options := m.guided(slices.Repeat([]predict.Request{request}, m.options.Resamples))
	options.Temperature, options.TopK, options.TopP = 0.8, 50, 0.97
	replies, err := model.Generate(ctx, m.writer, slices.Repeat([][]int32{prompt}, m.options.Resamples), options)
	if err != nil {
		return err
	}
	candidates := []evaluate.Candidate{{SQL: answer.SQL}}
	for i := 0; i < len(replies) && !ran; i++ {
		sql, _ := m.read(request, replies[i], answer)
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
