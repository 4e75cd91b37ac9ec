(component
  (import "wait" (func $wait))
  (core func (canon lower (func $wait) async)))
