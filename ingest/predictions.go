package ingest

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"textsql/dataset"
)

// An answer is one prediction as a file gives it.
type answer struct {
	dataset.Prediction
	// database is that of the example, if the file puts it after the query.
	database string
	*origin
	// number says where in the file it is, counted in the origin's units.
	number int
}

// An origin is a prediction file.
type origin struct{ path, unit string }

// An answerError already names its file.
type answerError struct{ error }

func (a answer) errorf(format string, arguments ...any) error {
	return answerError{fmt.Errorf("%s: %s %d: %s", a.path, a.unit, a.number, fmt.Sprintf(format, arguments...))}
}

func indexesOf(answers []answer) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range answers {
			if !yield(answers[i].Index) {
				return
			}
		}
	}
}

// ReadPredictions reads one system's answers to the selected examples: one query
// a line, an object keyed by example, records, or a folder of ID.sql. The file may cover
// the whole dataset or just the selection. Chat replies go through ExtractSQL.
func ReadPredictions(path string, selection *Selection) (dataset.System, error) {
	return MergePredictions([]string{path}, selection)
}

// MergePredictions reads files that together hold one system's answers, such as
// the shards of a job array. A missing or repeated index is an error.
func MergePredictions(paths []string, selection *Selection) (dataset.System, error) {
	var answers []answer
	for _, path := range paths {
		part, err := readAnswers(path, selection)
		if err != nil {
			return dataset.System{}, err
		}
		answers = append(answers, part...)
	}
	return selection.system(paths, answers)
}

// ReadSystems reads one system from each file. Files that each answer only part
// of the selection, and whose paths differ only in their digits, are the shards
// of one system. Systems with one name are told apart by their folders.
func ReadSystems(paths []string, selection *Selection) ([]dataset.System, error) {
	type group struct {
		paths   []string
		answers []answer
	}
	var groups []*group
	shards := map[string]*group{}
	for _, path := range paths {
		answers, err := readAnswers(path, selection)
		if err != nil {
			return nil, err
		}
		family := ""
		if len(selection.unanswered(indexesOf(answers))) > 0 {
			family = "shards of " + strings.Join(strings.FieldsFunc(path, unicode.IsDigit), "#")
		}
		if family == "" || shards[family] == nil {
			shards[family] = &group{}
			groups = append(groups, shards[family])
		}
		shards[family].paths = append(shards[family].paths, path)
		if shards[family].answers != nil {
			answers = append(shards[family].answers, answers...)
		}
		shards[family].answers = answers
	}
	systems := make([]dataset.System, len(groups))
	for i, group := range groups {
		var err error
		if systems[i], err = selection.system(group.paths, group.answers); err != nil {
			return nil, err
		}
		group.answers = nil
	}
	return systems, tellApart(systems, convert(groups, func(g *group) string { return g.paths[0] }))
}

// tellApart replaces names that clash: first with folder and name, then with name and extension, then with the path.
func tellApart(systems []dataset.System, paths []string) error {
	longer := []func(path string) string{
		func(path string) string { return filepath.Base(filepath.Dir(path)) + "/" + stem(path) },
		filepath.Base,
		filepath.Clean,
		func(string) string { return "" },
	}
	for _, rename := range longer {
		uses := map[string]int{}
		for _, system := range systems {
			uses[system.Name]++
		}
		for i := range systems {
			if uses[systems[i].Name] > 1 {
				if systems[i].Name = rename(paths[i]); systems[i].Name == "" {
					return fmt.Errorf("the prediction file %s is given twice", paths[i])
				}
			}
		}
	}
	return nil
}

// systemName is the file's name less its extension, or what the names of shards have in common.
func systemName(paths []string) string {
	if paths[0] == StandardInput {
		return "stdin"
	} else if folder, err := filepath.Abs(paths[0]); err == nil && len(paths) == 1 && isFolder(folder) {
		return filepath.Base(folder)
	}
	name := stem(paths[0])
	common := name
	for _, path := range paths[1:] {
		for !strings.HasPrefix(stem(path), common) {
			common = common[:len(common)-1]
		}
	}
	if common == name {
		return name
	}
	const separators = "-_. "
	common = strings.TrimRight(strings.TrimRight(strings.ToValidUTF8(common, ""), "0123456789"), separators)
	for _, word := range []string{"shard", "part"} {
		if rest, found := strings.CutSuffix(common, word); found && strings.TrimRight(rest, separators) != rest {
			common = strings.TrimRight(rest, separators)
		}
	}
	if common == "" {
		return name
	}
	return common
}

func (s *Selection) unanswered(indexes iter.Seq[int]) []string {
	answered := make([]bool, s.Total)
	for index := range indexes {
		if index < s.Total {
			answered[index] = true
		}
	}
	var missing []string
	for _, example := range s.Examples {
		if !answered[example.Index] {
			missing = append(missing, strconv.Itoa(example.Index))
		}
	}
	return missing
}

// system pairs answers, which have their indexes by now, with the selected examples.
func (s *Selection) system(paths []string, answers []answer) (dataset.System, error) {
	if len(paths) == 0 {
		return dataset.System{}, errors.New("no prediction file is given")
	}
	byIndex := make([]*answer, s.Total)
	for i, answer := range answers {
		if answer.Index < 0 || answer.Index >= s.Total {
			return dataset.System{}, answer.errorf("the index %d is outside the dataset, whose %d examples are numbered from 0", answer.Index, s.Total)
		}
		if first := byIndex[answer.Index]; first != nil {
			return dataset.System{}, answer.errorf("the index %d is repeated; it is also at %s %d of %s", answer.Index, first.unit, first.number, first.path)
		}
		byIndex[answer.Index] = &answers[i]
	}
	if missing := s.unanswered(indexesOf(answers)); len(missing) > 0 {
		return dataset.System{}, fmt.Errorf("%s: %d predictions for %d examples; missing is index %s",
			listed(paths), len(s.Examples)-len(missing), len(s.Examples), listed(missing))
	}
	for _, example := range s.Examples {
		answer := byIndex[example.Index]
		answer.SQL = ExtractSQL(answer.SQL)
		// BIRD's scripts put a fixed db_id beside a missing answer.
		if answer.SQL != "" && !namesDatabase(answer.database, example.DatabaseID) && s.knows(answer.database) {
			return dataset.System{}, answer.errorf("the prediction is for the database %q, but the example at index %d is on %q: the file is out of order or belongs to another dataset",
				answer.database, example.Index, example.DatabaseID)
		}
	}
	// For a moment each answer is held twice, so no garbage is made meanwhile.
	system := dataset.System{Name: systemName(paths), Predictions: make([]dataset.Prediction, len(s.Examples))}
	for i, example := range s.Examples {
		system.Predictions[i] = byIndex[example.Index].Prediction
	}
	extractCandidates(system.Predictions)
	return system, nil
}

// knows reports whether some example of the dataset has the db_id.
func (s *Selection) knows(id string) bool {
	if s.databases == nil {
		return id != "" && slices.ContainsFunc(s.Examples, func(e dataset.Example) bool { return e.DatabaseID == id })
	}
	return s.databases[id]
}

// coverings lists the runs of indexes that a file without indexes may answer:
// the whole dataset, the selection, and this shard of it.
func (s *Selection) coverings() [][]int {
	whole := make([]int, s.Total)
	for i := range whole {
		whole[i] = i
	}
	coverings := [][]int{whole}
	for _, indexes := range [][]int{s.unsharded, convert(s.Examples, func(e dataset.Example) int { return e.Index })} {
		if len(indexes) > 0 && len(indexes) < len(coverings[len(coverings)-1]) {
			coverings = append(coverings, indexes)
		}
	}
	return coverings
}

// number gives answers their indexes by position, if there are as many as some covering has.
func (s *Selection) number(answers []answer) bool {
	for _, indexes := range s.coverings() {
		if len(indexes) == len(answers) {
			for i := range answers {
				answers[i].Index = indexes[i]
			}
			return true
		}
	}
	return false
}

func (s *Selection) countError(found string) error {
	if len(s.Examples) == s.Total {
		return fmt.Errorf("%s for %d examples", found, s.Total)
	}
	return fmt.Errorf("%s for %d selected examples, or the %d of the whole dataset", found, len(s.Examples), s.Total)
}
