(component
  (import "wait" (func async)))
