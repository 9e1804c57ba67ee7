package ingest

import "textsql/dataset"

// Shard returns the part of the selection that the source was opened on.
func (s *Source) Shard() Shard { return s.options.Shard }

// Unsharded reads the examples of all the shards together.
func (s *Source) Unsharded() ([]dataset.Example, error) {
	var examples []dataset.Example
	err := s.scan(func(example dataset.Example, position int) bool {
		if position >= 0 {
			examples = append(examples, example)
		}
		return true
	})
	return examples, err
}
