;; Counts what is not as a fresh instance should have it, and then soils all of it.
(component
  (core module $code
    (memory 1)
    (table 1 funcref)
    (global $soiled (mut i32) (i32.const 0))
    (data (i32.const 0) "pristine")
    (elem declare func $scan)
    (func $scan (export "scan") (param $pages i32) (result i32)
      (local $at i32) (local $end i32) (local $found i32)
      (drop (memory.grow (local.get $pages)))
      (drop (table.grow (ref.null func) (i32.const 1)))
      (local.set $end (i32.shl (memory.size) (i32.const 16)))
      (local.set $found (i32.add
        (i32.add (global.get $soiled) (i64.ne (i64.load (i32.const 0)) (i64.const 0x656e697473697270)))
        (i32.add (i32.eqz (ref.is_null (table.get (i32.const 0)))) (i32.eqz (ref.is_null (table.get (i32.const 1)))))))
      (local.set $at (i32.const 8))
      (loop $next
        (local.set $found (i32.add (local.get $found) (i64.ne (i64.load (local.get $at)) (i64.const 0))))
        (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (local.get $end))))
      (memory.fill (i32.const 0) (i32.const 0xa5) (local.get $end))
      (table.fill (i32.const 0) (ref.func $scan) (i32.const 2))
      (global.set $soiled (i32.const 1))
      (local.get $found))
    (func (export "twice") (result i32) (drop (call $scan (i32.const 0))) (call $scan (i32.const 0)))
    (func (export "trap") (drop (call $scan (i32.const 200))) unreachable)
    (func (export "stray") (result i32) (i32.load (i32.const 0x20000))))
  (core instance $code (instantiate $code))

  (func (export "main") (param "x" u32) (result u32) (canon lift (core func $code "scan")))
  (func (export "twice") (result u32) (canon lift (core func $code "twice")))
  (func (export "trap") (canon lift (core func $code "trap")))
  (func (export "stray") (result u32) (canon lift (core func $code "stray"))))
