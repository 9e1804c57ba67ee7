// Package values finds the cells of a database that a question speaks of, and
// the cell that a model meant by a constant.
//
//	index.go    the index of a database's distinct text cells, and cache.go its file
//	words.go    how text is folded and hashed
//	search.go   the cells for a question
//	recover.go  the cell for a constant, and likeness.go how alike two texts are
package values

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"sort"
	"strings"

	"textsql/dataset"
	"textsql/engine"
	"textsql/internal/lazy"
)

// Limits on the distinct cells that are indexed. The first that are met count.
const (
	mostColumnCells = 2_000_000
	mostCells       = 10_000_000
)

// An Index holds the distinct text cells of one database. It is safe for concurrent use.
type Index struct {
	heading
	// entries are sorted 64-bit numbers: a hash in the upper half, and a cell's number in the lower.
	entries []byte
	// ends says in 32 bits where each cell ends in text.
	ends, text []byte

	vocabularies lazy.Map[int, *spellings]
}

type heading struct {
	// Version stands for the state of the database that was read.
	Version        string
	Columns        []column
	Entries, Cells int
	// LongestKey spares the search from trying longer runs of words.
	LongestKey int
}

// A column has the cells numbered from First up to End.
type column struct {
	Table, Name string
	First, End  int
	Complete    bool
}

// build returns an index as it is stored. It is settled unless a table took too long to read.
func build(ctx context.Context, database engine.Database, schema *dataset.Schema, version string) (content []byte, settled bool, err error) {
	b := builder{heading: heading{Version: version}}
	settled = true
	for i := range schema.Tables {
		err := b.addTable(ctx, database, &schema.Tables[i])
		if errors.Is(err, engine.ErrTimeout) {
			settled = false
		} else if err != nil {
			return nil, false, fmt.Errorf("cannot read the values of %s: %w", schema.Tables[i].FullName(), err)
		}
	}
	content, err = b.encode()
	return content, settled, err
}

type builder struct {
	heading
	entries    []uint64
	ends, text []byte
	folded     phrase
}

func (b *builder) addTable(ctx context.Context, database engine.Database, table *dataset.Table) error {
	type collected struct {
		seen  map[string]struct{}
		cells []string
		full  bool
	}
	columns := make([]collected, len(table.Columns))
	for i := range columns {
		columns[i].seen = map[string]struct{}{}
	}
	total := b.Cells
	complete, err := engine.TextCells(ctx, database, table, func(position int, cell string) {
		own := &columns[position]
		if _, seen := own.seen[cell]; seen {
			return
		}
		if len(own.cells) == mostColumnCells || total == mostCells {
			own.full = true
			return
		}
		cell = strings.Clone(cell)
		own.seen[cell] = struct{}{}
		own.cells = append(own.cells, cell)
		total++
	})
	for i, own := range columns {
		first := b.Cells
		for _, cell := range own.cells {
			b.addCell(cell)
		}
		b.Columns = append(b.Columns, column{table.FullName(), table.Columns[i].Name, first, b.Cells, complete && !own.full})
	}
	return err
}

func (b *builder) addCell(cell string) {
	add := func(hash uint32) { b.entries = append(b.entries, uint64(hash)<<32|uint64(b.Cells)) }
	b.folded.read(cell)
	key := b.folded.key
	b.LongestKey = max(b.LongestKey, len(key))
	if len(key) > 0 {
		add(wholeHash(key))
	} else {
		add(wholeHash([]rune(cell))) // Signs alone, such as + or #.
	}
	if maySlip(key) {
		for _, hash := range slipHashes(key, len(key)) {
			add(hash)
		}
	}
	for i := range b.folded.words {
		if word := b.folded.run(i, i); len(b.folded.words) > 1 && isTelling(word) {
			add(wordHash(word))
		}
	}
	b.text = append(b.text, cell...)
	b.ends = binary.LittleEndian.AppendUint32(b.ends, uint32(len(b.text)))
	b.Cells++
}

// encode writes a checksum, the heading as a line of JSON, the entries, the ends and the text.
func (b *builder) encode() ([]byte, error) {
	slices.Sort(b.entries)
	b.entries = slices.Compact(b.entries)
	b.Entries = len(b.entries)
	line, err := json.Marshal(b.heading)
	content := make([]byte, crc32.Size, crc32.Size+len(line)+1+8*b.Entries+len(b.ends)+len(b.text))
	content = append(append(content, line...), '\n')
	for _, entry := range b.entries {
		content = binary.LittleEndian.AppendUint64(content, entry)
	}
	content = append(append(content, b.ends...), b.text...)
	binary.LittleEndian.PutUint32(content, crc32.ChecksumIEEE(content[crc32.Size:]))
	return content, err
}

// decode returns an index that lies in content, or nil if that is damaged.
func decode(content []byte) *Index {
	if len(content) < crc32.Size || binary.LittleEndian.Uint32(content) != crc32.ChecksumIEEE(content[crc32.Size:]) {
		return nil
	}
	index := &Index{}
	line, rest, _ := bytes.Cut(content[crc32.Size:], []byte("\n"))
	if json.Unmarshal(line, &index.heading) != nil || len(rest) < 8*index.Entries+4*index.Cells {
		return nil
	}
	index.entries, rest = rest[:8*index.Entries], rest[8*index.Entries:]
	index.ends, index.text = rest[:4*index.Cells], rest[4*index.Cells:]
	return index
}

func (x *Index) cell(number int) string {
	defer runtime.KeepAlive(x) // Its file is unmapped once it is unreachable.
	var start uint32
	if number > 0 {
		start = binary.LittleEndian.Uint32(x.ends[4*number-4:])
	}
	return string(x.text[start:binary.LittleEndian.Uint32(x.ends[4*number:])])
}

// cellsUnder returns the numbers of the cells that were entered under a hash, or nothing if they are more than most.
func (x *Index) cellsUnder(hash uint32, most int) (numbers []int) {
	defer runtime.KeepAlive(x)
	entry := func(position int) uint64 { return binary.LittleEndian.Uint64(x.entries[8*position:]) }
	holds := func(position int) bool { return position < x.Entries && uint32(entry(position)>>32) == hash }
	position := sort.Search(x.Entries, func(position int) bool { return entry(position) >= uint64(hash)<<32 })
	if !holds(position) || holds(position+most) {
		return nil
	}
	for ; holds(position); position++ {
		numbers = append(numbers, int(uint32(entry(position))))
	}
	return numbers
}

// columnOf returns the position of a cell's column.
func (x *Index) columnOf(number int) int {
	return sort.Search(len(x.Columns), func(position int) bool { return x.Columns[position].End > number })
}

// find returns the position of a column, or -1.
func (x *Index) find(table, name string) int {
	if x == nil {
		return -1
	}
	return dataset.IndexOfName(x.Columns, table+"\x00"+name, func(c *column) string { return c.Table + "\x00" + c.Name })
}

// Column returns a column's distinct text cells, sorted, and whether it has no others. The table goes by its FullName.
// Of a large column it returns the first 50,000 that were met. A nil Index has no cells.
func (x *Index) Column(table, name string) (cells []string, complete bool) {
	const most = 50_000
	position := x.find(table, name)
	if position < 0 {
		return nil, false
	}
	own := x.Columns[position]
	for number := own.First; number < min(own.End, own.First+most); number++ {
		cells = append(cells, x.cell(number))
	}
	slices.Sort(cells)
	return cells, own.Complete && own.End-own.First <= most
}
