package heap

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void return_freed(int bytes) {
  mallopt(M_MMAP_THRESHOLD, bytes);
  mallopt(M_TRIM_THRESHOLD, bytes);
}
#else
static void return_freed(int bytes) {}
#endif
*/
import "C"

// ReturnFreed has the large blocks that C code frees go back to the system, for the rest of the process.
// Otherwise glibc keeps, for each thread, about as much as the largest query on it has ever needed.
func ReturnFreed() { C.return_freed(1 << 20) }
