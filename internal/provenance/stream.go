package provenance

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"textsql/dataset"
)

// A Stream digests an input that can be read only once, as it is written to it. The zero value is empty.
type Stream struct {
	digest hash.Hash
	size   int64
}

func (s *Stream) Write(data []byte) (int, error) {
	if s.digest == nil {
		s.digest = sha256.New()
	}
	s.size += int64(len(data))
	return s.digest.Write(data)
}

// Input describes what has been written so far.
func (s *Stream) Input(path string) dataset.Input {
	input := dataset.Input{Path: path, Size: s.size}
	if s.digest != nil {
		input.SHA256 = hex.EncodeToString(s.digest.Sum(nil))
	}
	return input
}
