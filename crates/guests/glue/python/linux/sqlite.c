// What SQLite leaves out when it is built for WASI: local time, and locks that readers can share.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "abi.h"

enum { SQLITE_OK = 0, SQLITE_BUSY = 5 };

// Local time

typedef struct Value Value;

const char *sqlite3_value_text(Value *value);
int original_isDate(void *context, int count, Value **arguments, void *date);

static bool converts_zone(Value *modifier) {
  const char *text = sqlite3_value_text(modifier);
  return text && (strcasecmp(text, "localtime") == 0 || strcasecmp(text, "utc") == 0);
}

// Reads the time and the modifiers of any date function. With `localtime` or `utc`, the result would be NULL.
// Local time is UTC, so they have nothing to change. SQLite allows a function 1,000 arguments.
EXPORT("isDate") int read_date(void *context, int count, Value **arguments, void *date) {
  if (count < 2) return original_isDate(context, count, arguments, date);
  Value *kept[count];
  int kept_count = 0;
  for (int index = 0; index < count; index++) {
    if (index == 0 || !converts_zone(arguments[index])) kept[kept_count++] = arguments[index];
  }
  return original_isDate(context, kept_count, kept, date);
}

// Locks
//
// SQLite locks a database by making a folder beside it, so even two readers shut each other out. Here the connections
// of one sandbox share that folder, which still keeps other sandboxes out, and follow SQLite's usual rules among them.

enum { NO_LOCK, SHARED_LOCK, RESERVED_LOCK, PENDING_LOCK, EXCLUSIVE_LOCK };

// The start of SQLite's `unixFile`.
typedef struct {
  void *methods, *file_system, *inode;
  int descriptor;
  uint8_t lock;
  uint16_t flags;
  int last_error;
  const char *lock_folder;
} File;

typedef struct Holder {
  const File *file;
  struct Holder *next;
} Holder;

// The files that have a lock.
static Holder *holders;

int original_dotlockLock(File *file, int lock);
int original_dotlockUnlock(File *file, int lock);
int original_dotlockCheckReservedLock(File *file, int *is_reserved);
int original_dotlockClose(File *file);

static int strongest_lock_of_others(const File *file) {
  int strongest = NO_LOCK;
  for (const Holder *holder = holders; holder; holder = holder->next) {
    const File *other = holder->file;
    if (other != file && other->lock > strongest && strcmp(other->lock_folder, file->lock_folder) == 0) {
      strongest = other->lock;
    }
  }
  return strongest;
}

static int start_reading(File *file, int others) {
  if (others >= PENDING_LOCK) return SQLITE_BUSY;
  int status = others == NO_LOCK ? original_dotlockLock(file, SHARED_LOCK) : SQLITE_OK;
  if (status != SQLITE_OK) return status;
  file->lock = SHARED_LOCK;
  Holder *holder = malloc(sizeof(Holder));
  *holder = (Holder){file, holders};
  holders = holder;
  return SQLITE_OK;
}

static void forget(const File *file) {
  for (Holder **link = &holders; *link; link = &(*link)->next) {
    Holder *holder = *link;
    if (holder->file == file) {
      *link = holder->next;
      free(holder);
      return;
    }
  }
}

// SQLite asks for a shared lock before any other.
EXPORT("dotlockLock") int lock_file(File *file, int lock) {
  if (file->lock >= lock) return SQLITE_OK;
  int others = strongest_lock_of_others(file);
  if (lock == SHARED_LOCK) return start_reading(file, others);
  if (others >= RESERVED_LOCK) return SQLITE_BUSY;
  // A writer that waits for the readers keeps new ones out.
  file->lock = lock == EXCLUSIVE_LOCK && others == SHARED_LOCK ? PENDING_LOCK : lock;
  return file->lock == lock ? SQLITE_OK : SQLITE_BUSY;
}

EXPORT("dotlockUnlock") int unlock_file(File *file, int lock) {
  if (file->lock <= lock) return SQLITE_OK;
  if (lock == NO_LOCK) {
    int status = strongest_lock_of_others(file) == NO_LOCK ? original_dotlockUnlock(file, NO_LOCK) : SQLITE_OK;
    if (status != SQLITE_OK) return status;
    forget(file);
  }
  file->lock = lock;
  return SQLITE_OK;
}

// Unless a writer is at work, SQLite takes a journal to be left from a crash, and rolls it back.
EXPORT("dotlockCheckReservedLock") int check_for_writer(File *file, int *is_reserved) {
  int others = strongest_lock_of_others(file);
  if (others == NO_LOCK) return original_dotlockCheckReservedLock(file, is_reserved);
  *is_reserved = others >= RESERVED_LOCK;
  return SQLITE_OK;
}

// The original has its own copy of the unlocking.
EXPORT("dotlockClose") int close_file(File *file) {
  unlock_file(file, NO_LOCK);
  forget(file);
  return original_dotlockClose(file);
}
