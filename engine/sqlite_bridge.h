// The bridge hands rows to Go in batches, since a call for each cell would cost
// more than SQLite's own work.
#ifndef TEXTSQL_SQLITE_BRIDGE_H
#define TEXTSQL_SQLITE_BRIDGE_H

#include <stdint.h>

#include "sqlite_api.h"

// A library is one copy of SQLite: what reading a file calls of it.
#define BRIDGE_FUNCTIONS(X) \
  X(bind_parameter_count) X(busy_handler) X(close_v2) X(column_count) X(column_name) X(column_value) \
  X(compileoption_used) X(config) X(db_config) X(errmsg) X(exec) X(finalize) X(interrupt) X(libversion) \
  X(libversion_number) X(limit) X(open_v2) X(prepare_v2) X(progress_handler) X(set_authorizer) X(step) X(stmt_readonly) \
  X(value_blob) X(value_bytes) X(value_double) X(value_int64) X(value_text) X(value_type)
#define BRIDGE_FIELD(name) __typeof__(sqlite3_##name) *name;
typedef struct {
  BRIDGE_FUNCTIONS(BRIDGE_FIELD)
} bridge_library;

extern const bridge_library bridge_own_library;
// Returns one that has FTS5, or NULL. Call it once.
const bridge_library *bridge_full_text_library(void);
int bridge_configure(const bridge_library *);
const char *bridge_version(const bridge_library *);

// The bridge's own outcomes, beside SQLite's result codes.
enum {
  BRIDGE_EMPTY = -1,
  BRIDGE_NOT_A_QUERY = -2,
  BRIDGE_SECOND_STATEMENT = -3,
  BRIDGE_PLACEHOLDER = -4,
  BRIDGE_TOO_MANY_ROWS = -5,
  BRIDGE_TOO_MANY_BYTES = -6,
  BRIDGE_MORE = -7, // a batch is ready, and bridge_next gives the next
  BRIDGE_FORBIDDEN = -8,
  BRIDGE_TOO_MANY_STEPS = -9,
};

// What SQLite may allocate for one query. Sorts and temporary tables spill to disk long before.
enum { BRIDGE_HEAP_LIMIT = 512 << 20 };

// A batch ends past this size, so that it is still in the processor's cache when Go reads it.
enum { BRIDGE_BATCH_BYTES = 128 << 10 };

typedef struct {
  int64_t bits;   // an integer, the bits of a float, or an offset into the text
  int32_t length; // of a text or blob
  int32_t kind;   // SQLITE_INTEGER and so on
} bridge_cell;

typedef struct {
  char *data;
  int64_t length, capacity;
} bridge_buffer;

typedef struct {
  int64_t rows, bytes;
  int64_t heap;  // what SQLite may allocate
  int64_t steps; // if not 0, the rows found within this many virtual machine steps are the result
} bridge_limits;

// A file's own methods, with a fetch that reads ahead.
typedef struct {
  sqlite3_io_methods methods; // first, so that a file's methods lead back here
  const sqlite3_io_methods *original;
  uint32_t recent[64]; // pages that were fetched lately, by their low bits
} bridge_prefetcher;

void bridge_add_prefetch(sqlite3 *, bridge_prefetcher *);

typedef struct {
  const bridge_library *library; // its own, for bridge_load and bridge_insert
  sqlite3 *database;
  bridge_prefetcher prefetcher;
  int stopped;        // set from another thread, and never cleared
  int guard;          // what the authorizer allows now
  int denied;         // whether it has turned something down
  int64_t steps_left;
  // The running query, and what it may still use.
  sqlite3_stmt *statement;
  bridge_limits left;
  int64_t heap_left;
  // The last batch. The first starts with a row of column names.
  int width;
  bridge_buffer cells, text;
} bridge_connection;

int bridge_open(bridge_connection *, const char *uri, int writable);
int bridge_load(bridge_connection *, const void *image, int64_t size);
int bridge_execute(bridge_connection *, const char *script);
int bridge_build(bridge_connection *, const char *script, bridge_limits);
int bridge_clear(bridge_connection *);
int bridge_insert(bridge_connection *, const char *sql, const bridge_cell *, int64_t rows, const char *text);
int bridge_query(bridge_connection *, const char *sql, bridge_limits);
int bridge_next(bridge_connection *);
void bridge_finish(bridge_connection *);
const char *bridge_message(bridge_connection *);
void bridge_stop(bridge_connection *);
void bridge_close(bridge_connection *);

int bridge_add_math(sqlite3 *);

#endif
