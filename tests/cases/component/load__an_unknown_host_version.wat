(component
  (import "stepbox:host/state@0.2.0" (instance (export "get" (func (result string))))))
