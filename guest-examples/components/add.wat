;; stepbox run guest-examples/components/add.wat -a a=19 -a b=23
(component
  (core module $code
    (func (export "add") (param i64 i64) (result i64)
      (i64.add (local.get 0) (local.get 1))))
  (core instance $code (instantiate $code))

  (func (export "main") (param "a" s64) (param "b" s64) (result s64)
    (canon lift (core func $code "add"))))
