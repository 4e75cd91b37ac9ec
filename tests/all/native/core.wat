;; A Python extension module in the form that Emscripten gives one. Its methods take no arguments.
(module
  (@dylink.0 (mem-info (memory 1024 4) (table 10 0)))
  (import "env" "memory" (memory 0))
  (import "env" "__indirect_function_table" (table 0 funcref))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "__table_base" (global $table i32))
  (import "GOT.mem" "shared_counter" (global $counter (mut i32)))
  (import "env" "__cpp_exception" (tag $cpp (param i32)))
  (import "env" "__c_longjmp" (tag $longjmp (param i32)))
  (import "env" "PyModule_Create2" (func $PyModule_Create2 (param i32 i32) (result i32)))
  (import "env" "PyLong_FromLong" (func $PyLong_FromLong (param i32) (result i32)))
  (import "env" "PyLong_FromLongLong" (func $PyLong_FromLongLong (param i64) (result i32)))
  (import "env" "clock_gettime" (func $clock_gettime (param i32 i32) (result i32)))
  (import "env" "malloc" (func $malloc (param i32) (result i32)))
  (import "env" "printf" (func $printf (param i32 i32) (result i32)))
  (import "env" "count_in_sibling" (func $count_in_sibling))

  ;; From 0 the names, 16 bytes each; from 256 the PyMethodDefs; at 512 the PyModuleDef; at 1020 a counter.
  (data (global.get $base)
    "catches\00\00\00\00\00\00\00\00\00" "throws\00\00\00\00\00\00\00\00\00\00" "misdeclared\00\00\00\00\00"
    "spins\00\00\00\00\00\00\00\00\00\00\00" "counts\00\00\00\00\00\00\00\00\00\00" "grows\00\00\00\00\00\00\00\00\00\00\00"
    "seconds\00\00\00\00\00\00\00\00\00" "recurses\00\00\00\00\00\00\00\00" "strays\00\00\00\00\00\00\00\00\00\00"
    "mistyped\00\00\00\00\00\00\00\00" "core\00")
  (elem (global.get $table) func $catches $throws $misdeclared $spins $counts $grows $seconds $recurses $strays $mistyped)
  (global (export "shared_counter") i32 (i32.const 1020))

  (func $throw (param i32) (result i64) (throw $cpp (local.get 0)))

  ;; 7 passes a handler of the other kind, a delegate that skips a handler, and a clean-up that adds 100.
  (func $catches (param i32 i32) (result i32)
    (local $total i32)
    try (result i32)
      try
        try
          try
            try
              (drop (call $throw (i32.const 7)))
            catch $longjmp
              unreachable
            end
          delegate 1
        catch_all
          unreachable
        end
      catch_all
        try
          (drop (call $throw (i32.const 1)))
        catch $cpp
          drop
        end
        (local.set $total (i32.const 100))
        rethrow 0
      end
      unreachable
    catch $cpp
      (i32.add (local.get $total))
    end
    call $PyLong_FromLong)

  (func $throws (param i32 i32) (result i32) (call $PyLong_FromLongLong (call $throw (i32.const 1))))

  ;; Prints the module's name, with no end of line.
  (func $misdeclared (param i32) (result i32)
    (drop (call $printf (i32.add (global.get $base) (i32.const 160)) (i32.const 0)))
    (call $PyLong_FromLong (i32.const 5)))

  (func $mistyped (param f64) (result i32) (i32.const 0))

  (func $spins (param i32 i32) (result i32) (loop $again (br $again)) (unreachable))

  (func $counts (param i32 i32) (result i32)
    (call $count_in_sibling)
    (call $PyLong_FromLong (i32.load (global.get $counter))))

  (func $grows (param i32 i32) (result i32)
    (loop $again (br_if $again (call $malloc (i32.const 10_000_000))))
    (unreachable))

  ;; Emscripten's CLOCK_REALTIME is 0.
  (func $seconds (param i32 i32) (result i32)
    (local $time i32)
    (drop (call $clock_gettime (i32.const 0) (local.tee $time (call $malloc (i32.const 16)))))
    (call $PyLong_FromLongLong (i64.load (local.get $time))))

  (func $recurses (param i32 i32) (result i32) (i32.add (call $recurses (local.get 0) (local.get 1)) (i32.const 1)))

  (func $strays (param i32 i32) (result i32) (i32.load (i32.const 0x7000_0000)))

  (func (export "PyInit_core") (result i32)
    (local $index i32) (local $name i32)
    (loop $next
      (local.set $name (i32.add (global.get $base) (i32.shl (local.get $index) (i32.const 4))))
      (i32.store offset=256 (local.get $name) (local.get $name))
      (i32.store offset=260 (local.get $name) (i32.add (global.get $table) (local.get $index)))
      (i32.store offset=264 (local.get $name) (i32.const 4)) ;; METH_NOARGS
      (br_if $next (i32.lt_u (local.tee $index (i32.add (local.get $index) (i32.const 1))) (i32.const 10))))
    (i32.store offset=512 (global.get $base) (i32.const 1))
    (i32.store offset=532 (global.get $base) (i32.add (global.get $base) (i32.const 160))) ;; m_name
    (i32.store offset=540 (global.get $base) (i32.const -1)) ;; m_size
    (i32.store offset=544 (global.get $base) (i32.add (global.get $base) (i32.const 256))) ;; m_methods
    (call $PyModule_Create2 (i32.add (global.get $base) (i32.const 512)) (i32.const 1013))))
