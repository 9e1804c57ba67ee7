package ingest

import (
	"slices"

	"textsql/dataset"
)

// MissingTurn is the error of the prediction for a turn that its dialogue's answers do not reach.
const MissingTurn = "the dialogue has fewer answers than turns"

// turnAnswers reads one answer a line, with a blank line between dialogues. It returns nil if that does not fit.
func (s *Selection) turnAnswers(lines []answer) ([]answer, error) {
	if len(s.dialogueStarts) == 0 || len(lines) == 0 {
		return nil, nil
	}
	coverings := convert(s.coverings(), s.splitDialogues)
	for _, dialogues := range coverings {
		if blocks := blocksByLength(lines, dialogues); blocks != nil && len(blocks[len(blocks)-1]) == len(dialogues[len(dialogues)-1]) {
			return pairTurns(blocks, dialogues)
		}
	}
	for _, dialogues := range coverings {
		blocks := blocksByLength(lines, dialogues)
		if blocks == nil {
			blocks = blocksBetweenBlanks(lines)
		}
		if len(blocks) == len(dialogues) && (len(blocks) > 1 || len(lines) < len(dialogues[0])) {
			return pairTurns(blocks, dialogues)
		}
	}
	return nil, nil
}

// listedTurns reads a list of answers for each dialogue, which looks like one of candidates. It returns nil if that does not fit.
func (s *Selection) listedTurns(lists []answer) ([]answer, error) {
	if len(s.dialogueStarts) == 0 || slices.ContainsFunc(lists, func(list answer) bool { return list.Candidates == nil }) {
		return nil, nil
	}
	for _, dialogues := range convert(s.coverings(), s.splitDialogues) {
		if len(dialogues) == len(lists) {
			return pairTurns(convert(lists, func(list answer) []answer {
				return convert(list.Candidates, func(sql string) answer {
					return answer{Prediction: dataset.Prediction{SQL: sql}, origin: list.origin, number: list.number}
				})
			}), dialogues)
		}
	}
	return nil, nil
}

func (s *Selection) splitDialogues(indexes []int) (dialogues [][]int) {
	for i, index := range indexes {
		if i == 0 || s.dialogueStarts[index] {
			dialogues = append(dialogues, nil)
		}
		last := len(dialogues) - 1
		dialogues[last] = append(dialogues[last], index)
	}
	return dialogues
}

// blocksByLength gives each dialogue a line for each turn, so a blank line within it is a missing answer.
// Only the last may be short. It returns nil unless a blank line then stands between all of them.
func blocksByLength(lines []answer, dialogues [][]int) (blocks [][]answer) {
	for i, turns := range dialogues {
		if i > 0 && (len(lines) > 0 || i < len(dialogues)-1) {
			if len(lines) == 0 || !lines[0].blank() {
				return nil
			}
			lines = lines[1:]
		}
		length := min(len(turns), len(lines))
		blocks = append(blocks, lines[:length])
		lines = lines[length:]
	}
	if len(lines) > 0 {
		return nil
	}
	return blocks
}

// blocksBetweenBlanks returns nil where the gaps differ, since a wider one may hide a missing first turn.
func blocksBetweenBlanks(lines []answer) (blocks [][]answer) {
	usualGap := 0
	for len(lines) > 0 {
		end := slices.IndexFunc(lines, answer.blank)
		if end < 0 {
			return append(blocks, lines)
		}
		gap := slices.IndexFunc(lines[end:], func(line answer) bool { return !line.blank() })
		if end == 0 || usualGap != 0 && gap != usualGap {
			return nil
		}
		usualGap = gap
		blocks = append(blocks, lines[:end])
		lines = lines[end+gap:]
	}
	return blocks
}

func pairTurns(blocks [][]answer, dialogues [][]int) (answers []answer, err error) {
	for i, turns := range dialogues {
		block := blocks[i]
		if len(block) > len(turns) {
			return nil, block[0].errorf("dialogue %d has %d turns, and this block %d answers: the file is out of order or belongs to another dataset", i+1, len(turns), len(block))
		}
		for turn, index := range turns {
			next := answer{Prediction: dataset.Prediction{Error: MissingTurn}, origin: blocks[0][0].origin}
			if turn < len(block) {
				next = block[turn]
			}
			next.Index = index
			answers = append(answers, next)
		}
	}
	return answers, nil
}
