package experiment

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/internal/atomicfile"
	"textsql/internal/provenance"
)

// The kinds of step, which are also the names of their commands.
const (
	labelsStep    = "labels"
	bootstrapStep = "bootstrap"
	trainStep     = "train"
	migrateStep   = "migrate"
	predictStep   = "predict"
	evalStep      = "eval"
	reportStep    = "report"
)

// A kind says where a command's result goes, within its step's folder.
type kind struct {
	// flag takes the output's path.
	flag, output string
	// log is the JSON Lines that figures are drawn from, and logFlag asks for it where it must be.
	log, logFlag string
	// paused exists when the command has stopped early without failing.
	paused string
	// changesInUse marks an output that later steps or users may add to without
	// making it another: its digest is taken once, when it is made.
	changesInUse bool
}

var kinds = map[string]kind{
	labelsStep:    {flag: "out", output: "labels.parquet"},
	bootstrapStep: {flag: "pool", output: "pool.db", log: "rounds.jsonl", logFlag: "log", changesInUse: true},
	trainStep:     {flag: "out", output: "model", log: "model/log.jsonl", paused: "model/snapshot", changesInUse: true},
	predictStep:   {flag: "out", output: "predictions.jsonl"},
	evalStep:      {flag: "out", output: "run"},
}

const (
	formatVersion = 1
	stateFile     = "step.json"
	outputFile    = "output.txt"
)

// A step is one command line, shared by all the cells that need it.
type step struct {
	kind string
	// name is the kind with the start of a digest of the flags and the inputs' contents.
	name, folder string
	// summary says what the step is for, in the words of the first cell that needs it.
	summary string
	// dataset is the name of the data set that it reads.
	dataset string
	command Command
	// logs is its data set's digest of write-ahead logs.
	logs string
	// live marks scoring on data that can change unseen, which is done at every run.
	live bool
	// needs are the steps whose outputs it reads.
	needs []*step
	// migration puts the databases on the server that the step uses, if any.
	migration *step
	// obstacle is why the step cannot start, such as a missing input.
	obstacle string

	state state
	// finished is set once the output is known to be whole and up to date, and failure once it is known not to be.
	finished bool
	failure  string
}

// A state is what a step's folder remembers between runs.
type state struct {
	FormatVersion int `json:"format_version"`
	// Command has no password in it.
	Command string `json:"command"`
	// Needs has the digest of each output that the step started from.
	Needs []string `json:"needs"`
	// Logs is the digest of the write-ahead logs that it read. Older folders lack it.
	Logs string `json:"logs,omitempty"`
	// Seconds is the time spent on it, over all its starts.
	Seconds float64 `json:"seconds"`
	// Output is the output's digest, and empty until the step has finished.
	Output string `json:"output,omitempty"`
}

func (s *step) output() string { return filepath.Join(s.folder, kinds[s.kind].output) }

func (s *step) needsNow() []string {
	digests := []string{}
	for _, need := range s.needs {
		digests = append(digests, need.state.Output)
	}
	return digests
}

func readState(folder string) (found state) {
	content, err := os.ReadFile(filepath.Join(folder, stateFile))
	// A state that cannot be used means only that the work is done again.
	if err != nil || json.Unmarshal(content, &found) != nil || found.FormatVersion != formatVersion {
		return state{}
	}
	return found
}

// load reads the step's state, after that of the steps it needs.
func (s *step) load(ctx context.Context) {
	s.state = readState(s.folder)
	if _, err := os.Stat(s.output()); err != nil || s.live {
		s.state.Output = ""
	} else if s.state.Output != "" && !kinds[s.kind].changesInUse {
		s.state.Output, _ = digestOf(ctx, s.output())
	}
	s.finished = s.upToDate() && !slices.ContainsFunc(s.needs, func(need *step) bool { return !need.finished })
}

func (s *step) upToDate() bool {
	return s.obstacle == "" && s.state.Output != "" && slices.Equal(s.state.Needs, s.needsNow())
}

// discard gives up the step's earlier work, and leaves any file of a user's.
func (s *step) discard() error {
	s.state = state{}
	switch kind := kinds[s.kind]; s.kind {
	case trainStep, predictStep:
		s.command.Flags = append(s.command.Flags, Flag{"restart", "true"})
	case bootstrapStep:
		for _, name := range []string{kind.output, kind.output + "-journal", kind.log} {
			if err := os.Remove(filepath.Join(s.folder, name)); err != nil && !os.IsNotExist(err) {
				return err
			}
		}
	}
	return nil // The other commands replace their output whole.
}

func (s *step) save() error {
	s.state.FormatVersion, s.state.Logs = formatVersion, s.logs
	return atomicfile.WriteJSON(filepath.Join(s.folder, stateFile), s.state)
}

// digestOf stands for the names and contents of files and folders, wherever they are.
func digestOf(ctx context.Context, paths ...string) (string, error) {
	inputs, err := provenance.Hash(ctx, paths...)
	if err != nil {
		return "", err
	}
	parts := make([]string, len(inputs))
	for i, input := range inputs {
		parts[i] = filepath.Base(input.Path) + " " + input.SHA256
	}
	slices.Sort(parts)
	return digestOfText(parts), nil
}

func digestOfText(parts []string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(digest[:])
}

func withoutSecrets(flag Flag) string { return provenance.WithoutSecrets(flag.Name, flag.Value) }

// shown writes the command as a user would type it, less its secrets.
func (c Command) shown() string {
	c.Flags = slices.Clone(c.Flags)
	for i, flag := range c.Flags {
		c.Flags[i].Value = withoutSecrets(flag)
	}
	line := c.Line()
	for i, word := range line {
		if strings.ContainsAny(word, " \t\n'\"\\$`*?&|;<>()[]{}#~!") {
			line[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return "textsql " + strings.Join(line, " ")
}
