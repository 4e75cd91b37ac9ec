;; A `wasi:cli` command gets its arguments on stdin and gives its result on stdout. This one copies them.
;;
;; stepbox run guest-examples/components/echo-command.wat --args '{"any": ["thing"]}'
(component
  (import "wasi:io/error@0.2.0" (instance $errors
    (export "error" (type (sub resource)))))
  (alias export $errors "error" (type $error))

  (import "wasi:io/streams@0.2.0" (instance $streams
    (export "input-stream" (type $input (sub resource)))
    (export "output-stream" (type $output (sub resource)))
    (type $failure (variant (case "last-operation-failed" (own $error)) (case "closed")))
    (export "stream-error" (type $stream-error (eq $failure)))
    (export "[method]output-stream.blocking-splice"
      (func (param "self" (borrow $output)) (param "src" (borrow $input)) (param "len" u64)
        (result (result u64 (error $stream-error)))))))
  (alias export $streams "input-stream" (type $input))
  (alias export $streams "output-stream" (type $output))

  (import "wasi:cli/stdin@0.2.0" (instance $stdin
    (export "get-stdin" (func (result (own $input))))))
  (import "wasi:cli/stdout@0.2.0" (instance $stdout
    (export "get-stdout" (func (result (own $output))))))

  ;; The memory has a module of its own, because the imports below need it before the code exists.
  (core module $memory (memory (export "memory") 1))
  (core instance $memory (instantiate $memory))
  (alias core export $memory "memory" (core memory $memory))

  (core func $get-stdin (canon lower (func $stdin "get-stdin")))
  (core func $get-stdout (canon lower (func $stdout "get-stdout")))
  (core func $splice (canon lower (func $streams "[method]output-stream.blocking-splice") (memory $memory)))

  (core module $code
    (import "host" "memory" (memory 1))
    (import "host" "get-stdin" (func $get-stdin (result i32)))
    (import "host" "get-stdout" (func $get-stdout (result i32)))
    (import "host" "splice" (func $splice (param i32 i32 i64 i32)))
    (func (export "run") (result i32)
      (local $stdin i32) (local $stdout i32)
      (local.set $stdin (call $get-stdin))
      (local.set $stdout (call $get-stdout))
      ;; Each call writes its result to address 0: a byte that is 0 for `ok`, and the error's case at 8.
      (loop $more
        (call $splice (local.get $stdout) (local.get $stdin) (i64.const 65536) (i32.const 0))
        (br_if $more (i32.eqz (i32.load8_u (i32.const 0)))))
      ;; `closed` (1) is the end of the input, and so `ok` (0).
      (i32.eqz (i32.load8_u (i32.const 8)))))
  (core instance $code (instantiate $code
    (with "host" (instance
      (export "memory" (memory $memory))
      (export "get-stdin" (func $get-stdin))
      (export "get-stdout" (func $get-stdout))
      (export "splice" (func $splice))))))

  (func $run (result (result)) (canon lift (core func $code "run")))
  (instance $command (export "run" (func $run)))
  (export "wasi:cli/run@0.2.0" (instance $command)))
