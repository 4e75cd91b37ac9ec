(component
  (import "shop:orders/stock" (instance (export "count" (func (result u32))))))
