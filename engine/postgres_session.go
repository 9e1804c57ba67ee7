package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"textsql/dataset"
	"textsql/sqlparse"
)

// A postgresSession may lead through PgBouncer, where each transaction gets a connection that other
// clients share. So it keeps nothing beyond a transaction, and clears nothing that may be theirs.
type postgresSession struct {
	connection *pgconn.PgConn
	// seeded is whether the last query may have called setseed.
	seeded bool
}

func dialPostgres(ctx context.Context, address address) (session, error) {
	config, err := pgconn.ParseConfig(address.url.String())
	if err != nil {
		return nil, errParameters
	}
	if reader := address.reader; reader != nil {
		// The default database is named after the URL's user.
		config.Database = cmp.Or(config.Database, config.User)
		config.User, config.Password = reader.Name, reader.Password
	}
	// PgBouncer keeps these two for each client. It would refuse or pass on those of postgresSettings.
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["standard_conforming_strings"] = "on"
	connection, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	// One row cannot outgrow the limit on a whole result unnoticed.
	connection.Frontend().SetMaxBodyLen(DefaultBytes)
	return &postgresSession{connection: connection}, nil
}

func (s *postgresSession) run(ctx context.Context, sql string, visit rowVisitor) error {
	results := s.connection.Exec(ctx, sql)
	for visit != nil && results.NextResult() {
		if err := readPostgresRows(results.ResultReader(), visit); err != nil {
			results.Close()
			return err
		}
	}
	return postgresError(results.Close())
}

const (
	// Cells are read from text, so its form must not depend on the server's settings.
	postgresSettings = `set_config('application_name', 'textsql', true), set_config('DateStyle', 'ISO', true),
set_config('IntervalStyle', 'postgres', true), set_config('bytea_output', 'hex', true), set_config('extra_float_digits', '3', true)`
	postgresTimeout = "set_config('statement_timeout', '%d', true)"
	// Without the extensions' schemas, a citext would silently compare as text.
	postgresSearchPath = `set_config('search_path', concat_ws(', ', %s,
(SELECT string_agg(DISTINCT extnamespace::regnamespace::text, ', ') FROM pg_extension WHERE extnamespace <> 'pg_catalog'::regnamespace)), true)`
)

func (s *postgresSession) enter(ctx context.Context, schema string, timeout time.Duration) error {
	// The SELECT takes the snapshot, after which the transaction cannot be made writable.
	sql := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT " + postgresSettings
	if schema != "" {
		sql += ", " + fmt.Sprintf(postgresSearchPath, sqlparse.QuoteString(QuoteName(dataset.Postgres, schema), dataset.Postgres))
	}
	return s.run(ctx, sql+"; SAVEPOINT entered; SELECT "+fmt.Sprintf(postgresTimeout, serverTimeout(timeout)), nil)
}

func (s *postgresSession) next(ctx context.Context, timeout time.Duration) error {
	return s.run(ctx, "ROLLBACK TO entered; "+s.cleanUp()+", "+fmt.Sprintf(postgresTimeout, serverTimeout(timeout)), nil)
}

// One message keeps the clean-up on the connection that ran the queries.
func (s *postgresSession) leave(ctx context.Context) bool {
	return s.connection.TxStatus() == 'I' || s.run(ctx, "ROLLBACK; "+s.cleanUp(), nil) == nil
}

// cleanUp returns a SELECT that undoes what outlives a rollback.
func (s *postgresSession) cleanUp() string {
	sql := "SELECT pg_advisory_unlock_all()"
	if s.seeded {
		sql += fmt.Sprintf(", setseed(%v)", rand.Float64())
	}
	return sql
}

// The server describes the statement before it runs. One with no columns is no
// query; one with columns that writes is stopped by the transaction.
func (s *postgresSession) query(ctx context.Context, sql string, visit rowVisitor) (heading, error) {
	s.seeded = strings.Contains(strings.ToLower(sql), "setseed")
	description, err := s.connection.Prepare(ctx, "", sql, nil)
	if err != nil {
		return heading{}, postgresError(err)
	}
	if len(description.Fields) == 0 {
		return heading{}, rejection{errNotAQuery}
	}
	var columns heading
	for _, field := range description.Fields {
		columns.add(field.Name, field.DataTypeOID == pgtype.Float4OID, s.form(field.DataTypeOID))
	}
	return columns, readPostgresRows(s.connection.ExecPrepared(ctx, "", nil, nil, nil), visit)
}

// pgx has no name for money and its array.
const moneyOID, moneyArrayOID = 790, 791

// postgresForms leaves out the types whose equal values are written alike, such as enums and uuids.
var postgresForms = map[uint32]form{
	pgtype.TimestampOID: momentForm, pgtype.TimestampArrayOID: arrayForm(momentForm),
	pgtype.IntervalOID: intervalForm, pgtype.IntervalArrayOID: arrayForm(intervalForm),
	pgtype.JSONOID: jsonForm, pgtype.JSONArrayOID: arrayForm(jsonForm),
	pgtype.JSONBOID: jsonForm, pgtype.JSONBArrayOID: arrayForm(jsonForm),
	pgtype.BPCharOID: paddedForm, pgtype.BPCharArrayOID: arrayForm(paddedForm),
	moneyOID: moneyForm, moneyArrayOID: arrayForm(moneyForm),
	pgtype.NumericArrayOID: arrayForm(decimalForm), pgtype.Float4ArrayOID: arrayForm(decimalForm), pgtype.Float8ArrayOID: arrayForm(decimalForm),
}

func (s *postgresSession) form(kind uint32) form {
	if kind != pgtype.TimestamptzOID && kind != pgtype.TimestamptzArrayOID {
		return postgresForms[kind]
	}
	zone, err := time.LoadLocation(s.connection.ParameterStatus("TimeZone"))
	if err != nil {
		// A bare offset, such as <+02>-02, repeats no hour.
		zone = time.UTC
	}
	if kind == pgtype.TimestamptzArrayOID {
		return arrayForm(zonedForm(zone))
	}
	return zonedForm(zone)
}

func (s *postgresSession) interrupt(ctx context.Context) { _ = s.connection.CancelRequest(ctx) }

// The server drops a cancel request that comes before the statement runs, so it is
// repeated until pgx has seen the server hang up. If all fail, statement_timeout ends the query.
func (s *postgresSession) abort(ctx context.Context) {
	for s.connection.CancelRequest(ctx) == nil && s.connection.IsClosed() {
		select {
		case <-s.connection.CleanupDone():
			return
		case <-time.After(interruptPause):
		}
	}
}

func (s *postgresSession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	s.connection.Close(ctx)
}

// The codes are those of https://www.postgresql.org/docs/current/errcodes-appendix.html.
func postgresError(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case ok && slices.Contains([]string{"40001", "40P01", "55P03"}, failure.Code): // conflict with recovery, deadlock, lock wait
		return conflict(failure.Message)
	case !ok, failure.SeverityUnlocalized != "ERROR", failure.Code == "57014": // cancelled, perhaps by another session
		return err
	case slices.Contains([]string{"53100", "58030", "XX001", "XX002"}, failure.Code): // full or failing disk, damaged data or index
		return fmt.Errorf("%w: %s", ErrUnavailable, failure.Message)
	case failure.Code == "25006", failure.Code == "42501": // read-only transaction, no privilege
		return refusal(failure.Message)
	case failure.Code == "2BP01": // Only the detail says what depends on an object.
		return rejection{fmt.Errorf("%s: %s", failure.Message, failure.Detail)}
	default:
		return rejection{errors.New(failure.Message)}
	}
}

func readPostgresRows(reader *pgconn.ResultReader, visit rowVisitor) error {
	for reader.NextRow() {
		fields := reader.FieldDescriptions()
		row := make([]dataset.Value, len(fields))
		for i, text := range reader.Values() {
			if text != nil {
				row[i] = postgresCell(fields[i].DataTypeOID, text)
			}
		}
		if err := visit(row); err != nil {
			_, _ = reader.Close()
			return err
		}
	}
	_, err := reader.Close()
	return postgresError(err)
}

func postgresCell(kind uint32, text []byte) dataset.Value {
	switch kind {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.OIDOID:
		return parseNumber(string(text))
	case pgtype.Float4OID, pgtype.Float8OID:
		return parseFloat(string(text))
	case pgtype.BoolOID:
		return truth(string(text) == "t")
	case pgtype.TimestamptzOID:
		return strings.TrimSuffix(string(text), "+00")
	case pgtype.ByteaOID:
		if blob, err := hex.DecodeString(strings.TrimPrefix(string(text), `\x`)); err == nil {
			return blob
		}
	}
	return string(text)
}

// load streams binary COPY, which spares both sides the text form of numbers.
// FREEZE, allowed because the table is new in this transaction, spares the
// first reader from rewriting every page.
func (s *postgresSession) load(ctx context.Context, schema string, table *TablePlan, rows rowSource) error {
	options := "FORMAT binary, FREEZE"
	if table.Name == manifestTable {
		options = "FORMAT binary"
	}
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := writeCopy(bufio.NewWriterSize(writer, 60<<10), table, rows)
		writer.CloseWithError(err)
		written <- err
	}()
	_, err := s.connection.CopyFrom(ctx, reader, fmt.Sprintf("COPY %s FROM STDIN (%s)",
		qualify(dataset.Postgres, schema, table.Name), options))
	reader.Close()
	if err := <-written; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return postgresError(err)
}

// The format is in https://www.postgresql.org/docs/current/sql-copy.html.
func writeCopy(writer *bufio.Writer, table *TablePlan, rows rowSource) error {
	_, _ = writer.WriteString("PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00")
	var tuple []byte
	err := rows(func(row []dataset.Value) error {
		tuple = binary.BigEndian.AppendUint16(tuple[:0], uint16(len(row)))
		for i, cell := range row {
			tuple = appendCopyCell(tuple, table.Columns[i].Kind, cell)
		}
		_, err := writer.Write(tuple)
		return err
	})
	if err != nil {
		return err
	}
	_, _ = writer.WriteString("\xff\xff")
	return writer.Flush()
}

func appendCopyCell(tuple []byte, kind Kind, cell dataset.Value) []byte {
	const year2000, day = 946_684_800, 24 * 60 * 60
	order := binary.BigEndian
	switch cell := cell.(type) {
	case int64:
		return order.AppendUint64(order.AppendUint32(tuple, 8), uint64(cell))
	case float64:
		return order.AppendUint64(order.AppendUint32(tuple, 8), math.Float64bits(cell))
	case []byte:
		return append(order.AppendUint32(tuple, uint32(len(cell))), cell...)
	case string:
		if kind == Text {
			return append(order.AppendUint32(tuple, uint32(len(cell))), cell...)
		}
		moment, _ := parseMoment(kind, cell)
		seconds := moment.Unix() - year2000
		if kind == Date {
			return order.AppendUint32(order.AppendUint32(tuple, 4), uint32(seconds/day))
		}
		return order.AppendUint64(order.AppendUint32(tuple, 8), uint64(seconds*1e6))
	default:
		return order.AppendUint32(tuple, math.MaxUint32)
	}
}
