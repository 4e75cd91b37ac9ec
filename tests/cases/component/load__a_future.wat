(component
  (import "read" (func (result (future u8)))))
