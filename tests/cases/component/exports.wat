(component
  (core module $code
    (func (export "one") (result i32) (i32.const 1))
    (func (export "two") (result i32) (i32.const 2))
    (func (export "three") (result i32) (i32.const 3)))
  (core instance $code (instantiate $code))

  (func (export "other-one") (result u32) (canon lift (core func $code "one")))
  (func (export "main") (result u32) (canon lift (core func $code "two")))
  (func $total (result u32) (canon lift (core func $code "three")))
  (instance $prices (export "total" (func $total)))
  (export "shop:orders/prices" (instance $prices)))
