package ingest

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"
)

// MaxRecordBytes bounds one line, row or JSON record.
const MaxRecordBytes = 64 << 20

var errRecordTooLong = fmt.Errorf("the record is longer than the limit of %d MiB", MaxRecordBytes>>20)

// A field is something that a file of questions, predictions or descriptions can say.
type field int

const (
	fieldQuestion field = iota
	fieldSQL
	fieldDatabase
	fieldEvidence
	fieldID
	fieldDifficulty
	fieldDialect
	fieldAlternatives
	fieldSchema
	fieldReasoning
	// fieldAnswer is the gold of a record that has a schema and no better one.
	fieldAnswer
	fieldIndex
	fieldTurn
	fieldLastTurn
	fieldEarlier
	fieldPrediction
	fieldLinkScores
	fieldPromptTokens
	fieldCompletionTokens
	fieldSeconds
	fieldCost
	fieldColumn
	fieldColumnTitle
	fieldColumnDescription
	fieldValueDescription
	fieldCount
)

// benchmarkRank is the rank of a benchmark's own name for a field.
const benchmarkRank = 5

// appendPlainName appends a name in lower case and without punctuation.
func appendPlainName(plain []byte, name string) []byte {
	for _, letter := range []byte(name) {
		if lower := letter | 0x20; 'a' <= lower && lower <= 'z' {
			plain = append(plain, lower)
		} else if '0' <= letter && letter <= '9' {
			plain = append(plain, letter)
		}
	}
	return plain
}

// fieldNamed finds the field that a key or header stands for. Of two names for
// one field the higher rank wins; rank 0 means that the name is unknown.
func fieldNamed(name string) (_ field, rank int8) {
	plain := appendPlainName(make([]byte, 0, 32), name)
	switch string(plain) {
	case "question":
		return fieldQuestion, 1
	case "goldsql", "goldquery":
		return fieldSQL, 3
	case "sql", "sqlquery":
		return fieldSQL, 2
	case "query":
		return fieldSQL, 1
	case "dbid", "databaseid":
		return fieldDatabase, 3
	case "dbname", "databasename":
		return fieldDatabase, 2
	case "db", "database":
		return fieldDatabase, 1
	case "evidence":
		return fieldEvidence, 2
	case "instructions":
		return fieldEvidence, 1
	case "questionid":
		return fieldID, 4
	case "id":
		return fieldID, 3
	case "instanceid":
		return fieldID, 2
	case "key":
		return fieldID, 1
	case "difficulty":
		return fieldDifficulty, 1
	case "alternatives":
		return fieldAlternatives, 1
	case "index":
		return fieldIndex, 1
	case "turn":
		return fieldTurn, 1
	case "lastturn":
		return fieldLastTurn, 1
	case "earlierquestions":
		return fieldEarlier, 1
	case "predictedsql", "predsql", "prediction", "generatedquery":
		return fieldPrediction, 1
	case "linkscores":
		return fieldLinkScores, 1
	case "prompttokens", "inputtokens":
		return fieldPromptTokens, 1
	case "completiontokens", "outputtokens":
		return fieldCompletionTokens, 1
	case "seconds":
		return fieldSeconds, 1
	case "cost":
		return fieldCost, 1
	case "originalcolumnname":
		return fieldColumn, 1
	case "columnname":
		return fieldColumnTitle, 1
	case "columndescription":
		return fieldColumnDescription, 1
	case "valuedescription":
		return fieldValueDescription, 1
	}
	if own, known := benchmarkFields[string(plain)]; known {
		return own, benchmarkRank
	}
	return 0, 0
}

// A record is one row or object of any format, reduced to the known fields.
type record struct {
	// place says where the record starts, counted in units.
	unit  string
	place int
	// names are all its keys or headers, as written.
	names  []string
	values [fieldCount]string
	ranks  [fieldCount]int8
	// cells are all its values, which only a prediction is read from.
	cells []cell
	// turns are the texts of the messages before a model's reply.
	turns []string
	// golds are the further queries of a list under "sql" or "alternatives".
	golds []string
	// earlier are the questions before it in a dialogue.
	earlier []string
	// splits name the parts of the data set that it belongs to.
	splits []string
	// loneCell marks a row of a CSV file with one column, where a blank line may be a cell or mere spacing.
	loneCell bool
	// createsTables says that its schema field holds a CREATE statement, and schemaMerit ranks that field.
	createsTables bool
	schemaMerit   int
	// isLiteral says that its gold is not in the notation for several golds.
	isLiteral bool
}

func (r *record) has(f field) bool { return r.ranks[f] > 0 }

func (r *record) set(f field, rank int8, value string) {
	if f == fieldSchema {
		r.setSchema(rank, value)
	} else if rank >= r.ranks[f] {
		r.values[f], r.ranks[f] = value, rank
	}
}

// setSchema goes by the content before the name, since a "context" or a "prompt" may be mere prose.
func (r *record) setSchema(rank int8, text string) {
	statements, creates := cutStatements(text)
	merit := int(rank)
	if creates {
		merit += mappedRank / 2
	}
	if merit > r.schemaMerit {
		r.values[fieldSchema], r.createsTables, r.schemaMerit = statements, creates, merit
	}
	r.ranks[fieldSchema] = max(r.ranks[fieldSchema], rank)
}

// setList takes a list of strings, which only golds, evidence, schemas and earlier questions may be.
func (r *record) setList(f field, rank int8, values []string) {
	switch {
	case f == fieldAlternatives:
		r.golds = append(r.golds, values...)
	case f == fieldSQL && len(values) > 0 && rank >= r.ranks[f]:
		r.set(f, rank, values[0])
		r.golds = append(r.golds, values[1:]...)
	case f == fieldEarlier:
		r.earlier = values
	case f == fieldSchema:
		r.set(f, rank, strings.Join(values, "\n\n"))
	case f == fieldEvidence:
		r.set(f, rank, strings.Join(values, "; "))
	}
}

func (r *record) errorf(format string, arguments ...any) error {
	return fmt.Errorf("%s %d: %w", r.unit, r.place, fmt.Errorf(format, arguments...))
}

func (r *record) index() (int, error) {
	index, ok := wholeNumber(r.values[fieldIndex])
	if !ok {
		return 0, r.errorf("the index %q is not a whole number from 0", r.values[fieldIndex])
	}
	return index, nil
}

// checkEncoding keeps a file in a legacy encoding from changing a query's constants unnoticed.
func (r *record) checkEncoding() error {
	for _, value := range r.values {
		if !utf8.ValidString(value) {
			return r.errorf("the text is not UTF-8: save the file as UTF-8")
		}
	}
	return nil
}

// produce makes a sequence of a function that emits values until it is told to
// stop. Its error, if any, ends the sequence.
func produce[T any](run func(emit func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := run(func(value T) bool { return yield(value, nil) }); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// listed joins the first few names for a message.
func listed(names []string) string {
	const shown = 12
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
