package sqlparse

import "slices"

// An Edit puts Text in the place of a span.
type Edit struct {
	Span
	Text string
}

// Apply returns text with the edit made.
func (e Edit) Apply(text string) string { return text[:e.Start] + e.Text + text[e.End:] }

// Requalify mends a beginning whose columns are given to the wrong tables of its FROM, or to none where
// several have them. A select list is written before its FROM, so that is the commonest slip of all.
// The edits are to be made in order. There are none unless the beginning can then be completed plainly.
func (c *Completer) Requalify(beginning string) (edits []Edit) {
	const mostEdits = 8
	for len(edits) < mostEdits {
		s := &completing{Completer: c, syntax: syntaxOf(c.Dialect), beginning: beginning}
		s.tokens = scan(nil, beginning, s.syntax)
		d, parsed := s.firstDraft()
		if !parsed {
			return nil
		}
		edit, found := d.requalified()
		if !found {
			break
		}
		edits = append(edits, edit)
		beginning = edit.Apply(beginning)
	}
	if edits == nil {
		return nil
	}
	if _, found := c.Complete(beginning, true); !found {
		return nil
	}
	return edits
}

// asWritten spells a relation's name with the quotes that its FROM gives it.
func (d draft) asWritten(relation *Relation) string {
	if table, ok := relation.Source.(*TableName); ok {
		return table.Called().SQL(d.Dialect)
	}
	return NameOf(relation.Name).SQL(d.Dialect)
}

// firstDraft finishes only the syntax of the beginning.
func (s *completing) firstDraft() (draft, bool) {
	for text := range s.finishedWords() {
		for filled := true; filled && s.attempts < maxAttempts; s.attempts++ {
			query, err := s.parse(text)
			if err == nil {
				return draft{s, text, query}, true
			}
			filled = false
			for more := range s.fill(text, err.(*Error)) { //nolint:errorlint // Parse returns it bare
				text, filled = more, true
				break
			}
		}
	}
	return draft{}, false
}

// requalified gives the first column that does not resolve to the first table that has it.
func (d draft) requalified() (Edit, bool) {
	fault, failed := Resolve(d.query, d.Schema, d.Dialect).(*Error) //nolint:errorlint // Resolve returns it bare
	if !failed {
		return Edit{}, false
	}
	column, isColumn := nodeAt[*Column](d.query, fault.Offset)
	// In a join's condition, another table would make a comparison of a column with itself.
	inCondition := func(join *Join) bool { return join.On != nil && contains(join.On, column) }
	if !isColumn || column.End > len(d.beginning) || slices.ContainsFunc(nodes[*Join](d.query), inCondition) {
		return Edit{}, false
	}
	tokens := scan(nil, d.text[column.Start:column.End], d.syntax)
	qualifier := Span{column.Start, column.Start + tokens[len(tokens)-1].Start}
	for _, block := range d.blocksAround(column) {
		if d.takesTables(block) && !isAmbiguity(fault) { // The table that is meant may be yet to come.
			break
		}
		for _, relation := range block.Relations {
			for position := range relation.Width() {
				name := relation.ColumnName(position)
				if relation.Name != "" && (sameName(name, column.Name.Text) || column.End == len(d.beginning) && startsAlike(name, column.Name.Text)) {
					return Edit{qualifier, d.asWritten(relation) + "."}, true
				}
			}
		}
	}
	return Edit{}, false
}
