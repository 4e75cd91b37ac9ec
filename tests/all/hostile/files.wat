;; Makes the new file PATH, and writes one byte at OFFSET. Returns 1 or the error code.
(component
  (import "wasi:filesystem/types@0.2.0" (instance $types
    (export "descriptor" (type $file (sub resource)))
    (type $error' (enum
      "access" "would-block" "already" "bad-descriptor" "busy" "deadlock" "quota" "exist" "file-too-large"
      "illegal-byte-sequence" "in-progress" "interrupted" "invalid" "io" "is-directory" "loop" "too-many-links"
      "message-size" "name-too-long" "no-device" "no-entry" "no-lock" "insufficient-memory" "insufficient-space"
      "not-directory" "not-empty" "not-recoverable" "unsupported" "no-tty" "no-such-device" "overflow" "not-permitted"
      "pipe" "read-only" "invalid-seek" "text-file-busy" "cross-device"))
    (export "error-code" (type $error (eq $error')))
    (type $follow' (flags "symlink-follow"))
    (export "path-flags" (type $follow (eq $follow')))
    (type $how' (flags "create" "directory" "exclusive" "truncate"))
    (export "open-flags" (type $how (eq $how')))
    (type $access' (flags "read" "write" "file-integrity-sync" "data-integrity-sync" "requested-write-sync" "mutate-directory"))
    (export "descriptor-flags" (type $access (eq $access')))
    (export "[method]descriptor.open-at"
      (func (param "self" (borrow $file)) (param "path-flags" $follow) (param "path" string) (param "open-flags" $how)
        (param "flags" $access) (result (result (own $file) (error $error)))))
    (export "[method]descriptor.write"
      (func (param "self" (borrow $file)) (param "buffer" (list u8)) (param "offset" u64)
        (result (result u64 (error $error)))))))
  (alias export $types "descriptor" (type $file))
  (alias export $types "error-code" (type $error))
  (import "wasi:filesystem/preopens@0.2.0" (instance $preopens
    (export "get-directories" (func (result (list (tuple (own $file) string)))))))

  (core module $heap
    (memory (export "memory") 1)
    (global $free (mut i32) (i32.const 64))
    (func (export "realloc") (param i32 i32 i32) (param $size i32) (result i32)
      (global.get $free)
      (global.set $free (i32.and (i32.add (i32.add (global.get $free) (local.get $size)) (i32.const 7)) (i32.const -8)))))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))

  (core func $roots (canon lower (func $preopens "get-directories") (memory $memory) (realloc $realloc)))
  (core func $open (canon lower (func $types "[method]descriptor.open-at") (memory $memory)))
  (core func $write (canon lower (func $types "[method]descriptor.write") (memory $memory)))

  (core module $code
    (import "host" "memory" (memory 1))
    (import "host" "roots" (func $roots (param i32)))
    (import "host" "open" (func $open (param i32 i32 i32 i32 i32 i32 i32)))
    (import "host" "write" (func $write (param i32 i32 i32 i64 i32)))
    (func (export "main") (param $path i32) (param $length i32) (param $offset i64) (result i32)
      (call $roots (i32.const 0))
      ;; 5 is `create` and `exclusive`, and 2 is `write`.
      (call $open (i32.load (i32.load (i32.const 0))) (i32.const 1) (local.get $path) (local.get $length)
        (i32.const 5) (i32.const 2) (i32.const 0))
      (if (i32.load8_u (i32.const 0))
        (then (i32.store8 (i32.const 8) (i32.load8_u (i32.const 4))))
        (else (call $write (i32.load (i32.const 4)) (local.get $path) (i32.const 1) (local.get $offset) (i32.const 0))))
      (i32.const 0)))
  (core instance $code (instantiate $code
    (with "host" (instance
      (export "memory" (memory $memory))
      (export "roots" (func $roots))
      (export "open" (func $open))
      (export "write" (func $write))))))

  (func (export "main") (param "path" string) (param "offset" u64) (result (result u64 (error $error)))
    (canon lift (core func $code "main") (memory $memory) (realloc $realloc))))
