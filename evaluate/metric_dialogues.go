package evaluate

// The metrics of whole dialogues. What SParC and CoSQL call question match is EM.
const (
	InteractionEM Metric = "interaction_em"
	InteractionEX Metric = "interaction_ex"
)

func init() {
	define(Definition{
		Name: InteractionEM, Title: "Interaction EM", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "interaction match, the share of dialogues in which every turn has EM. EM itself is the question match.",
		value:   func(r *Record) (float64, bool) { return r.oncePerDialogue(r.InteractionEM) },
	}, Definition{
		Name: InteractionEX, Title: "Interaction EX", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "the share of dialogues in which every turn has EX.",
		value:   func(r *Record) (float64, bool) { return r.oncePerDialogue(r.InteractionEX) },
	})
}

func (r *Record) oncePerDialogue(right *bool) (float64, bool) {
	if right == nil || r.Example.Turn != 1 {
		return 0, false
	}
	return fraction(*right), true
}

// markInteractions gives each turn the verdict on its dialogue. A dialogue that --limit cuts short
// has none. Nor has any of a part that leaves turns out, such as a shard: only the shortest would be whole.
func (r *Run) markInteractions() {
	if r.Shard.Count > 1 {
		return
	}
	var dialogues [][2]int
	start := 0
	for position, example := range r.Examples {
		if turn := position - start + 1; example.Turn != turn || example.Index != r.Examples[start].Index+turn-1 {
			return
		}
		if example.LastTurn {
			dialogues = append(dialogues, [2]int{start, position + 1})
			start = position + 1
		}
	}
	for _, system := range r.Systems {
		for _, bounds := range dialogues {
			turns := system.Records[bounds[0]:bounds[1]]
			em := everyTurn(turns, func(turn *Record) *bool { return turn.EM })
			ex := everyTurn(turns, func(turn *Record) *bool { return turn.EX })
			for i := range turns {
				turns[i].InteractionEM = em
				turns[i].InteractionEX = ex
			}
		}
	}
}

// everyTurn is nil if a turn lacks the score.
func everyTurn(turns []Record, score func(*Record) *bool) *bool {
	all := true
	for i := range turns {
		right := score(&turns[i])
		if right == nil {
			return nil
		}
		all = all && *right
	}
	return &all
}
