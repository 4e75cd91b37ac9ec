;; Makes Python's values for arguments.wat. The constants are a list, and structures are read by their
;; offsets in CPython 3.14.
(module
  (import "env" "memory" (memory 0))
  (import "env" "PyDict_Copy" (func $PyDict_Copy (param i32) (result i32)))
  (import "env" "PyFloat_FromDouble" (func $PyFloat_FromDouble (param f64) (result i32)))
  (import "env" "PyList_New" (func $PyList_New (param i32) (result i32)))
  (import "env" "PyLong_FromLongLong" (func $PyLong_FromLongLong (param i64) (result i32)))
  (import "env" "PyUnicode_DecodeUTF8" (func $PyUnicode_DecodeUTF8 (param i32 i32 i32) (result i32)))

  (func (export "make_integer") (param i64) (result i64) (i64.extend_i32_u (call $PyLong_FromLongLong (local.get 0))))

  (func (export "make_float") (param f64) (result i64) (i64.extend_i32_u (call $PyFloat_FromDouble (local.get 0))))

  ;; None, False and True are immortal, so they need no new reference.
  (func $constant (export "make_constant") (param $constants i32) (param $index i32) (result i64)
    (i64.load32_u (i32.add (i32.load offset=12 (local.get $constants)) ;; ob_item
      (i32.shl (local.get $index) (i32.const 2)))))

  (func (export "make_text") (param i32 i32) (result i64)
    (i64.extend_i32_u (call $PyUnicode_DecodeUTF8 (local.get 0) (local.get 1) (i32.const 0))))

  (func $scatter (param $values i32) (param $count i32) (param $slot i32) (param $stride i32)
    (loop $next
      (i32.store (local.get $slot) (i32.load (local.get $values)))
      (local.set $slot (i32.add (local.get $slot) (local.get $stride)))
      (local.set $values (i32.add (local.get $values) (i32.const 8)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1))))))

  (func (export "make_array") (param $values i32) (param $count i32) (result i64)
    (local $list i32)
    (local.set $list (call $PyList_New (local.get $count)))
    (if (local.get $count) (then
      (call $scatter (local.get $values) (local.get $count) (i32.load offset=12 (local.get $list)) (i32.const 4))))
    (i64.extend_i32_u (local.get $list)))

  ;; A copy has entries of its own, each a string and the immortal 0, which is overwritten. They follow
  ;; a header of 20 bytes and 2 ** dk_log2_index_bytes of indices.
  (func (export "make_object") (param $constants i32) (param $index i32) (param $values i32) (param $count i32)
    (result i64)
    (local $dict i32) (local $keys i32)
    (local.set $dict (call $PyDict_Copy (i32.wrap_i64 (call $constant (local.get $constants) (local.get $index)))))
    (local.set $keys (i32.load offset=24 (local.get $dict))) ;; ma_keys
    (if (local.get $count) (then
      (call $scatter (local.get $values) (local.get $count)
        (i32.add (i32.add (local.get $keys) (i32.const 24))
          (i32.shl (i32.const 1) (i32.load8_u offset=5 (local.get $keys))))
        (i32.const 8))))
    (i64.extend_i32_u (local.get $dict))))
