package jolt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"textsql/model"
	"textsql/predict"
)

// link sets the answers' LinkScores, where the model links.
func (m *Method) link(ctx context.Context, requests []predict.Request, answers []predict.Answer) error {
	if m.linker == nil {
		for i, request := range requests {
			answers[i].LinkScores = m.options.LinkScores[request.Index]
			if m.options.LinkScores != nil && answers[i].LinkScores == nil {
				return fmt.Errorf("the given link scores have none for index %d", request.Index)
			}
		}
		return nil
	}
	kind, score := linkAndWrite, m.linker.Link
	if m.linker != m.writer {
		kind, score = listLinks, m.listLinks
	}
	var parts []*encodedExample
	var owners []*predict.Answer
	for i, request := range requests {
		block, err := m.block(ctx, request)
		if err != nil {
			return err
		}
		more, err := m.encoder.Parts(kind, block, request.Example)
		if errors.Is(err, errTooLong) {
			answers[i].Error = err.Error()
			continue
		} else if err != nil {
			return err
		}
		answers[i].LinkScores = map[string]float64{}
		parts = append(parts, more...)
		owners = append(owners, slices.Repeat([]*predict.Answer{&answers[i]}, len(more))...)
	}
	probabilities, err := score(ctx, parts)
	if err != nil {
		return err
	}
	for i, part := range parts {
		owners[i].PromptTokens += part.Length()
		for item, name := range part.Block.Items {
			probability := float64(probabilities[i][item])
			if !(probability >= 0) {
				return fmt.Errorf("the model's score for %s is not a number: its weights are damaged", name)
			}
			owners[i].LinkScores[name] = max(owners[i].LinkScores[name], probability)
		}
	}
	return nil
}

// listLinks has the first of two stages name the items, which then score 1 and all others 0.
func (m *Method) listLinks(ctx context.Context, parts []*encodedExample) ([][]float32, error) {
	prompts := make([][]int32, len(parts))
	for i, part := range parts {
		prompts[i] = part.IDs
	}
	replies, err := model.Generate(ctx, m.linker, prompts, m.generation())
	scores := make([][]float32, len(replies))
	for i, reply := range replies {
		var names []string
		for line := range strings.Lines(m.encoder.Tokenizer.Decode(reply.Tokens, true)) {
			names = append(names, strings.ToLower(strings.TrimSpace(line)))
		}
		scores[i] = make([]float32, len(parts[i].Block.Items))
		for item, named := range parts[i].Block.Select(names) {
			if named {
				scores[i][item] = 1
			}
		}
	}
	return scores, err
}
