package ingest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"textsql/internal/options"
)

// roles are the fields that Options.Fields can name.
var roles = map[string]field{
	"question": fieldQuestion, "sql": fieldSQL, "db_id": fieldDatabase, "evidence": fieldEvidence,
	"schema": fieldSchema, "id": fieldID, "difficulty": fieldDifficulty, "reasoning": fieldReasoning,
}

// A meaning is what a key or header stands for. Of two names for one field the higher rank wins.
type meaning struct {
	field field
	rank  int8
}

// trainingSetNames count only in question files: among predictions, "answer" and "prompt" mean other things.
var trainingSetNames = map[string]meaning{
	"sqlprompt":         {fieldQuestion, 1},
	"answer":            {fieldAnswer, 1},
	"externalknowledge": {fieldEvidence, 1},
	"sqlcomplexity":     {fieldDifficulty, 1},
	"reasoning":         {fieldReasoning, 3},
	"cot":               {fieldReasoning, 2},
	"sqlexplanation":    {fieldReasoning, 1},
	"schema":            {fieldSchema, 6},
	"dbschema":          {fieldSchema, 5},
	"sqlcontext":        {fieldSchema, 4},
	"ddl":               {fieldSchema, 3},
	"context":           {fieldSchema, 2},
	"prompt":            {fieldSchema, 1},
}

// mappedRank is the rank of a name that the user gave.
const mappedRank = 100

// A fieldMap names the fields of a question file. It holds what the user has
// mapped, by lower-case name or dotted path. The nil map reads any other file.
type fieldMap map[string]field

func parseFields(pairs []string) (fieldMap, error) {
	fields := fieldMap{}
	for _, pair := range pairs {
		role, name, _ := strings.Cut(strings.ToLower(pair), "=")
		name = strings.TrimSpace(name)
		f, known := roles[strings.TrimSpace(role)]
		if !known || name == "" {
			return nil, options.Mistakef("--field takes ROLE=NAME, not %q; the roles are %s", pair, listed(slices.Sorted(maps.Keys(roles))))
		}
		if other, taken := fields[name]; taken && other != f {
			return nil, options.Mistakef("--field gives %q two roles", name)
		}
		fields[name] = f
	}
	return fields, nil
}

// named is fieldNamed with the user's names above the usual ones, and those of training sets below.
func (m fieldMap) named(name string) (_ field, rank int8) {
	if len(m) > 0 {
		if f, mapped := m[strings.ToLower(strings.TrimSpace(name))]; mapped {
			return f, mappedRank
		}
	}
	f, rank := fieldNamed(name)
	if m == nil {
		return f, rank
	}
	if rank > 0 {
		return f, rank + 1
	}
	found := trainingSetNames[string(appendPlainName(make([]byte, 0, 32), name))]
	return found.field, found.rank
}

func (m fieldMap) maps(path string) bool {
	_, rank := m.named(path)
	return rank == mappedRank
}

// leadsInto reports whether a mapped path goes through the object at path.
func (m fieldMap) leadsInto(path string) bool {
	for name := range m {
		if strings.HasPrefix(name, strings.ToLower(path)+".") {
			return true
		}
	}
	return false
}

// keeps is the containerFilter that leaves out token lists, and objects such as Spider's parsed "sql".
func (m fieldMap) keeps(key string, bracket byte) bool {
	key = strings.Trim(key, `"`)
	if bracket == '{' {
		return m.leadsInto(key)
	}
	_, rank := m.named(key)
	return rank > 0
}

// AbsentFields lists those of Options.Fields that no record has.
func (s *Source) AbsentFields() (absent []string, _ error) {
	absent = slices.Clone(s.options.Fields)
	for record, err := range s.records() {
		if err != nil {
			return nil, inFile(s.file, err)
		}
		absent = slices.DeleteFunc(absent, func(pair string) bool {
			_, name, _ := strings.Cut(pair, "=")
			f, _ := s.fields.named(name)
			outermost, _, _ := strings.Cut(name, ".")
			return record.ranks[f] == mappedRank && slices.ContainsFunc(record.names, func(key string) bool {
				return strings.EqualFold(key, strings.TrimSpace(name)) || strings.EqualFold(key, strings.TrimSpace(outermost))
			})
		})
		if len(absent) == 0 {
			break
		}
	}
	return absent, nil
}

// checkFields keeps a mistyped name from being passed over for the usual one.
func (s *Source) checkFields() error {
	if len(s.fields) == 0 || s.options.FieldsOptional {
		return nil
	}
	absent, err := s.AbsentFields()
	if len(absent) > 0 {
		return fmt.Errorf("%s has nothing for --field %s; its fields are %s", s.Path, absent[0], listed(s.fieldNames))
	}
	return err
}
