(component
  (core module $code
    (func $spin (export "spin") (loop $again (br $again)))
    (start $spin))
  (core instance $code (instantiate $code))
  (func (export "main") (canon lift (core func $code "spin"))))
