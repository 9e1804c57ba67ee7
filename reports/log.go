package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
)

// A Log is the numbers that a job wrote as it went, such as the loss at each step.
type Log struct {
	Labels map[string]string
	Lines  []map[string]float64
}

// ReadLog reads the numeric fields of a JSON Lines file.
func ReadLog(path string, labels map[string]string) (*Log, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	log := &Log{Labels: labels}
	for decoder := json.NewDecoder(bytes.NewReader(content)); decoder.More(); {
		var fields map[string]any
		if err := decoder.Decode(&fields); err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, len(log.Lines)+1, err)
		}
		numbers := map[string]float64{}
		for name, field := range fields {
			if number, ok := field.(float64); ok {
				numbers[name] = number
			}
		}
		log.Lines = append(log.Lines, numbers)
	}
	return log, nil
}
