(component
  (import "stepbox:host/state@0.1.0" (instance (export "clear" (func)))))
