package sqlparse

import (
	"slices"

	"textsql/dataset"
)

// An Edit puts Text in the place of a span.
type Edit struct {
	Span
	Text string
}

// Apply returns text with the edit made.
func (e Edit) Apply(text string) string { return text[:e.Start] + e.Text + text[e.End:] }

// Mend corrects the commonest slips of a beginning: a column given to the wrong table of its FROM, or to none
// where several have it; a column of a table that FROM lacks; a join on a column that is not there; and a name that is nearly right.
// The edits are to be made in order. There are none unless the beginning can then be completed plainly.
func (c *Completer) Mend(beginning string) (edits []Edit) {
	const mostEdits = 8
	for len(edits) < mostEdits {
		s := &completing{Completer: c, syntax: syntaxOf(c.Dialect), beginning: beginning}
		s.tokens = scan(nil, beginning, s.syntax)
		d, parsed := s.firstDraft()
		if !parsed {
			return nil
		}
		edit, found := d.correction()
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

// correction mends the first column that does not resolve.
func (d draft) correction() (Edit, bool) {
	fault, failed := Resolve(d.query, d.Schema, d.Dialect).(*Error) //nolint:errorlint // Resolve returns it bare
	if !failed {
		return Edit{}, false
	}
	column, isColumn := nodeAt[*Column](d.query, fault.Offset)
	if !isColumn || !isWritten(column) || column.End > len(d.beginning) {
		return Edit{}, false
	}
	for _, join := range nodes[*Join](d.query) {
		// Another table would make the condition a comparison of a column with itself.
		if join.On != nil && contains(join.On, column) {
			return d.rejoined(join)
		}
	}
	blocks, owners := d.blocksAround(column), d.owners(column)
	// Where Fill supplies the joins, any table that has the column will do.
	if d.Fill != nil && d.Schema.Table(column.Table.Text) != nil && owners != nil {
		return d.requalified(column, d.nameSQL(LowerName(nearestOwner(owners, blocks).Name, d.Dialect))), true
	}
	for _, block := range blocks {
		if d.takesTables(block) && !isAmbiguity(fault) { // The table that is meant may be yet to come.
			return Edit{}, false
		}
		for _, relation := range block.Relations {
			for position := range relation.Width() {
				if relation.Name != "" && d.mayMean(column, relation.ColumnName(position)) {
					return d.requalified(column, d.asWritten(relation)), true
				}
			}
		}
	}
	switch {
	case blocks == nil:
		return Edit{}, false
	case owners == nil:
		return d.renamed(column, blocks[0])
	}
	return d.withOwner(blocks[0], owners)
}

// nearestOwner prefers a table that the blocks have, the innermost first.
func nearestOwner(owners []*dataset.Table, blocks []*Select) *dataset.Table {
	for _, block := range blocks {
		for _, relation := range block.Relations {
			if slices.Contains(owners, relation.Table) {
				return relation.Table
			}
		}
	}
	return owners[0]
}

// renamed corrects a name that no table has, from the columns of its block.
func (d draft) renamed(column *Column, block *Select) (Edit, bool) {
	var names []string
	for _, relation := range block.Relations {
		for position := range relation.Width() {
			names = append(names, relation.ColumnName(position))
		}
	}
	name := nearestName(column.Name.Text, names, d.Schema)
	return Edit{Span{d.nameStart(column), column.End}, d.nameSQL(name)}, name != ""
}

// mayMean allows for a column that the beginning stops in.
func (d draft) mayMean(column *Column, name string) bool {
	return sameName(name, column.Name.Text) || column.End == len(d.beginning) && startsAlike(name, column.Name.Text)
}

func (d draft) requalified(column *Column, qualifier string) Edit {
	return Edit{Span{column.Start, d.nameStart(column)}, qualifier + "."}
}

// nameStart is where a column's own name starts, after any qualifier.
func (d draft) nameStart(column *Column) int {
	tokens := scan(nil, d.text[column.Start:column.End], d.syntax)
	return column.Start + tokens[len(tokens)-1].Start
}

// rejoined writes an inner join anew, along the keys.
func (d draft) rejoined(join *Join) (Edit, bool) {
	right, isTable := join.Right.(*TableName)
	if d.Joins == nil || join.Kind != InnerJoin || !isTable || right.Relation == nil || right.Relation.Table == nil {
		return Edit{}, false
	}
	text := d.Joins(join.Left, []*dataset.Table{right.Relation.Table}, right.Alias)
	return Edit{Span{join.Left.Position().End, min(join.End, len(d.beginning))}, text}, text != ""
}

// owners lists the tables that have the column.
func (d draft) owners(column *Column) (owners []*dataset.Table) {
	// The first letters of a name fit too many.
	const shortest = 3
	if column.End == len(d.beginning) && len(column.Name.Text) < shortest {
		return nil
	}
	for i, table := range d.Schema.Tables {
		if slices.ContainsFunc(table.Columns, func(other dataset.Column) bool { return d.mayMean(column, other.Name) }) {
			owners = append(owners, &d.Schema.Tables[i])
		}
	}
	return owners
}

// withOwner joins one of the tables that have a column to its block.
func (d draft) withOwner(block *Select, owners []*dataset.Table) (Edit, bool) {
	from := writtenFrom(block)
	if d.Joins == nil || from == nil || from.Position().End >= len(d.beginning) {
		return Edit{}, false
	}
	text := d.Joins(from, owners, Name{})
	return Edit{Span{from.Position().End, from.Position().End}, text}, text != ""
}
