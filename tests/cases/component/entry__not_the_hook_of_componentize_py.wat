(component
  (core module $code
    (func (export "init") (param i32))
    (func (export "seven") (result i32) (i32.const 7)))
  (core instance $code (instantiate $code))
  (func $init (param "app-name" u32) (canon lift (core func $code "init")))
  (instance $exports (export "init" (func $init)))
  (export "exports" (instance $exports))
  (func (export "seven") (result u32) (canon lift (core func $code "seven"))))
