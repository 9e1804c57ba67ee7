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
			return pairTurns(lines[0].origin, dialogues, blocks)
		}
	}
	for _, dialogues := range coverings {
		blocks := blocksByLength(lines, dialogues)
		if blocks == nil {
			blocks = blocksBetweenBlanks(lines)
		}
		if len(blocks) == len(dialogues) && (len(blocks) > 1 || len(lines) < len(dialogues[0])) {
			return pairTurns(lines[0].origin, dialogues, blocks)
		}
	}
	return nil, nil
}

// listedTurns reads a list of answers for each dialogue, which looks like one of candidates. It returns nil if that does not fit.
func (s *Selection) listedTurns(lists []answer) ([]answer, error) {
	dialogues := s.dialoguesOf(len(lists))
	if dialogues == nil || !slices.ContainsFunc(lists, func(list answer) bool { return list.Candidates != nil }) {
		return nil, nil
	}
	return pairTurns(lists[0].origin, dialogues, convert(lists, func(list answer) []answer {
		if len(list.Candidates) < 2 {
			return slices.DeleteFunc([]answer{list.withSQL(list.SQL)}, answer.blank)
		}
		return convert(list.Candidates, list.withSQL)
	}))
}

// withSQL returns a bare answer from the same place.
func (a answer) withSQL(sql string) answer {
	return answer{Prediction: dataset.Prediction{SQL: sql}, origin: a.origin, number: a.number}
}

// dialoguesOf returns the indexes in each dialogue of the covering that has so many, or nil.
func (s *Selection) dialoguesOf(count int) [][]int {
	if len(s.dialogueStarts) == 0 {
		return nil
	}
	for _, indexes := range s.coverings() {
		if dialogues := s.splitDialogues(indexes); len(dialogues) == count {
			return dialogues
		}
	}
	return nil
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

// blocksBetweenBlanks takes lines that end in an answer. Where the gaps differ, every blank line ends
// a block: that fits a dialogue without answers, and gives too many blocks if one stands for a turn.
func blocksBetweenBlanks(lines []answer) [][]answer {
	blocks := splitAtBlanks(lines)
	step := 1 + slices.IndexFunc(blocks[1:], func(block []answer) bool { return !isEmpty(block) })
	for i, block := range blocks {
		if step == 0 || isEmpty(block) == (i%step == 0) {
			return blocks
		}
	}
	return slices.DeleteFunc(blocks, isEmpty)
}

func pairTurns(from *origin, dialogues [][]int, blocks [][]answer) (answers []answer, err error) {
	for i, turns := range dialogues {
		block := blocks[i]
		if len(block) > len(turns) {
			return nil, block[0].errorf("dialogue %d has %d turns, and this block %d answers: the file is out of order or belongs to another dataset", i+1, len(turns), len(block))
		}
		for turn, index := range turns {
			next := answer{Prediction: dataset.Prediction{Error: MissingTurn}, origin: from}
			if turn < len(block) {
				next = block[turn]
			}
			next.Index = index
			answers = append(answers, next)
		}
	}
	return answers, nil
}
