#include "sqlite_bridge.h"

#include <stdlib.h>
#include <string.h>

// SQLite's own heap limit is shared by the process, so one greedy query would
// fail its neighbours, and the count behind it takes a global lock on every
// allocation. A call from Go stays on one thread, so a count per thread avoids both.
static const int64_t UNLIMITED = INT64_MAX / 2;
static __thread int64_t heap_left = INT64_MAX / 2;

// Each block starts with its size. SQLite asks for no more than 8-byte alignment.
static int heap_size(void *block) { return block ? (int)((int64_t *)block)[-1] : 0; }

static void *heap_resize(void *block, int size) {
  int64_t growth = (int64_t)size - heap_size(block);
  if (growth > heap_left) return NULL;
  size_t total = (size_t)size + sizeof(int64_t);
  int64_t *header = block ? realloc((int64_t *)block - 1, total) : malloc(total);
  if (!header) return NULL;
  heap_left -= growth;
  *header = size;
  return header + 1;
}

static void *heap_allocate(int size) { return heap_resize(NULL, size); }

static void heap_free(void *block) {
  heap_left += heap_size(block);
  free((int64_t *)block - 1);
}

static int heap_round(int size) { return (size + 7) & ~7; }
static int heap_start(void *unused) { return SQLITE_OK; }

int bridge_configure(const bridge_library *library) {
  static const sqlite3_mem_methods heap = {heap_allocate, heap_free, heap_resize, heap_size, heap_round, heap_start};
  library->config(SQLITE_CONFIG_MEMSTATUS, 0);
  // Otherwise every temporary table of every query starts by reserving 20 pages.
  library->config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
  return library->config(SQLITE_CONFIG_MALLOC, &heap);
}

// SQLite takes its settings only before its first use, and a program that
// imports us may use it while Go is still initialising packages.
__attribute__((constructor)) static void configure(void) { bridge_configure(&bridge_own_library); }

const char *bridge_version(const bridge_library *library) { return library->libversion(); }
const char *bridge_message(bridge_connection *connection) { return connection->library->errmsg(connection->database); }

enum { GUARD_OFF, GUARD_BUILD, GUARD_EXPECT_SELECT, GUARD_INSIDE_SELECT, GUARD_DENY_ALL };

static int listed(const char *name, const char *const *list) {
  for (; *list; list++)
    if (sqlite3_stricmp(name, *list) == 0) return 1;
  return 0;
}

// A query is a statement whose first action is SELECT. The actions after it
// include those that virtual tables prepare for themselves (an R-tree prepares
// writes that it never runs), so only what a query can reach is checked there.
static int allowed(bridge_connection *connection, int action, const char *first, const char *second, const char *schema) {
  static const char *const unsafe_functions[] = {"load_extension", "fts3_tokenizer", NULL};
  static const char *const describing_pragmas[] = {"table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list",
                                                   "index_info", "index_xinfo", "page_size",  "data_version",     NULL};
  switch (connection->guard) {
  case GUARD_OFF:
    return 1;
  case GUARD_BUILD:
    if (action == SQLITE_FUNCTION) return !listed(second, unsafe_functions);
    // Other connections would not see what is temporary. Making it starts with an INSERT into temp's catalogue.
    if (action == SQLITE_INSERT && schema && strcmp(schema, "temp") == 0) return 0;
    return action != SQLITE_ATTACH && action != SQLITE_CREATE_VTABLE && action != SQLITE_TRANSACTION;
  case GUARD_EXPECT_SELECT:
    connection->guard = action == SQLITE_SELECT ? GUARD_INSIDE_SELECT : GUARD_DENY_ALL;
    return action == SQLITE_SELECT;
  case GUARD_INSIDE_SELECT:
    if (action == SQLITE_FUNCTION) return !listed(second, unsafe_functions);
    return action != SQLITE_PRAGMA || listed(first, describing_pragmas);
  default:
    return 0;
  }
}

static int authorize(void *data, int action, const char *first, const char *second, const char *schema, const char *view) {
  bridge_connection *connection = data;
  // A dump has pragmas, BEGIN and COMMIT, and needs none of them.
  int is_needless = action == SQLITE_PRAGMA || (action == SQLITE_TRANSACTION && strcmp(first, "ROLLBACK") != 0);
  if (connection->guard == GUARD_BUILD && is_needless) return SQLITE_IGNORE;
  if (allowed(connection, action, first, second, schema)) return SQLITE_OK;
  connection->denied = 1;
  return SQLITE_DENY;
}

static int is_stopped(bridge_connection *connection) { return __atomic_load_n(&connection->stopped, __ATOMIC_RELAXED); }

enum { PROGRESS_INTERVAL = 1000 };

static int on_progress(void *data) {
  bridge_connection *connection = data;
  connection->steps_left -= PROGRESS_INTERVAL;
  return connection->steps_left < 0 || is_stopped(connection);
}

// A writer in another process is waited for until the query's deadline.
static int on_busy(void *connection, int attempts) {
  sqlite3_sleep(2);
  return !is_stopped(connection);
}

// SQLite forgets an interrupt that arrives just before a statement starts; the flag covers that gap.
void bridge_stop(bridge_connection *connection) {
  __atomic_store_n(&connection->stopped, 1, __ATOMIC_RELAXED);
  connection->library->interrupt(connection->database);
}

int bridge_open(bridge_connection *connection, const char *uri, int writable) {
  int flags = (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
  int code = connection->library->open_v2(uri, &connection->database, flags, NULL);
  if (code != SQLITE_OK) return code;
  sqlite3 *database = connection->database;
  connection->library->db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
  connection->library->db_config(database, SQLITE_DBCONFIG_DEFENSIVE, !writable, NULL);
  // Published scores come from versions that wrote 15 digits when turning a float into text.
  connection->library->db_config(database, SQLITE_DBCONFIG_FP_DIGITS, 15, NULL);
  // ATTACH and VACUUM INTO are the ways to other files, for a trusted script too.
  connection->library->limit(database, SQLITE_LIMIT_ATTACHED, 0);
  connection->library->set_authorizer(database, authorize, connection);
  connection->library->progress_handler(database, PROGRESS_INTERVAL, on_progress, connection);
  connection->library->busy_handler(database, on_busy, connection);
  if (connection->library != &bridge_own_library) return SQLITE_OK;
  bridge_add_prefetch(database, &connection->prefetcher);
  return bridge_add_math(database);
}

int bridge_load(bridge_connection *connection, const void *image, int64_t size) {
  if (size == 0) return SQLITE_OK;
  unsigned char *copy = sqlite3_malloc64(size);
  if (!copy) return SQLITE_NOMEM;
  memcpy(copy, image, size);
  return sqlite3_deserialize(connection->database, "main", copy, size, size,
                             SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY);
}

void bridge_close(bridge_connection *connection) {
  connection->library->close_v2(connection->database);
  free(connection->cells.data);
  free(connection->text.data);
  free(connection);
}

int bridge_execute(bridge_connection *connection, const char *script) {
  connection->steps_left = UNLIMITED;
  return connection->library->exec(connection->database, script, NULL, NULL, NULL);
}

// The script runs in a transaction that stays open, so that bridge_clear can undo it.
// Pages in memory come from the heap, so its limit also bounds the database.
int bridge_build(bridge_connection *connection, const char *script, bridge_limits limits) {
  sqlite3_db_config(connection->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  int code = bridge_execute(connection, "BEGIN");
  if (code != SQLITE_OK) return code;
  connection->guard = GUARD_BUILD;
  connection->denied = 0;
  connection->steps_left = limits.steps;
  heap_left = limits.heap;
  code = sqlite3_exec(connection->database, script, NULL, NULL, NULL);
  heap_left = UNLIMITED;
  connection->guard = GUARD_OFF;
  if (connection->denied) return BRIDGE_FORBIDDEN;
  return connection->steps_left < 0 ? BRIDGE_TOO_MANY_STEPS : code;
}

int bridge_clear(bridge_connection *connection) {
  connection->guard = GUARD_OFF;
  return is_stopped(connection) ? SQLITE_ERROR : bridge_execute(connection, "ROLLBACK");
}

static int bind_cell(sqlite3_stmt *statement, int position, const bridge_cell *cell, const char *text) {
  double real;
  switch (cell->kind) {
  case SQLITE_INTEGER:
    return sqlite3_bind_int64(statement, position, cell->bits);
  case SQLITE_FLOAT:
    memcpy(&real, &cell->bits, sizeof real);
    return sqlite3_bind_double(statement, position, real);
  case SQLITE_TEXT:
    return sqlite3_bind_text(statement, position, text + cell->bits, cell->length, NULL);
  case SQLITE_BLOB:
    return sqlite3_bind_blob(statement, position, text + cell->bits, cell->length, NULL);
  default:
    return sqlite3_bind_null(statement, position);
  }
}

int bridge_insert(bridge_connection *connection, const char *sql, const bridge_cell *cells, int64_t rows, const char *text) {
  sqlite3_stmt *statement;
  int code = sqlite3_prepare_v2(connection->database, sql, -1, &statement, NULL);
  int width = sqlite3_bind_parameter_count(statement);
  for (; rows > 0 && code == SQLITE_OK; rows--) {
    for (int i = 1; i <= width && code == SQLITE_OK; i++) code = bind_cell(statement, i, cells++, text);
    if (code != SQLITE_OK) break;
    sqlite3_step(statement);
    code = sqlite3_reset(statement);
  }
  sqlite3_finalize(statement);
  return code;
}

static inline int append(bridge_buffer *buffer, const void *data, int64_t length) {
  if (buffer->length + length > buffer->capacity) {
    int64_t capacity = 2 * buffer->capacity + length + 1024;
    char *grown = realloc(buffer->data, capacity);
    if (!grown) return SQLITE_NOMEM;
    buffer->data = grown;
    buffer->capacity = capacity;
  }
  if (length > 0) memcpy(buffer->data + buffer->length, data, length);
  buffer->length += length;
  return SQLITE_OK;
}

static int pack_name(bridge_connection *connection, const char *name) {
  if (!name) return SQLITE_NOMEM;
  bridge_cell cell = {connection->text.length, (int32_t)strlen(name), SQLITE_TEXT};
  int code = append(&connection->text, name, cell.length);
  return code != SQLITE_OK ? code : append(&connection->cells, &cell, sizeof cell);
}

static int pack_value(bridge_connection *connection, sqlite3_value *value) {
  bridge_cell cell = {connection->text.length, 0, connection->library->value_type(value)};
  const void *content = NULL;
  if (cell.kind == SQLITE_INTEGER) {
    cell.bits = connection->library->value_int64(value);
  } else if (cell.kind == SQLITE_FLOAT) {
    double real = connection->library->value_double(value);
    memcpy(&cell.bits, &real, sizeof real);
  } else if (cell.kind != SQLITE_NULL) {
    content = cell.kind == SQLITE_TEXT ? connection->library->value_text(value) : connection->library->value_blob(value);
    cell.length = connection->library->value_bytes(value);
    if (!content && (cell.kind == SQLITE_TEXT || cell.length > 0)) return SQLITE_NOMEM;
  }
  connection->left.bytes -= (int64_t)sizeof cell + cell.length;
  if (connection->left.bytes < 0) return BRIDGE_TOO_MANY_BYTES;
  int code = append(&connection->text, content, cell.length);
  return code != SQLITE_OK ? code : append(&connection->cells, &cell, sizeof cell);
}

// Packs the row that the last step gave, and those after it until the batch is full.
static int pack_rows(bridge_connection *connection, int stepped) {
  sqlite3_stmt *statement = connection->statement;
  for (; stepped == SQLITE_ROW; stepped = connection->library->step(statement)) {
    if (connection->left.rows-- == 0) return BRIDGE_TOO_MANY_ROWS;
    for (int i = 0; i < connection->width; i++) {
      int code = pack_value(connection, connection->library->column_value(statement, i));
      if (code != SQLITE_OK) return code;
    }
    if (connection->cells.length + connection->text.length > BRIDGE_BATCH_BYTES) return BRIDGE_MORE;
  }
  return stepped == SQLITE_DONE || connection->steps_left < 0 ? SQLITE_OK : stepped;
}

static int pack_first_batch(bridge_connection *connection) {
  // The first step compiles the statement again if the schema has changed, so names come after it.
  int stepped = connection->library->step(connection->statement), code = SQLITE_OK;
  connection->width = connection->library->column_count(connection->statement);
  for (int i = 0; i < connection->width && code == SQLITE_OK; i++)
    code = pack_name(connection, connection->library->column_name(connection->statement, i));
  return code != SQLITE_OK ? code : pack_rows(connection, stepped);
}

// Whether anything but comments and semicolons is left. Some pragmas act while
// they are compiled, so the authorizer turns everything down.
static int holds_statement(bridge_connection *connection, const char *tail) {
  int guard = connection->guard, found = 0;
  connection->guard = GUARD_DENY_ALL;
  while (*tail && !found) {
    sqlite3_stmt *statement;
    found = connection->library->prepare_v2(connection->database, tail, -1, &statement, &tail) != SQLITE_OK || statement;
    connection->library->finalize(statement);
  }
  connection->guard = guard;
  return found;
}

static int check(bridge_connection *connection, sqlite3_stmt *statement, const char *tail) {
  if (!statement) return BRIDGE_EMPTY;
  if (connection->guard != GUARD_INSIDE_SELECT || !connection->library->stmt_readonly(statement)) return BRIDGE_NOT_A_QUERY;
  if (holds_statement(connection, tail)) return BRIDGE_SECOND_STATEMENT;
  // Left unbound, a placeholder would quietly be NULL.
  return connection->library->bind_parameter_count(statement) > 0 ? BRIDGE_PLACEHOLDER : SQLITE_OK;
}

void bridge_finish(bridge_connection *connection) {
  connection->library->finalize(connection->statement);
  connection->statement = NULL;
}

// Go may ask for the next batch from another thread, so the query takes its count of the heap along.
static void begin_batch(bridge_connection *connection) {
  connection->cells.length = connection->text.length = 0;
  heap_left = connection->heap_left;
}

static int end_batch(bridge_connection *connection, int code) {
  connection->heap_left = heap_left;
  heap_left = UNLIMITED;
  if (code != BRIDGE_MORE) bridge_finish(connection);
  return code > SQLITE_OK && connection->denied ? BRIDGE_NOT_A_QUERY : code;
}

int bridge_query(bridge_connection *connection, const char *sql, bridge_limits limits) {
  connection->guard = GUARD_EXPECT_SELECT;
  connection->denied = 0;
  connection->left = limits;
  connection->steps_left = UNLIMITED;
  connection->heap_left = limits.heap;
  begin_batch(connection);

  const char *tail;
  int code = connection->library->prepare_v2(connection->database, sql, -1, &connection->statement, &tail);
  if (code == SQLITE_OK) code = check(connection, connection->statement, tail);
  if (limits.steps > 0) connection->steps_left = limits.steps;
  return end_batch(connection, code == SQLITE_OK ? pack_first_batch(connection) : code);
}

int bridge_next(bridge_connection *connection) {
  begin_batch(connection);
  return end_batch(connection, pack_rows(connection, connection->library->step(connection->statement)));
}
