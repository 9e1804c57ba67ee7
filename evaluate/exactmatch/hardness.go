package exactmatch

// hardness grades the outer block by three counts.
func hardness(b *block) string {
	clauses := count(len(b.where) > 0, len(b.groupBy) > 0, b.direction != "", b.limited) + max(len(b.tables)-1, 0)
	nested := count(b.next != nil)
	for term := range b.terms {
		clauses += count(term.connective == "or", term.operator == "like")
		for _, operand := range term.operands {
			nested += count(operand.query != nil)
		}
	}
	others := count(aggregates(b) > 1, len(b.selected) > 1, len(b.where) > 1, len(b.groupBy) > 1)

	switch {
	case nested == 0 && clauses <= 1 && others == 0:
		return "easy"
	case nested == 0 && (clauses <= 1 && others <= 2 || clauses <= 2 && others <= 1):
		return "medium"
	case nested == 0 && (clauses <= 2 && others > 2 || clauses == 3 && others <= 2), nested == 1 && clauses <= 1 && others == 0:
		return "hard"
	}
	return "extra"
}

// aggregates counts as the published levels do: in WHERE and HAVING, negations
// in the place of aggregates, and in HAVING each connective too.
func aggregates(b *block) (total int) {
	for _, selected := range b.selected {
		total += count(selected.aggregate != "")
	}
	for _, key := range b.groupBy {
		total += count(key.aggregate != "")
	}
	for _, key := range b.orderBy {
		total += count(key.left.aggregate != "", key.right.aggregate != "")
	}
	for _, term := range b.where {
		total += count(term.negated)
	}
	for _, term := range b.having {
		total += count(term.negated, term.connective != "")
	}
	return total
}

func count(conditions ...bool) (total int) {
	for _, holds := range conditions {
		if holds {
			total++
		}
	}
	return total
}
