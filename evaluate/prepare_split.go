package evaluate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"textsql/ingest"
	"textsql/internal/atomicfile"
	"textsql/internal/hashkey"
)

// A keptExample names the groups that an example belongs to, by numbers that are the same in every run.
type keptExample struct {
	// family is the declared name, which the variants and excerpts of a database share.
	family, database uint64
	// topic is the gold, which paraphrases share, or the question that opens a dialogue.
	topic uint64
}

func newKeptExample(e *examined, database uint64) keptExample {
	kept := keptExample{family: database, database: database}
	if name := ingest.DeclaredID(e.DatabaseID); name != ingest.UnnamedID {
		kept.family = hashkey.Stable(strings.ToLower(name))
	}
	switch {
	case len(e.Earlier) > 0:
		kept.topic = hashkey.Stable(e.Earlier[0])
	case e.Turn == 1:
		kept.topic = hashkey.Stable(e.Question)
	default:
		kept.topic = hashkey.Stable(strings.Join(strings.Fields(strings.ToLower(e.SQL)), ""))
	}
	return kept
}

// holdOut marks the examples for validation. It takes whole families of databases where those come
// near the share, and else whole databases. Of a single database it takes whole topics.
func holdOut(kept []keptExample, share float64) []bool {
	// One database that goes by two names joins the family of the first.
	families := map[uint64]uint64{}
	for i, example := range kept {
		if family, seen := families[example.database]; seen {
			kept[i].family = family
		} else {
			families[example.database] = example.family
		}
	}
	quota := share * float64(len(kept))
	if held, count := holdGroups(len(kept), quota, func(i int) uint64 { return kept[i].family }); count > 0 && float64(count) <= 2*quota {
		return held
	}
	var held []bool
	for _, groupOf := range []func(int) uint64{
		func(i int) uint64 { return kept[i].database },
		func(i int) uint64 { return kept[i].topic },
		func(i int) uint64 { return uint64(i) },
	} {
		var count int
		if held, count = holdGroups(len(kept), quota, groupOf); count > 0 {
			break
		}
	}
	return held
}

// holdGroups takes the groups that fit the quota, in the order of their numbers, which are
// hashes. It adds the smallest of the rest if that comes nearer, or if it has none. It never takes all.
func holdGroups(total int, quota float64, groupOf func(int) uint64) (held []bool, count int) {
	held = make([]bool, total)
	rest := map[uint64]int{}
	for i := range total {
		rest[groupOf(i)]++
	}
	if quota == 0 || len(rest) < 2 {
		return held, 0
	}
	groups := slices.Sorted(maps.Keys(rest))
	for _, group := range groups {
		if size := rest[group]; float64(count+size) <= quota {
			count += size
			delete(rest, group)
		}
	}
	groups = slices.DeleteFunc(groups, func(group uint64) bool { return rest[group] == 0 })
	smallest := slices.MinFunc(groups, func(a, b uint64) int { return cmp.Compare(rest[a], rest[b]) })
	if more := count + rest[smallest]; len(groups) > 1 && (count == 0 || math.Abs(float64(more)-quota) < quota-float64(count)) {
		count = more
		delete(rest, smallest)
	}
	for i := range held {
		held[i] = rest[groupOf(i)] == 0
	}
	return held, count
}

// split shares out the lines of kept between the two data sets.
func (p *preparation) split(ctx context.Context, kept *os.File, folder string) error {
	held := holdOut(p.kept, p.ValidationShare)
	p.summary.Train, p.summary.Validation = countPart(p.kept, held, false), countPart(p.kept, held, true)
	lines := bufio.NewReaderSize(io.NewSectionReader(kept, 0, math.MaxInt64), 1<<18)
	return atomicfile.Write(filepath.Join(folder, TrainFile), func(train io.Writer) error {
		return atomicfile.Write(filepath.Join(folder, ValidationFile), func(validation io.Writer) error {
			for _, isHeld := range held {
				to := train
				if isHeld {
					to = validation
				}
				if err := cmp.Or(ctx.Err(), copyLine(to, lines)); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func copyLine(to io.Writer, from *bufio.Reader) error {
	for {
		piece, err := from.ReadSlice('\n')
		if _, err := to.Write(piece); err != nil {
			return err
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func countPart(kept []keptExample, held []bool, wanted bool) Part {
	var databases []uint64
	for i, example := range kept {
		if held[i] == wanted {
			databases = append(databases, example.database)
		}
	}
	slices.Sort(databases)
	return Part{Examples: len(databases), Databases: len(slices.Compact(databases))}
}
