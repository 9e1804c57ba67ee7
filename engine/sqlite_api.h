// The part of SQLite's stable C interface that this package calls. The library
// itself is compiled and linked by go-sqlite3, whose header is not on our path.
#ifndef TEXTSQL_SQLITE_API_H
#define TEXTSQL_SQLITE_API_H

typedef struct sqlite3 sqlite3;
typedef struct sqlite3_stmt sqlite3_stmt;
typedef struct sqlite3_value sqlite3_value;
typedef struct sqlite3_context sqlite3_context;
typedef long long sqlite3_int64;

typedef struct {
  void *(*xMalloc)(int);
  void (*xFree)(void *);
  void *(*xRealloc)(void *, int);
  int (*xSize)(void *);
  int (*xRoundup)(int);
  int (*xInit)(void *);
  void (*xShutdown)(void *);
  void *pAppData;
} sqlite3_mem_methods;

// Version 3 of a file's methods. Only xFetch, which hands out mapped pages, is called from here.
typedef struct sqlite3_file sqlite3_file;
typedef struct {
  int iVersion;
  void (*others[16])(void);
  int (*xFetch)(sqlite3_file *, sqlite3_int64, int, void **);
  void (*xUnfetch)(void);
} sqlite3_io_methods;
struct sqlite3_file {
  const sqlite3_io_methods *pMethods;
};

enum { SQLITE_OK = 0, SQLITE_ERROR = 1, SQLITE_NOMEM = 7, SQLITE_TOOBIG = 18, SQLITE_ROW = 100, SQLITE_DONE = 101 };
enum { SQLITE_IOERR = 10, SQLITE_CORRUPT = 11, SQLITE_FULL = 13, SQLITE_CANTOPEN = 14, SQLITE_NOTADB = 26 };
enum { SQLITE_INTEGER = 1, SQLITE_FLOAT = 2, SQLITE_TEXT = 3, SQLITE_BLOB = 4, SQLITE_NULL = 5 };
enum { SQLITE_DENY = 1, SQLITE_IGNORE = 2 };
enum { SQLITE_INSERT = 18, SQLITE_PRAGMA = 19, SQLITE_SELECT = 21, SQLITE_TRANSACTION = 22 };
enum { SQLITE_ATTACH = 24, SQLITE_CREATE_VTABLE = 29, SQLITE_FUNCTION = 31 };
enum { SQLITE_CONFIG_MALLOC = 4, SQLITE_CONFIG_PAGECACHE = 7, SQLITE_CONFIG_MEMSTATUS = 9 };
enum { SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE = 1006, SQLITE_DBCONFIG_DEFENSIVE = 1010, SQLITE_DBCONFIG_FP_DIGITS = 1023 };
enum { SQLITE_OPEN_READONLY = 0x1, SQLITE_OPEN_READWRITE = 0x2, SQLITE_OPEN_URI = 0x40, SQLITE_OPEN_NOMUTEX = 0x8000 };
enum { SQLITE_UTF8 = 0x1, SQLITE_DETERMINISTIC = 0x800, SQLITE_INNOCUOUS = 0x200000 };
enum { SQLITE_DESERIALIZE_FREEONCLOSE = 1, SQLITE_DESERIALIZE_READONLY = 4 };
enum { SQLITE_LIMIT_ATTACHED = 7, SQLITE_FCNTL_FILE_POINTER = 7 };

const char *sqlite3_libversion(void);
int sqlite3_libversion_number(void);
int sqlite3_compileoption_used(const char *);
int sqlite3_config(int, ...);
void *sqlite3_malloc64(unsigned long long);
void sqlite3_free(void *);
int sqlite3_sleep(int);
int sqlite3_stricmp(const char *, const char *);

int sqlite3_open_v2(const char *, sqlite3 **, int, const char *);
int sqlite3_close_v2(sqlite3 *);
int sqlite3_db_config(sqlite3 *, int, ...);
int sqlite3_file_control(sqlite3 *, const char *, int, void *);
int sqlite3_limit(sqlite3 *, int, int);
const char *sqlite3_errmsg(sqlite3 *);
void sqlite3_interrupt(sqlite3 *);
int sqlite3_busy_handler(sqlite3 *, int (*)(void *, int), void *);
void sqlite3_progress_handler(sqlite3 *, int, int (*)(void *), void *);
int sqlite3_set_authorizer(sqlite3 *, int (*)(void *, int, const char *, const char *, const char *, const char *), void *);
int sqlite3_exec(sqlite3 *, const char *, int (*)(void *, int, char **, char **), void *, char **);
int sqlite3_get_autocommit(sqlite3 *);
unsigned char *sqlite3_serialize(sqlite3 *, const char *, sqlite3_int64 *, unsigned);
int sqlite3_deserialize(sqlite3 *, const char *, unsigned char *, sqlite3_int64, sqlite3_int64, unsigned);

int sqlite3_prepare_v2(sqlite3 *, const char *, int, sqlite3_stmt **, const char **);
int sqlite3_stmt_readonly(sqlite3_stmt *);
int sqlite3_step(sqlite3_stmt *);
int sqlite3_reset(sqlite3_stmt *);
int sqlite3_finalize(sqlite3_stmt *);
int sqlite3_column_count(sqlite3_stmt *);
const char *sqlite3_column_name(sqlite3_stmt *, int);
sqlite3_value *sqlite3_column_value(sqlite3_stmt *, int);
int sqlite3_bind_parameter_count(sqlite3_stmt *);
int sqlite3_bind_null(sqlite3_stmt *, int);
int sqlite3_bind_int64(sqlite3_stmt *, int, sqlite3_int64);
int sqlite3_bind_double(sqlite3_stmt *, int, double);
int sqlite3_bind_text(sqlite3_stmt *, int, const char *, int, void (*)(void *));
int sqlite3_bind_blob(sqlite3_stmt *, int, const void *, int, void (*)(void *));

int sqlite3_value_type(sqlite3_value *);
int sqlite3_value_numeric_type(sqlite3_value *);
sqlite3_int64 sqlite3_value_int64(sqlite3_value *);
double sqlite3_value_double(sqlite3_value *);
const unsigned char *sqlite3_value_text(sqlite3_value *);
const void *sqlite3_value_blob(sqlite3_value *);
int sqlite3_value_bytes(sqlite3_value *);

int sqlite3_create_function(sqlite3 *, const char *, int, int, void *, void (*)(sqlite3_context *, int, sqlite3_value **),
                            void (*)(sqlite3_context *, int, sqlite3_value **), void (*)(sqlite3_context *));
void *sqlite3_user_data(sqlite3_context *);
void sqlite3_result_int64(sqlite3_context *, sqlite3_int64);
void sqlite3_result_double(sqlite3_context *, double);

#endif
