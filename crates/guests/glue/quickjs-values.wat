;; Makes JavaScript's values for arguments.wat. The constants are an array's storage. quickjs.wat says
;; which engine the offsets hold for.
(module
  (import "env" "memory" (memory 0))
  (import "GOT.mem" "quickjs_context" (global $context_cell i32))
  (import "env" "JS_NewArrayFrom" (func $JS_NewArrayFrom (param i32 i32 i32) (result i64)))
  (import "env" "JS_NewObjectFromShape" (func $JS_NewObjectFromShape (param i32 i32 i32 i32) (result i64)))
  (import "env" "JS_NewStringLen" (func $JS_NewStringLen (param i32 i32 i32) (result i64)))

  (global $DOUBLE_OFFSET i64 (i64.const 0x7ff8000a_0000_0000))

  (func (export "make_integer") (param $number i64) (result i64)
    (if (i64.eq (local.get $number) (i64.extend32_s (local.get $number)))
      (then (return (i64.and (local.get $number) (i64.const 0xffff_ffff)))))
    (call $float (f64.convert_i64_s (local.get $number))))

  (func $float (export "make_float") (param $number f64) (result i64)
    (i64.sub (i64.reinterpret_f64 (local.get $number)) (global.get $DOUBLE_OFFSET)))

  ;; Null, false and true have no reference count.
  (func $constant (export "make_constant") (param $constants i32) (param $index i32) (result i64)
    (i64.load (i32.add (local.get $constants) (i32.shl (local.get $index) (i32.const 3)))))

  (func (export "make_text") (param i32 i32) (result i64)
    (call $JS_NewStringLen (i32.load (global.get $context_cell)) (local.get 0) (local.get 1)))

  (func (export "make_array") (param $values i32) (param $count i32) (result i64)
    (call $JS_NewArrayFrom (i32.load (global.get $context_cell)) (local.get $count) (local.get $values)))

  ;; The object takes a reference to the template's shape, which lists the keys in the order of the text.
  (func (export "make_object") (param $constants i32) (param $index i32) (param $values i32) (param i32) (result i64)
    (local $shape i32) (local $references i32)
    (local.set $shape (i32.load offset=12 (i32.wrap_i64 (call $constant (local.get $constants) (local.get $index)))))
    (local.set $references (i32.sub (local.get $shape) (i32.const 4)))
    (i32.store (local.get $references) (i32.add (i32.load (local.get $references)) (i32.const 1)))
    (call $JS_NewObjectFromShape (i32.load (global.get $context_cell)) (local.get $shape)
      (i32.const 1) (local.get $values)))) ;; JS_CLASS_OBJECT
