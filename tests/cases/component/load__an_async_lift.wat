(component
  (core module $code (func (export "main") (result i32) (i32.const 0))
    (func (export "callback") (param i32 i32 i32) (result i32) (i32.const 0)))
  (core instance $code (instantiate $code))
  (func (export "main") async (canon lift (core func $code "main") async (callback (core func $code "callback")))))
