// Replaces the C library's file functions with host calls. The guest then holds no descriptors or
// streams, so nothing in an image refers to the sandbox that made it.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "abi.h"

static int refuse(int error_number) {
  errno = error_number;
  return -1;
}

// Turns an ABI result into C's convention of -1 and errno.
static int64_t checked(int64_t result) { return result >= 0 ? result : refuse((int)-result); }

static int on_file(int op, int file, int64_t b) { return (int)checked(abi_call(op, file, b, NULL, 0)); }

static int on_path(int op, int a, int directory, const char *path) {
  return (int)checked(abi_call(op, a, directory, path, strlen(path)));
}

// Takes the reply of `length` bytes, if there is one, and passes `length` on.
static int received(int length, void *address) {
  if (length > 0) abi_receive(address);
  return length;
}

static int status_of(int result) { return result < 0 ? -1 : 0; }

// Open files

EXPORT("__wasilibc_open_nomode") int host_open(const char *path, int flags) {
  return on_path(OP_OPEN, flags, AT_FDCWD, path);
}

EXPORT("open") int host_open_with_mode(const char *path, int flags, ...) { return host_open(path, flags); }

EXPORT("openat") int host_openat(int directory, const char *path, int flags, ...) {
  return on_path(OP_OPEN, flags, directory, path);
}

EXPORT("close") int host_close(int file) { return on_file(OP_CLOSE, file, 0); }

EXPORT("read") ssize_t host_read(int file, void *buffer, size_t length) {
  return received(on_file(OP_READ, file, length), buffer);
}

EXPORT("write") ssize_t host_write(int file, const void *buffer, size_t length) {
  return (ssize_t)checked(abi_call(OP_WRITE, file, 0, buffer, length));
}

// The C library's streams read and write through these two.
static ssize_t transfer_parts(bool is_writing, int file, const struct iovec *parts, int count) {
  ssize_t total = 0;
  for (const struct iovec *part = parts; part < parts + count; part++) {
    ssize_t done =
        is_writing ? host_write(file, part->iov_base, part->iov_len) : host_read(file, part->iov_base, part->iov_len);
    if (done < 0) return total ? total : -1;
    total += done;
    if ((size_t)done < part->iov_len) break;
  }
  return total;
}

EXPORT("readv") ssize_t host_readv(int file, const struct iovec *parts, int count) {
  return transfer_parts(false, file, parts, count);
}

EXPORT("writev") ssize_t host_writev(int file, const struct iovec *parts, int count) {
  return transfer_parts(true, file, parts, count);
}

EXPORT("lseek") off_t host_lseek(int file, off_t offset, int whence) {
  return checked(abi_call(OP_SEEK, (uint32_t)file | ((int64_t)whence << 32), offset, NULL, 0));
}

EXPORT("__wasilibc_tell") off_t host_tell(int file) { return host_lseek(file, 0, SEEK_CUR); }

static ssize_t transfer_at(bool is_writing, int file, void *buffer, size_t length, off_t offset) {
  off_t position = host_tell(file);
  if (host_lseek(file, offset, SEEK_SET) < 0) return -1;
  ssize_t done = is_writing ? host_write(file, buffer, length) : host_read(file, buffer, length);
  host_lseek(file, position, SEEK_SET);
  return done;
}

EXPORT("pread") ssize_t host_pread(int file, void *buffer, size_t length, off_t offset) {
  return transfer_at(false, file, buffer, length, offset);
}

EXPORT("pwrite") ssize_t host_pwrite(int file, void *buffer, size_t length, off_t offset) {
  return transfer_at(true, file, buffer, length, offset);
}

EXPORT("ftruncate") int host_ftruncate(int file, off_t length) { return on_file(OP_TRUNCATE, file, length); }

EXPORT("truncate") int host_truncate(const char *path, off_t length) {
  int file = host_open(path, O_RDWR);
  if (file < 0) return -1;
  int status = host_ftruncate(file, length);
  host_close(file);
  return status;
}

EXPORT("fstat") int host_fstat(int file, struct stat *out) {
  return status_of(received(on_file(OP_FILE_STAT, file, 0), out));
}

static int require_open(int file) { return status_of(on_file(OP_FILE_STAT, file, 0)); }

// There is nothing to flush, and times cannot be set.
EXPORT("fsync") int host_fsync(int file) { return require_open(file); }

EXPORT("fdatasync") int host_fdatasync(int file) { return require_open(file); }

EXPORT("futimens") int host_futimens(int file, [[maybe_unused]] const void *times) { return require_open(file); }

// Setting flags has no effect.
EXPORT("fcntl") int host_fcntl(int file, int command, ...) {
  if (require_open(file)) return -1;
  switch (command) {
    case F_GETFD:
      return FD_CLOEXEC;
    case F_GETFL:
      return O_RDWR;
    case F_SETFD:
    case F_SETFL:
      return 0;
    default:
      return refuse(ENOTSUP);
  }
}

EXPORT("isatty") int host_isatty([[maybe_unused]] int file) { return 0; }

EXPORT("posix_fadvise") int host_fadvise(int, off_t, off_t, int) { return 0; }

// Paths

EXPORT("fstatat") int host_fstatat(int directory, const char *path, struct stat *out, int flags) {
  return status_of(received(on_path(OP_STAT, !(flags & AT_SYMLINK_NOFOLLOW), directory, path), out));
}

EXPORT("stat") int host_stat(const char *path, struct stat *out) { return host_fstatat(AT_FDCWD, path, out, 0); }

EXPORT("lstat") int host_lstat(const char *path, struct stat *out) {
  return host_fstatat(AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW);
}

EXPORT("faccessat") int host_faccessat(int directory, const char *path, int mode, [[maybe_unused]] int flags) {
  enum { OWNER_SHIFT = 6 };
  struct stat found = {0};
  if (host_fstatat(directory, path, &found, 0)) return -1;
  return mode & ~(found.st_mode >> OWNER_SHIFT) & (R_OK | W_OK | X_OK) ? refuse(EACCES) : 0;
}

EXPORT("access") int host_access(const char *path, int mode) { return host_faccessat(AT_FDCWD, path, mode, 0); }

EXPORT("utimensat") int host_utimensat(int directory, const char *path, const void *, int) {
  return host_faccessat(directory, path, F_OK, 0);
}

EXPORT("utimes") int host_utimes(const char *path, const void *) { return host_access(path, F_OK); }

EXPORT("readlinkat") ssize_t host_readlinkat(int directory, const char *path, char *out, size_t capacity) {
  int length = on_path(OP_READ_LINK, 0, directory, path);
  return length > 0 && (size_t)length > capacity ? refuse(ERANGE) : received(length, out);
}

EXPORT("readlink") ssize_t host_readlink(const char *path, char *out, size_t capacity) {
  return host_readlinkat(AT_FDCWD, path, out, capacity);
}

EXPORT("mkdirat") int host_mkdirat(int directory, const char *path, [[maybe_unused]] mode_t mode) {
  return on_path(OP_MAKE_DIRECTORY, 0, directory, path);
}

EXPORT("mkdir") int host_mkdir(const char *path, mode_t mode) { return host_mkdirat(AT_FDCWD, path, mode); }

EXPORT("unlinkat") int host_unlinkat(int directory, const char *path, int flags) {
  return on_path(OP_REMOVE, flags & AT_REMOVEDIR, directory, path);
}

EXPORT("unlink") int host_unlink(const char *path) { return host_unlinkat(AT_FDCWD, path, 0); }

EXPORT("rmdir") int host_rmdir(const char *path) { return host_unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }

EXPORT("renameat") int host_renameat(int from_directory, const char *from, int to_directory, const char *to) {
  on_path(OP_ATTACH, 0, 0, from);
  return on_path(OP_RENAME, from_directory, to_directory, to);
}

EXPORT("rename") int host_rename(const char *from, const char *to) {
  return host_renameat(AT_FDCWD, from, AT_FDCWD, to);
}

// Directories

EXPORT("chdir") int host_chdir(const char *path) { return on_path(OP_CHANGE_DIRECTORY, 0, AT_FDCWD, path); }

EXPORT("getcwd") char *host_getcwd(char *out, size_t capacity) {
  size_t length = on_file(OP_WORKING_DIRECTORY, 0, 0);
  if (!out) return abi_receive_text(length);
  if (length >= capacity) {
    errno = ERANGE;
    return NULL;
  }
  abi_receive(out);
  out[length] = '\0';
  return out;
}

struct Directory {
  int file;
  _Alignas(struct dirent) char entry[sizeof(struct dirent) + NAME_MAX + 1];
};

EXPORT("opendir") struct Directory *host_opendir(const char *path) {
  int file = host_open(path, O_DIRECTORY);
  if (file < 0) return NULL;
  struct Directory *directory = malloc(sizeof(struct Directory));
  directory->file = file;
  return directory;
}

EXPORT("readdir") void *host_readdir(struct Directory *directory) {
  return received(on_file(OP_READ_DIRECTORY, directory->file, 0), directory->entry) > 0 ? directory->entry : NULL;
}

EXPORT("closedir") int host_closedir(struct Directory *directory) {
  int status = host_close(directory->file);
  free(directory);
  return status;
}
