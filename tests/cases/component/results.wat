(component
  (core module $code
    (memory (export "memory") 1)
    ;; A `result` is a case byte, and its payload at offset 4.
    (data (i32.const 0) "\00\00\00\00\07\00\00\00")
    (data (i32.const 16) "\01\00\00\00\20\00\00\00\08\00\00\00")
    (data (i32.const 32) "no stock")
    (func (export "ok") (result i32) (i32.const 0))
    (func (export "err") (result i32) (i32.const 16))
    (func (export "bare") (result i32) (i32.const 1)))
  (core instance $code (instantiate $code))
  (alias core export $code "memory" (core memory $memory))

  (type $problem' (record (field "reason" string)))
  (export $problem "problem" (type $problem'))
  (func (export "ok") (result (result u32 (error string))) (canon lift (core func $code "ok") (memory $memory)))
  (func (export "text") (result (result u32 (error string))) (canon lift (core func $code "err") (memory $memory)))
  (func (export "record") (result (result u32 (error $problem))) (canon lift (core func $code "err") (memory $memory)))
  (func (export "bare") (result (result)) (canon lift (core func $code "bare"))))
