// go-sqlite3 compiles FTS5 only under a build tag, which neither a plain build nor an
// importer gives. A database that needs it is read by the system's SQLite, as Python's
// sqlite3 reads it, through the same bridge and so under the same guard and limits.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

#include "sqlite_bridge.h"

#define OWN(name) sqlite3_##name,
const bridge_library bridge_own_library = {BRIDGE_FUNCTIONS(OWN)};

#ifdef __APPLE__
#define SYSTEM_LIBRARY "/usr/lib/libsqlite3.dylib"
#else
#define SYSTEM_LIBRARY "libsqlite3.so.0"
#endif

// The library's calls to itself must not reach the SQLite that is compiled in.
#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 0
#endif

// Older versions lack pragma_table_list, which tells shadow tables from the others.
enum { OLDEST_VERSION = 3037000 };

const bridge_library *bridge_full_text_library(void) {
  static bridge_library system;
  if (sqlite3_compileoption_used("ENABLE_FTS5")) return &bridge_own_library;
  void *handle = dlopen(SYSTEM_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (!handle) return NULL;
#define LOAD(name) \
  if (!(system.name = dlsym(handle, "sqlite3_" #name))) return NULL;
  BRIDGE_FUNCTIONS(LOAD)
  if (system.libversion_number() < OLDEST_VERSION || !system.compileoption_used("ENABLE_FTS5")) return NULL;
  return bridge_configure(&system) == SQLITE_OK ? &system : NULL;
}
