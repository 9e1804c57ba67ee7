package evaluate

import "path/filepath"

// RunFiles lists the files of a run folder, which nothing that reads it may overwrite.
func RunFiles(folder string) []string {
	return []string{filepath.Join(folder, ManifestFile), filepath.Join(folder, examplesFile), filepath.Join(folder, recordsFile)}
}
