(component
  (core module $code
    (func (export "subtract") (param i32 i32) (result i32) (i32.sub (local.get 0) (local.get 1))))
  (core instance $code (instantiate $code))
  (func (export "subtract") (param "from" s32) (param "amount" s32) (result s32)
    (canon lift (core func $code "subtract"))))
