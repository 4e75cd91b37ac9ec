// Where Emscripten's C library differs from WASI's. A package that imports NAME gets the export `emscripten.NAME`.
// `linker/src/reviewed.txt` lists what is the same in both.

#include <errno.h>
#include <fcntl.h>
#include <math.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"

#define ADAPTER(name) EXPORT("emscripten." name)

// Clocks are numbers in Emscripten and addresses in WASI.
static clockid_t clock_numbered(int number) { return number == 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC; }

ADAPTER("clock_gettime") int read_clock(int clock, struct timespec *out) {
  return clock_gettime(clock_numbered(clock), out);
}

ADAPTER("clock_getres") int read_resolution(int clock, struct timespec *out) {
  return clock_getres(clock_numbered(clock), out);
}

// With one thread nothing can signal, so no wait ever reads this clock.
ADAPTER("pthread_condattr_setclock") int set_wait_clock(void *, int) { return 0; }

ADAPTER("pthread_cond_timedwait") int wait_for_signal(void *, void *, const void *) { return ETIMEDOUT; }

// In microseconds, and 32 bits wide.
ADAPTER("clock") int32_t processor_time(void) { return (int32_t)(abi_call_with_number(OP_CLOCK, RUN_CLOCK) / 1000); }

// WASI's `struct tm` has nanoseconds at its end, and Emscripten's does not.
enum { TM_BYTES = offsetof(struct tm, __tm_nsec) };

static struct tm widened(const void *time) {
  struct tm wide = {0};
  memcpy(&wide, time, TM_BYTES);
  return wide;
}

ADAPTER("gmtime_r") void *to_calendar(const time_t *time, void *out) {
  struct tm wide;
  return gmtime_r(time, &wide) ? memcpy(out, &wide, TM_BYTES) : NULL;
}

ADAPTER("timegm") time_t from_calendar(void *time) {
  struct tm wide = widened(time);
  time_t seconds = timegm(&wide);
  memcpy(time, &wide, TM_BYTES);
  return seconds;
}

// Local time is UTC.
ADAPTER("localtime_r") void *to_local_calendar(const time_t *time, void *out) { return to_calendar(time, out); }

ADAPTER("mktime") time_t from_local_calendar(void *time) { return from_calendar(time); }

ADAPTER("tzset") void read_time_zone(void) {}

ADAPTER("strftime") size_t format_time(char *out, size_t capacity, const char *format, const void *time) {
  struct tm wide = widened(time);
  return strftime(out, capacity, format, &wide);
}

// Emscripten's flags are those of Linux.
ADAPTER("open") int open_file(const char *path, int flags, ...) {
  static const int ACCESS[] = {O_RDONLY, O_WRONLY, O_RDWR, O_RDWR};
  static const struct {
    int theirs, ours;
  } FLAGS[] = {{0100, O_CREAT}, {0200, O_EXCL}, {01000, O_TRUNC}, {02000, O_APPEND}, {0200000, O_DIRECTORY}};
  int ours = ACCESS[flags & 3];
  for (size_t index = 0; index < sizeof(FLAGS) / sizeof(FLAGS[0]); index++) {
    if (flags & FLAGS[index].theirs) ours |= FLAGS[index].ours;
  }
  return open(path, ours);
}

struct Status {
  uint32_t device, mode, links, user, group, special_device;
  int64_t size;
  int32_t block_size, blocks;
  struct timespec accessed, modified, changed;
  uint64_t inode;
};

static int converted(int status, const struct stat *found, struct Status *out) {
  if (status != 0) return status;
  *out = (struct Status){.device = found->st_dev,
                         .mode = found->st_mode,
                         .links = found->st_nlink,
                         .size = found->st_size,
                         .block_size = found->st_blksize,
                         .blocks = (int32_t)found->st_blocks,
                         .accessed = found->st_atim,
                         .modified = found->st_mtim,
                         .changed = found->st_ctim,
                         .inode = found->st_ino};
  return 0;
}

ADAPTER("stat") int path_status(const char *path, struct Status *out) {
  struct stat found;
  return converted(stat(path, &found), &found, out);
}

ADAPTER("lstat") int link_status(const char *path, struct Status *out) {
  struct stat found;
  return converted(lstat(path, &found), &found, out);
}

ADAPTER("fstat") int file_status(int file, struct Status *out) {
  struct stat found;
  return converted(fstat(file, &found), &found, out);
}

// The first two commands, F_GETFD and F_SETFD, are the same in both.
ADAPTER("fcntl") int control_file(int file, int command, ...) {
  if (command == F_GETFD || command == F_SETFD) return fcntl(file, command, 0);
  errno = ENOTSUP;
  return -1;
}

// Libraries that map a file read it when that fails.
ADAPTER("mmap") intptr_t map_file(void *, size_t, int, int, int, off_t) {
  errno = ENODEV;
  return -1;
}

ADAPTER("munmap") int unmap_file(void *, size_t) { return 0; }

ADAPTER("dup") int duplicate_file(int file) {
  int64_t copy = abi_call_with_number(OP_DUPLICATE, file);
  if (copy < 0) errno = (int)-copy;
  return copy < 0 ? -1 : (int)copy;
}

// Its compiler calls these in the place of printf's family where no `long double` is printed.
#define FORWARD(to, target)                   \
  va_list arguments;                          \
  va_start(arguments, format);                \
  int length = to(target, format, arguments); \
  va_end(arguments);                          \
  return length

ADAPTER("fiprintf") int print_integers(FILE *file, const char *format, ...) { FORWARD(vfprintf, file); }

ADAPTER("__small_fprintf") int print_doubles(FILE *file, const char *format, ...) { FORWARD(vfprintf, file); }

ADAPTER("siprintf") int format_integers(char *out, const char *format, ...) { FORWARD(vsprintf, out); }

ADAPTER("__small_sprintf") int format_doubles(char *out, const char *format, ...) { FORWARD(vsprintf, out); }

// WASI's headers leave these to the compiler.
ADAPTER("__fpclassifyl") int classify_long_double(long double number) { return fpclassify(number); }

ADAPTER("__signbitl") int sign_of_long_double(long double number) { return signbit(number) != 0; }

ADAPTER("getrandom") ssize_t random_bytes(void *out, size_t length, [[maybe_unused]] unsigned flags) {
  enum { MOST_AT_ONCE = 1 << 16 };
  size_t some = length < MOST_AT_ONCE ? length : MOST_AT_ONCE;
  return getentropy(out, some) ? -1 : (ssize_t)some;
}

ADAPTER("abort") _Noreturn void abort_in_package(void) { fail("the native code of a package aborted; see the logs"); }

// The linker calls this where an exception is about to leave a package's code for CPython's.
EXPORT("uncaught_exception") _Noreturn void uncaught_exception(void) {
  fail("the native code of a package threw an exception that it did not catch");
}
