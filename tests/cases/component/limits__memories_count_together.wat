;; Two memories of 10 MiB.
(component
  (core module $code
    (memory 160)
    (func (export "nothing")))
  (core instance (instantiate $code))
  (core instance $code (instantiate $code))
  (func (export "main") (canon lift (core func $code "nothing"))))
