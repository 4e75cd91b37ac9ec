;; A library beside `core.wat`. It defines the same data, and must come to share one copy of it.
(module
  (@dylink.0 (mem-info (memory 4 2)))
  (import "env" "memory" (memory 0))
  (import "GOT.mem" "shared_counter" (global $counter (mut i32)))
  (global (export "shared_counter") i32 (i32.const 0))
  (func (export "__wasm_call_ctors") (i32.store (global.get $counter) (i32.const 40)))
  (func (export "count_in_sibling")
    (i32.store (global.get $counter) (i32.add (i32.load (global.get $counter)) (i32.const 1)))))
