// A scan of a large mapped file spends half its time waiting for memory: SQLite
// reads the rows of a page from its end to its start, which the processor does
// not foresee. So when pages are fetched in sequence, the next is asked for early.
#include "sqlite_bridge.h"

enum { CACHE_LINE = 64 };

static int fetch(sqlite3_file *file, sqlite3_int64 offset, int size, void **page) {
  bridge_prefetcher *prefetcher = (bridge_prefetcher *)file->pMethods;
  int code = prefetcher->original->xFetch(file, offset, size, page);
  if (code != SQLITE_OK || !*page) return code;
  // A join fetches other pages between those of its scan, so several are remembered.
  const uint32_t count = sizeof prefetcher->recent / sizeof *prefetcher->recent, number = offset / size;
  if (prefetcher->recent[(number - 1) % count] == number - 1 && prefetcher->recent[number % count] != number)
    for (int at = 0; at < size; at += CACHE_LINE) __builtin_prefetch((char *)*page + size + at); // harmless past the mapping
  prefetcher->recent[number % count] = number;
  return code;
}

void bridge_add_prefetch(sqlite3 *database, bridge_prefetcher *prefetcher) {
  sqlite3_file *file = 0;
  sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  // A database in memory has no file, and a later version of the methods would be longer than ours.
  if (!file || !file->pMethods || file->pMethods->iVersion != 3) return;
  prefetcher->original = file->pMethods;
  prefetcher->methods = *file->pMethods;
  prefetcher->methods.xFetch = fetch;
  file->pMethods = &prefetcher->methods;
}
