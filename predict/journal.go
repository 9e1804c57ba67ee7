package predict

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"textsql/dataset"
	"textsql/internal/jsonlines"
	"textsql/internal/options"
	"textsql/internal/provenance"
)

const (
	journalSuffix  = ".partial"
	journalVersion = 1
)

// A journal holds the answers of an unfinished run, in the order in which they
// came. Its first line is no prediction, so it cannot be scored by mistake.
type journal struct {
	path string
	lock *flock.Flock

	mutex   sync.Mutex
	file    *os.File
	answers map[int]storedAnswer
}

// A storedAnswer knows its line in the journal, since thousands of link scores take longer to encode than to find.
type storedAnswer struct {
	Answer
	start, end int64
}

type journalHeader struct {
	Version   int                `json:"unfinished_run_format"`
	Run       dataset.Provenance `json:"run"`
	Questions string             `json:"questions_sha256"`

	declared []any
}

// openJournal locks the journal of out and reads back what it holds.
func openJournal(out string, header journalHeader, restart bool) (*journal, error) {
	j := &journal{path: out + journalSuffix, answers: map[int]storedAnswer{}}
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return nil, err
	}
	j.lock = flock.New(j.path, flock.SetPermissions(0o666))
	// An error comes from a file system without locks, as clusters have, and is no reason to stop.
	if locked, err := j.lock.TryLock(); err == nil && !locked {
		return nil, fmt.Errorf("another run is writing %s", out)
	}
	var err error
	if j.file, err = os.OpenFile(j.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
		err = j.recover(header, restart)
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// recover keeps the whole lines, and cuts off one that a kill has torn.
func (j *journal) recover(header journalHeader, restart bool) error {
	var kept int64
	for reader := bufio.NewReader(j.file); !restart; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		var answer Answer
		if kept == 0 {
			if err := header.admits(line); err != nil {
				return fmt.Errorf("%s %w; pass --restart to discard it", j.path, err)
			}
		} else if json.Unmarshal(line, &answer) == nil {
			j.answers[answer.Index] = storedAnswer{answer, kept, kept + int64(len(line))}
		}
		kept += int64(len(line))
	}
	if err := j.file.Truncate(kept); err != nil || kept > 0 {
		return err
	}
	return json.NewEncoder(j.file).Encode(header)
}

func (h journalHeader) admits(line []byte) error {
	var stored journalHeader
	if json.Unmarshal(line, &stored) != nil || stored.Version != h.Version {
		return errors.New("is not an unfinished run that this textsql can read")
	}
	if difference := h.difference(stored.Run); difference != "" {
		return fmt.Errorf("holds an unfinished run with other settings (%s)", difference)
	}
	if stored.Questions != h.Questions {
		return errors.New("holds an unfinished run over other questions or schemas")
	}
	return nil
}

// difference leaves out textsql's version, since answers that are paid for must outlive an upgrade.
func (h journalHeader) difference(stored dataset.Provenance) string {
	stored.Version = h.Run.Version
	if h.declared != nil {
		if difference := options.Difference(h.Run.Options, stored.Options, h.declared...); difference != "" {
			return difference
		}
		stored.Options = h.Run.Options
	}
	return provenance.Difference(h.Run, stored)
}

func (j *journal) append(answers []Answer) error {
	var line bytes.Buffer
	encoder := jsonlines.NewEncoder(&line)
	for _, answer := range answers {
		line.Reset()
		err := encoder.Encode(answer)
		if err == nil {
			err = j.appendLine(answer, line.Bytes())
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", j.path, err)
		}
	}
	return nil
}

func (j *journal) appendLine(answer Answer, line []byte) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	start, err := j.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := j.file.Write(line); err != nil {
		return err
	}
	j.answers[answer.Index] = storedAnswer{answer, start, start + int64(len(line))}
	return nil
}

// copyAnswers writes the lines of the requests' answers.
func (j *journal) copyAnswers(out io.Writer, requests []Request) error {
	var line []byte
	for _, request := range requests {
		stored := j.answers[request.Index]
		line = append(line[:0], make([]byte, stored.end-stored.start)...)
		if _, err := j.file.ReadAt(line, stored.start); err != nil {
			return fmt.Errorf("cannot read %s: %w", j.path, err)
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// close releases the lock. Every write has been checked already.
func (j *journal) close() {
	_ = j.file.Close()
	_ = j.lock.Close()
}
