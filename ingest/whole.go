package ingest

import "textsql/dataset"

// Whole reads every example of the file, selected or not.
func (s *Source) Whole() ([]dataset.Example, error) {
	var examples []dataset.Example
	err := s.scan(func(example dataset.Example, _ int) bool {
		examples = append(examples, example)
		return true
	})
	return examples, err
}
