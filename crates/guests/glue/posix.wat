;; Replaces the C library's file, sleep and entropy functions with host calls. The guest then holds
;; no descriptors or streams, so nothing in an image refers to the sandbox that made it.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__memory_base" (global $scratch i32))
  (import "GOT.mem" "errno" (global $errno i32))
  (import "GOT.mem" "_CLOCK_REALTIME" (global $realtime i32))
  (import "op" "attach" (global $op_attach i32))
  (import "op" "change_directory" (global $op_change_directory i32))
  (import "op" "clock" (global $op_clock i32))
  (import "op" "close" (global $op_close i32))
  (import "op" "file_stat" (global $op_file_stat i32))
  (import "op" "make_directory" (global $op_make_directory i32))
  (import "op" "open" (global $op_open i32))
  (import "op" "random" (global $op_random i32))
  (import "op" "read" (global $op_read i32))
  (import "op" "read_directory" (global $op_read_directory i32))
  (import "op" "read_link" (global $op_read_link i32))
  (import "op" "remove" (global $op_remove i32))
  (import "op" "rename" (global $op_rename i32))
  (import "op" "seek" (global $op_seek i32))
  (import "op" "stat" (global $op_stat i32))
  (import "op" "timer" (global $op_timer i32))
  (import "op" "truncate" (global $op_truncate i32))
  (import "op" "working_directory" (global $op_working_directory i32))
  (import "op" "write" (global $op_write i32))
  (import "abi" "call" (func $call (param i32 i64 i64 i32 i32) (result i64)))
  (import "abi" "wait" (func $wait (param i32) (result i32)))
  (import "env" "abi_receive" (func $receive (param i32)))
  (import "env" "abi_call_with_number" (func $call_with_number (param i32 i64) (result i64)))
  (import "env" "strlen" (func $strlen (param i32) (result i32)))
  (import "env" "malloc" (func $malloc (param i32) (result i32)))
  (import "env" "free" (func $free (param i32)))

  (global $AT_FDCWD i32 (i32.const -2))
  (global $O_DIRECTORY i32 (i32.const 0x2000))
  (global $O_RDWR i32 (i32.const 0x14000000))
  (global $EACCES i32 (i32.const 2))
  (global $ENOTSUP i32 (i32.const 58))
  (global $ERANGE i32 (i32.const 68))

  (func $fail (param $number i32) (result i32)
    (i32.store (global.get $errno) (local.get $number))
    (i32.const -1))

  ;; Turns an ABI result into C's convention of -1 and errno.
  (func $checked (param $result i64) (result i64)
    (if (i64.ge_s (local.get $result) (i64.const 0)) (then (return (local.get $result))))
    (i64.extend_i32_s (call $fail (i32.sub (i32.const 0) (i32.wrap_i64 (local.get $result))))))

  (func $on_file (param $op i32) (param $file i32) (param $b i64) (result i32)
    (i32.wrap_i64 (call $checked (call $call (local.get $op)
      (i64.extend_i32_s (local.get $file)) (local.get $b) (i32.const 0) (i32.const 0)))))

  (func $on_path (param $op i32) (param $a i32) (param $directory i32) (param $path i32) (result i32)
    (i32.wrap_i64 (call $checked (call $call (local.get $op)
      (i64.extend_i32_s (local.get $a)) (i64.extend_i32_s (local.get $directory))
      (local.get $path) (call $strlen (local.get $path))))))

  ;; Takes the reply of $length bytes, if there is one, and passes $length on.
  (func $received (param $length i32) (param $address i32) (result i32)
    (if (i32.gt_s (local.get $length) (i32.const 0)) (then (call $receive (local.get $address))))
    (local.get $length))

  (func $status (param $result i32) (result i32)
    (i32.shr_s (local.get $result) (i32.const 31)))

  ;; Open files

  (func $open (export "__wasilibc_open_nomode") (param $path i32) (param $flags i32) (result i32)
    (call $on_path (global.get $op_open) (local.get $flags) (global.get $AT_FDCWD) (local.get $path)))

  (func (export "open") (param $path i32) (param $flags i32) (param i32) (result i32)
    (call $open (local.get $path) (local.get $flags)))

  (func (export "openat") (param $directory i32) (param $path i32) (param $flags i32) (param i32) (result i32)
    (call $on_path (global.get $op_open) (local.get $flags) (local.get $directory) (local.get $path)))

  (func $close (export "close") (param $file i32) (result i32)
    (call $on_file (global.get $op_close) (local.get $file) (i64.const 0)))

  (func $read (export "read") (param $file i32) (param $buffer i32) (param $length i32) (result i32)
    (call $received
      (call $on_file (global.get $op_read) (local.get $file) (i64.extend_i32_u (local.get $length)))
      (local.get $buffer)))

  (func $write (export "write") (param $file i32) (param $buffer i32) (param $length i32) (result i32)
    (i32.wrap_i64 (call $checked (call $call (global.get $op_write)
      (i64.extend_i32_s (local.get $file)) (i64.const 0) (local.get $buffer) (local.get $length)))))

  (func $lseek (export "lseek") (param $file i32) (param $offset i64) (param $whence i32) (result i64)
    (call $checked (call $call (global.get $op_seek)
      (i64.or (i64.extend_i32_u (local.get $file))
              (i64.shl (i64.extend_i32_u (local.get $whence)) (i64.const 32)))
      (local.get $offset) (i32.const 0) (i32.const 0))))

  (func $tell (export "__wasilibc_tell") (param $file i32) (result i64)
    (call $lseek (local.get $file) (i64.const 0) (i32.const 1)))

  (func $transfer_at (param $writing i32) (param $file i32) (param $buffer i32) (param $length i32)
                     (param $offset i64) (result i32)
    (local $position i64)
    (local.set $position (call $tell (local.get $file)))
    (if (i64.lt_s (call $lseek (local.get $file) (local.get $offset) (i32.const 0)) (i64.const 0))
      (then (return (i32.const -1))))
    (if (result i32) (local.get $writing)
      (then (call $write (local.get $file) (local.get $buffer) (local.get $length)))
      (else (call $read (local.get $file) (local.get $buffer) (local.get $length))))
    (drop (call $lseek (local.get $file) (local.get $position) (i32.const 0))))

  (func (export "pread") (param i32 i32 i32 i64) (result i32)
    (call $transfer_at (i32.const 0) (local.get 0) (local.get 1) (local.get 2) (local.get 3)))

  (func (export "pwrite") (param i32 i32 i32 i64) (result i32)
    (call $transfer_at (i32.const 1) (local.get 0) (local.get 1) (local.get 2) (local.get 3)))

  (func $ftruncate (export "ftruncate") (param $file i32) (param $length i64) (result i32)
    (call $on_file (global.get $op_truncate) (local.get $file) (local.get $length)))

  (func (export "truncate") (param $path i32) (param $length i64) (result i32)
    (local $file i32)
    (local.set $file (call $open (local.get $path) (global.get $O_RDWR)))
    (if (i32.lt_s (local.get $file) (i32.const 0)) (then (return (i32.const -1))))
    (call $ftruncate (local.get $file) (local.get $length))
    (drop (call $close (local.get $file))))

  (func $fstat (export "fstat") (param $file i32) (param $out i32) (result i32)
    (call $status (call $received
      (call $on_file (global.get $op_file_stat) (local.get $file) (i64.const 0)) (local.get $out))))

  ;; Succeeds for any open file: there is nothing to flush, and times cannot be set.
  (func $require_open (export "fsync") (export "fdatasync") (param $file i32) (result i32)
    (call $fstat (local.get $file) (global.get $scratch)))

  (func (export "futimens") (param $file i32) (param i32) (result i32)
    (call $require_open (local.get $file)))

  ;; F_GETFD says close-on-exec and F_GETFL says read and write; setting either has no effect.
  (func (export "fcntl") (param $file i32) (param $command i32) (param i32) (result i32)
    (if (call $require_open (local.get $file)) (then (return (i32.const -1))))
    (if (i32.gt_u (local.get $command) (i32.const 4)) (then (return (call $fail (global.get $ENOTSUP)))))
    (select (global.get $O_RDWR) (i32.eq (local.get $command) (i32.const 1))
      (i32.eq (local.get $command) (i32.const 3))))

  (func (export "isatty") (param i32) (result i32)
    (i32.const 0))

  (func (export "posix_fadvise") (param i32 i64 i64 i32) (result i32)
    (i32.const 0))

  ;; Paths

  (func $fstatat (export "fstatat") (param $directory i32) (param $path i32) (param $out i32)
                                    (param $no_follow i32) (result i32)
    (call $status (call $received
      (call $on_path (global.get $op_stat) (i32.eqz (i32.and (local.get $no_follow) (i32.const 1)))
        (local.get $directory) (local.get $path))
      (local.get $out))))

  (func $stat (export "stat") (param $path i32) (param $out i32) (result i32)
    (call $fstatat (global.get $AT_FDCWD) (local.get $path) (local.get $out) (i32.const 0)))

  (func (export "lstat") (param $path i32) (param $out i32) (result i32)
    (call $fstatat (global.get $AT_FDCWD) (local.get $path) (local.get $out) (i32.const 1)))

  ;; Compares $mode with the owner's permission bits of st_mode.
  (func $faccessat (export "faccessat") (param $directory i32) (param $path i32) (param $mode i32)
                                        (param i32) (result i32)
    (if (call $fstatat (local.get $directory) (local.get $path) (global.get $scratch) (i32.const 0))
      (then (return (i32.const -1))))
    (if (i32.and (local.get $mode)
          (i32.xor (i32.shr_u (i32.load offset=24 (global.get $scratch)) (i32.const 6)) (i32.const 7)))
      (then (return (call $fail (global.get $EACCES)))))
    (i32.const 0))

  (func (export "access") (param $path i32) (param $mode i32) (result i32)
    (call $faccessat (global.get $AT_FDCWD) (local.get $path) (local.get $mode) (i32.const 0)))

  (func (export "utimensat") (param $directory i32) (param $path i32) (param i32 i32) (result i32)
    (call $fstatat (local.get $directory) (local.get $path) (global.get $scratch) (i32.const 0)))

  (func (export "utimes") (param $path i32) (param i32) (result i32)
    (call $stat (local.get $path) (global.get $scratch)))

  (func $readlinkat (export "readlinkat") (param $directory i32) (param $path i32) (param $out i32)
                                          (param $capacity i32) (result i32)
    (local $length i32)
    (local.set $length
      (call $on_path (global.get $op_read_link) (i32.const 0) (local.get $directory) (local.get $path)))
    (if (i32.gt_s (local.get $length) (local.get $capacity)) (then (return (call $fail (global.get $ERANGE)))))
    (call $received (local.get $length) (local.get $out)))

  (func (export "readlink") (param i32 i32 i32) (result i32)
    (call $readlinkat (global.get $AT_FDCWD) (local.get 0) (local.get 1) (local.get 2)))

  (func $mkdirat (export "mkdirat") (param $directory i32) (param $path i32) (param i32) (result i32)
    (call $on_path (global.get $op_make_directory) (i32.const 0) (local.get $directory) (local.get $path)))

  (func (export "mkdir") (param $path i32) (param i32) (result i32)
    (call $mkdirat (global.get $AT_FDCWD) (local.get $path) (i32.const 0)))

  (func $unlinkat (export "unlinkat") (param $directory i32) (param $path i32) (param $is_directory i32) (result i32)
    (call $on_path (global.get $op_remove) (local.get $is_directory) (local.get $directory) (local.get $path)))

  (func (export "unlink") (param $path i32) (result i32)
    (call $unlinkat (global.get $AT_FDCWD) (local.get $path) (i32.const 0)))

  (func (export "rmdir") (param $path i32) (result i32)
    (call $unlinkat (global.get $AT_FDCWD) (local.get $path) (i32.const 1)))

  (func $renameat (export "renameat") (param $from_directory i32) (param $from i32)
                                      (param $to_directory i32) (param $to i32) (result i32)
    (drop (call $on_path (global.get $op_attach) (i32.const 0) (i32.const 0) (local.get $from)))
    (call $on_path (global.get $op_rename) (local.get $from_directory) (local.get $to_directory) (local.get $to)))

  (func (export "rename") (param $from i32) (param $to i32) (result i32)
    (call $renameat (global.get $AT_FDCWD) (local.get $from) (global.get $AT_FDCWD) (local.get $to)))

  ;; Directories

  (func (export "chdir") (param $path i32) (result i32)
    (call $on_path (global.get $op_change_directory) (i32.const 0) (global.get $AT_FDCWD) (local.get $path)))

  (func (export "getcwd") (param $out i32) (param $capacity i32) (result i32)
    (local $length i32)
    (local.set $length (call $on_file (global.get $op_working_directory) (i32.const 0) (i64.const 0)))
    (if (i32.ge_u (local.get $length) (local.get $capacity))
      (then (drop (call $fail (global.get $ERANGE))) (return (i32.const 0))))
    (call $receive (local.get $out))
    (i32.store8 (i32.add (local.get $out) (local.get $length)) (i32.const 0))
    (local.get $out))

  ;; A DIR is the file number and, 8 bytes on, room for one struct dirent with a 255-byte name.
  (func (export "opendir") (param $path i32) (result i32)
    (local $file i32) (local $directory i32)
    (local.set $file (call $open (local.get $path) (global.get $O_DIRECTORY)))
    (if (i32.lt_s (local.get $file) (i32.const 0)) (then (return (i32.const 0))))
    (if (local.tee $directory (call $malloc (i32.const 280)))
      (then (i32.store (local.get $directory) (local.get $file))))
    (local.get $directory))

  (func (export "readdir") (param $directory i32) (result i32)
    (local $entry i32)
    (select (local.tee $entry (i32.add (local.get $directory) (i32.const 8))) (i32.const 0)
      (i32.gt_s
        (call $received
          (call $on_file (global.get $op_read_directory) (i32.load (local.get $directory)) (i64.const 0))
          (local.get $entry))
        (i32.const 0))))

  (func (export "closedir") (param $directory i32) (result i32)
    (call $close (i32.load (local.get $directory)))
    (call $free (local.get $directory)))

  ;; Time and entropy

  (func $clock_nanosleep (export "clock_nanosleep") (param $clock i32) (param $absolute i32)
                                                    (param $time i32) (param i32) (result i32)
    (local $nanoseconds i64)
    (local.set $nanoseconds (i64.add
      (i64.mul (i64.load (local.get $time)) (i64.const 1000000000))
      (i64.load32_u offset=8 (local.get $time))))
    (if (local.get $absolute) (then
      (local.set $nanoseconds (i64.sub (local.get $nanoseconds)
        (call $call_with_number (global.get $op_clock)
          (i64.extend_i32_u (i32.ne (local.get $clock) (global.get $realtime))))))))
    (drop (call $wait (i32.wrap_i64 (call $call_with_number (global.get $op_timer) (local.get $nanoseconds)))))
    (i32.const 0))

  ;; The C library asks for its stack canary through this import. It frees the list.
  (func (export "wasi:random/random.get-random-bytes") (param $length i64) (param $out i32)
    (i32.store (local.get $out) (call $malloc (i32.wrap_i64 (local.get $length))))
    (i64.store32 offset=4 (local.get $out) (local.get $length))
    (drop (call $getentropy (i32.load (local.get $out)) (i32.wrap_i64 (local.get $length)))))

  (func $getentropy (export "getentropy") (param $out i32) (param $length i32) (result i32)
    (call $status (call $received
      (call $on_file (global.get $op_random) (local.get $length) (i64.const 0)) (local.get $out))))

  ;; What a sandbox does not have: sockets, terminals and links

  (func (export "listen") (export "shutdown") (export "link") (export "symlink")
    (param i32 i32) (result i32) (call $fail (global.get $ENOTSUP)))
  (func (export "socket") (export "bind") (export "connect") (export "accept") (export "getsockname")
        (export "getpeername") (export "ioctl") (export "poll") (export "symlinkat")
    (param i32 i32 i32) (result i32) (call $fail (global.get $ENOTSUP)))
  (func (export "accept4") (export "recv") (export "send")
    (param i32 i32 i32 i32) (result i32) (call $fail (global.get $ENOTSUP)))
  (func (export "select") (export "getsockopt") (export "setsockopt")
    (param i32 i32 i32 i32 i32) (result i32) (call $fail (global.get $ENOTSUP)))
  (func (export "recvfrom") (export "sendto")
    (param i32 i32 i32 i32 i32 i32) (result i32) (call $fail (global.get $ENOTSUP)))
  ;; EAI_SYSTEM sends the caller to errno.
  (func (export "getaddrinfo") (param i32 i32 i32 i32) (result i32)
    (drop (call $fail (global.get $ENOTSUP)))
    (i32.const -11))

  ;; Nor shared libraries. These return null.
  (func (export "dlopen") (export "dlsym") (param i32 i32) (result i32) (i32.const 0))
  (func (export "dlerror") (result i32) (i32.const 0)))
