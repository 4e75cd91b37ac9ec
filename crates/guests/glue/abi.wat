;; What both interpreters need of the host ABI: replies, clocks and exit.
;; Imports from "op" are the numbers in src/op.rs. An export named after a WASI function stands in
;; for that import; WASI functions that nothing stands in for trap.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__memory_base" (global $base i32))
  (import "op" "clock" (global $op_clock i32))
  (import "op" "exit" (global $op_exit i32))
  (import "abi" "call" (func $call (param i32 i64 i64 i32 i32) (result i64)))
  (import "abi" "reply" (func $reply (param i32)))

  ;; Copies the pending reply to $address. The image's allocator returns the first word of $base.
  (func (export "abi_receive") (param $address i32)
    (i32.store (global.get $base) (local.get $address))
    (call $reply (i32.add (global.get $base) (i32.const 8))))

  (func $call_with_number (export "abi_call_with_number") (param $op i32) (param $a i64) (result i64)
    (call $call (local.get $op) (local.get $a) (i64.const 0) (i32.const 0) (i32.const 0)))

  (func (export "wasi:clocks/monotonic-clock.now") (result i64)
    (call $call_with_number (global.get $op_clock) (i64.const 1)))

  (func (export "wasi:clocks/monotonic-clock.resolution") (result i64)
    (i64.const 1))

  (func (export "wasi:clocks/wall-clock.now") (param $out i32)
    (local $now i64)
    (local.set $now (call $call_with_number (global.get $op_clock) (i64.const 0)))
    (i64.store (local.get $out) (i64.div_u (local.get $now) (i64.const 1000000000)))
    (i64.store32 offset=8 (local.get $out) (i64.rem_u (local.get $now) (i64.const 1000000000))))

  (func (export "wasi:clocks/wall-clock.resolution") (param $out i32)
    (i64.store (local.get $out) (i64.const 0))
    (i32.store offset=8 (local.get $out) (i32.const 1)))

  ;; The C library sees no variables; the runtimes ask the host ABI for them when a step looks.
  (func (export "wasi:cli/environment.get-environment") (param $out i32)
    (i64.store (local.get $out) (i64.const 0)))

  ;; Seeds hash tables while the image is made, and images must be reproducible.
  (func (export "wasi:random/insecure-seed.insecure-seed") (param $out i32)
    (memory.fill (local.get $out) (i32.const 0) (i32.const 16)))

  (func (export "wasi:cli/exit.exit") (export "_exit") (param $code i32)
    (drop (call $call_with_number (global.get $op_exit) (i64.extend_i32_s (local.get $code))))
    (unreachable)))
