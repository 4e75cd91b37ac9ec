(component
  (import "read" (func (result (stream u8)))))
