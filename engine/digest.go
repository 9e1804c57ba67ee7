package engine

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"textsql/dataset"
)

// A digest stands for a table's rows, in any order.
type digest struct {
	Rows     int64  `json:"rows"`
	Checksum uint64 `json:"checksum"`
}

type digester struct {
	digest
	// emptyIsNull suits a server that cannot tell the two apart.
	emptyIsNull bool
	buffer      []byte
}

func (d *digester) add(row []dataset.Value) error {
	buffer, order := d.buffer[:0], binary.LittleEndian
	for _, cell := range row {
		switch cell := cell.(type) {
		case int64:
			buffer = order.AppendUint64(append(buffer, 'i'), uint64(cell))
		case float64:
			// The sum turns -0 into 0, which is equal to it.
			buffer = order.AppendUint64(append(buffer, 'f'), math.Float64bits(cell+0))
		case string:
			buffer = appendSized(buffer, 't', cell, d.emptyIsNull)
		case []byte:
			buffer = appendSized(buffer, 'b', cell, d.emptyIsNull)
		default:
			buffer = append(buffer, 'n')
		}
	}
	// A CRC is linear, so it is squared: otherwise cells that changed rows could cancel out.
	sum := uint64(crc32.ChecksumIEEE(buffer)) + 1
	d.Rows, d.Checksum, d.buffer = d.Rows+1, d.Checksum+sum*sum, buffer
	return nil
}

func appendSized[T string | []byte](buffer []byte, tag byte, content T, emptyIsNull bool) []byte {
	if len(content) == 0 && emptyIsNull {
		return append(buffer, 'n')
	}
	return append(binary.AppendUvarint(append(buffer, tag), uint64(len(content))), content...)
}
