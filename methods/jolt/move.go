package jolt

import (
	"slices"
	"strings"
	"unicode"

	"textsql/dataset"
	"textsql/internal/english"
	"textsql/predict"
	"textsql/predict/guide"
	"textsql/retriever/values"
	"textsql/sqlparse"
	"textsql/sqlparse/short"
)

// withValuesMoved puts each equality that can find nothing on the one column that has its value.
func withValuesMoved(request predict.Request, index *values.Index, sql string) string {
	compared := comparedStrings(request, sql)
	for i := 0; i < len(compared); i++ {
		if holder, found := holderOf(request, index, compared[i]); found {
			sql = moved(request, sql, compared[i], holder)
			compared = comparedStrings(request, sql) // A move changes the places of the others.
		}
	}
	return sql
}

// holderOf returns the cell that the question gives and the model has sought in a wrong column.
// An empty result may be the right answer, so any sign that the column was meant keeps it.
func holderOf(request predict.Request, index *values.Index, c comparison) (holder values.Match, found bool) {
	if !c.isEquality || !strings.ContainsFunc(c.Value, unicode.IsLetter) {
		return holder, false
	}
	own, complete := index.Column(c.column.Target.Relation.Table.FullName(), c.column.Target.Declaration().Name)
	has := func(cell string) bool {
		_, found := slices.BinarySearch(own, cell)
		return found
	}
	if !complete || has(c.Value) {
		return holder, false
	}
	holders := slices.DeleteFunc(index.Search(request.Question), func(match values.Match) bool { return !strings.EqualFold(match.Cell, c.Value) })
	if len(holders) != 1 {
		return holder, false
	}
	// Columns that share cells, as origin and destination do, are of one kind.
	if others, _ := index.Column(holders[0].Table, holders[0].Column); slices.ContainsFunc(others, has) {
		return holder, false
	}
	asked, common := english.Stems(request.Question), english.Stems(holders[0].Table+" "+holders[0].Column+" "+c.column.Target.Relation.Table.Name)
	isNamed := slices.ContainsFunc(english.Stems(c.column.Name.Text), func(word string) bool {
		return slices.Contains(asked, word) && !slices.Contains(common, word)
	})
	return holders[0], !isNamed
}

// moved returns the query with a comparison on another column, whose table is joined if need be. If that fails, the query stays.
func moved(request predict.Request, sql string, c comparison, holder values.Match) string {
	schema, dialect, block := request.Schema, request.Dialect, c.column.Target.Relation.Select
	position := dataset.IndexOfName(schema.Tables, holder.Table, (*dataset.Table).FullName)
	if position < 0 { // A caller's index may cover more than its schema.
		return sql
	}
	table := &schema.Tables[position]
	column := &sqlparse.Column{Table: sqlparse.NameOn(schema, table.Name, dialect), Name: sqlparse.NameOn(schema, holder.Column, dialect)}
	var joins string
	if i := slices.IndexFunc(block.Relations, func(relation *sqlparse.Relation) bool { return relation.Table == table }); i >= 0 {
		column.Table = sqlparse.NameOf(block.Relations[i].Name)
	} else if joins = short.New(schema, dialect).Joins(block.From, []*dataset.Table{table}, sqlparse.Name{}); joins == "" {
		return sql
	}
	// A join's condition cannot name a table that comes after it.
	from, start, end := block.From.Position().End, min(c.Start, c.column.Start), max(c.End, c.column.End)
	if start < from || strings.ContainsAny(sql[min(c.End, c.column.End):max(c.Start, c.column.Start)], "()") {
		return sql
	}
	changed := sql[:from] + joins + sql[from:start] + sqlparse.Print(column, dialect) + " = " + sqlparse.QuoteString(holder.Cell, dialect) + sql[end:]
	// The new table may have made names ambiguous.
	language := guide.Answer{Query: guide.NewQuery(schema, dialect)}
	for _, edit := range language.Mend(changed, true) {
		changed = edit.Apply(changed)
	}
	if !language.Accepts(changed) {
		return sql
	}
	return changed
}
