;; Implements the world in interpreter.wit. Code and image are imported, so a new image needs no
;; new compilation of either the interpreter or this component.
(component
  (import "stepbox:guest/abi" (instance $abi
    (export "call"
      (func (param "op" u32) (param "a" s64) (param "b" s64) (param "data" (list u8)) (result s64)))
    (export "reply" (func (result (list u8))))
    (export "wait" (func (param "id" u32) (result u32)))))
  (import "image" (core module $image
    (export "memory" (memory 0))
    (export "reply_address" (func (param i32 i32 i32 i32) (result i32)))
    (export "view" (func (param i32) (result i32)))))
  (import "code" (core module $code
    (import "env" "memory" (memory 0))
    (import "abi" "call" (func (param i32 i64 i64 i32 i32) (result i64)))
    (import "abi" "reply" (func (param i32)))
    (import "abi" "wait" (func (param i32) (result i32)))
    (export "enter" (func (param i32 i64)))))

  (core instance $image (instantiate $image))
  (alias core export $image "memory" (core memory $memory))
  (alias core export $image "reply_address" (core func $reply_address))

  (core func $call (canon lower (func $abi "call") (memory $memory)))
  (core func $reply (canon lower (func $abi "reply") (memory $memory) (realloc $reply_address)))
  (core func $wait (canon lower (func $abi "wait")))
  (core instance $code (instantiate $code
    (with "env" (instance (export "memory" (memory $memory))))
    (with "abi" (instance
      (export "call" (func $call))
      (export "reply" (func $reply))
      (export "wait" (func $wait))))))

  (func (export "enter") (param "phase" u32) (param "seed" u64)
    (canon lift (core func $code "enter")))
  (func (export "view") (param "more-pages" u32) (result (list u8))
    (canon lift (core func $image "view") (memory $memory))))
