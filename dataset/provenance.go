package dataset

// A Provenance says how a stored result was made. It holds no key, no password
// and no time, so equal runs have equal ones.
type Provenance struct {
	Version string            `json:"version"`
	Command string            `json:"command"`
	Options map[string]string `json:"options,omitempty"`
	Seed    int64             `json:"seed"`
	Inputs  []Input           `json:"inputs,omitempty"`
	// Engines maps an engine's name to its version.
	Engines map[string]string `json:"engines,omitempty"`
}

// An Input is a file that a run read.
type Input struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// SHA256 is empty for a pipe, which cannot be read twice.
	SHA256 string `json:"sha256,omitempty"`
}
