;; Asks the host for what the guest's own limits do not count.
(component
  (import "wasi:random/random@0.2.0" (instance $random
    (export "get-random-bytes" (func (param "len" u64) (result (list u8))))))
  (import "wasi:http/types@0.2.0" (instance $http
    (export "fields" (type $fields (sub resource)))
    (export "outgoing-request" (type $request (sub resource)))
    (type $method' (variant (case "get") (case "head") (case "post") (case "put") (case "delete") (case "connect")
      (case "options") (case "trace") (case "patch") (case "other" string)))
    (export "method" (type $method (eq $method')))
    (export "[constructor]fields" (func (result (own $fields))))
    (export "[constructor]outgoing-request" (func (param "headers" (own $fields)) (result (own $request))))
    (export "[method]outgoing-request.set-method"
      (func (param "self" (borrow $request)) (param "method" $method) (result (result))))))
  (import "wasi:sockets/tcp@0.2.0" (instance $sockets (export "tcp-socket" (type (sub resource)))))
  (alias export $sockets "tcp-socket" (type $socket))
  (import "wasi:sockets/tcp-create-socket@0.2.0" (instance $tcp
    (type $family' (enum "ipv4" "ipv6"))
    (export "ip-address-family" (type $family (eq $family')))
    (type $error' (enum
      "unknown" "access-denied" "not-supported" "invalid-argument" "out-of-memory" "timeout" "concurrency-conflict"
      "not-in-progress" "would-block" "invalid-state" "new-socket-limit" "address-not-bindable" "address-in-use"
      "remote-unreachable" "connection-refused" "connection-reset" "connection-aborted" "datagram-too-large"
      "name-unresolvable" "temporary-resolver-failure" "permanent-resolver-failure"))
    (export "error-code" (type $error (eq $error')))
    (export "create-tcp-socket" (func (param "address-family" $family) (result (result (own $socket) (error $error)))))))
  (alias export $tcp "error-code" (type $error))

  (core module $heap
    (memory (export "memory") 17)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 64)))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))

  (core func $bytes (canon lower (func $random "get-random-bytes") (memory $memory) (realloc $realloc)))
  (core func $fields (canon lower (func $http "[constructor]fields")))
  (core func $request (canon lower (func $http "[constructor]outgoing-request")))
  (core func $method (canon lower (func $http "[method]outgoing-request.set-method") (memory $memory)))
  (core func $socket (canon lower (func $tcp "create-tcp-socket") (memory $memory)))

  (core module $code
    (import "host" "memory" (memory 1))
    (import "host" "bytes" (func $bytes (param i64 i32)))
    (import "host" "fields" (func $fields (result i32)))
    (import "host" "request" (func $request (param i32) (result i32)))
    (import "host" "method" (func $method (param i32 i32 i32 i32) (result i32)))
    (import "host" "socket" (func $socket (param i32 i32)))
    (func (export "handles") (loop $again (drop (call $fields)) (br $again)))
    (func (export "random") (loop $again (call $bytes (i64.const 1000000) (i32.const 0)) (br $again)))
    (func (export "entropy") (call $bytes (i64.const 0x10000000000) (i32.const 0)))
    ;; Requests that are never sent, each with a method of a million letters.
    (func (export "methods")
      (memory.fill (i32.const 64) (i32.const 65) (i32.const 1000000))
      (loop $again
        (drop (call $method (call $request (call $fields)) (i32.const 9) (i32.const 64) (i32.const 1000000)))
        (br $again)))
    (func (export "socket") (result i32) (call $socket (i32.const 0) (i32.const 0)) (i32.const 0))
    (func (export "overrun") (result i32) (i64.store (i32.const 0) (i64.const 0x7fffffff00000040)) (i32.const 0)))
  (core instance $code (instantiate $code
    (with "host" (instance
      (export "memory" (memory $memory))
      (export "bytes" (func $bytes))
      (export "fields" (func $fields))
      (export "request" (func $request))
      (export "method" (func $method))
      (export "socket" (func $socket))))))

  (func (export "handles") (canon lift (core func $code "handles")))
  (func (export "random") (canon lift (core func $code "random")))
  (func (export "entropy") (canon lift (core func $code "entropy")))
  (func (export "methods") (canon lift (core func $code "methods")))
  (func (export "socket") (result (result u32 (error $error))) (canon lift (core func $code "socket") (memory $memory)))
  ;; A string that claims to run far past the end of the memory.
  (func (export "overrun") (result string) (canon lift (core func $code "overrun") (memory $memory))))
