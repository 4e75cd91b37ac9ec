;; Starts QuickJS and gives it the host ABI, a module loader, a job loop and a rejection hook.
;;
;; The prebuilt module exports none of the engine's C API, so build/quickjs.rs names the functions
;; imported below by index, and this file reads the engine's structures by offset (as laid out in
;; quickjs.c of QuickJS-ng 0.16.2). Both hold for one exact module, whose hash the build checks.
;;
;; A JSValue is an i64: the tag above, an integer or address below; doubles are stored offset.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__indirect_function_table" (table 0 funcref))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "__table_base" (global $table i32))
  (import "GOT.mem" "quickjs_context" (global $context_cell i32))
  (import "op" "input" (global $op_input i32))
  (import "op" "module" (global $op_module i32))
  (import "op" "resolve" (global $op_resolve i32))
  (import "link" "initialize" (func $initialize_libraries))
  (import "abi" "call" (func $call (param i32 i64 i64 i32 i32) (result i64)))
  (import "abi" "wait" (func $wait (param i32) (result i32)))
  (import "env" "abi_receive" (func $receive (param i32)))
  (import "env" "abi_call_with_number" (func $call_with_number (param i32 i64) (result i64)))
  (import "env" "decode_arguments" (func $decode_arguments (param i32) (result i64)))
  (import "env" "make_integer" (func $from_integer (param i64) (result i64)))
  (import "env" "create_context" (func $create_context))
  (import "env" "malloc" (func $malloc (param i32) (result i32)))
  (import "env" "free" (func $free (param i32)))
  (import "env" "strlen" (func $strlen (param i32) (result i32)))
  (import "env" "js_arena_malloc" (func $js_arena_malloc (param i32 i32) (result i32)))
  (import "env" "js_free_rt" (func $js_free_rt (param i32 i32)))
  (import "env" "js_free_value_rt" (func $js_free_value_rt (param i32 i64)))
  (import "env" "JS_CallInternal" (func $JS_CallInternal (param i32 i64 i64 i64 i32 i32 i32) (result i64)))
  (import "env" "JS_NewCFunction3" (func $JS_NewCFunction3 (param i32 i32 i32 i32 i32 i32 i64 i32) (result i64)))
  (import "env" "JS_NewStringLen" (func $JS_NewStringLen (param i32 i32 i32) (result i64)))
  (import "env" "JS_ThrowTypeError" (func $JS_ThrowTypeError (param i32 i32 i32) (result i64)))
  (import "env" "JS_ToCStringLen2" (func $JS_ToCStringLen2 (param i32 i32 i64 i32) (result i32)))

  (type $eval_internal (func (param i32 i64 i32 i32 i32 i32 i32 i32) (result i64)))
  (type $job (func (param i32 i32 i32) (result i64)))

  (global $NULL i64 (i64.const 0x2_0000_0000))
  (global $UNDEFINED i64 (i64.const 0x3_0000_0000))
  (global $EXCEPTION i64 (i64.const 0x6_0000_0000))
  (global $DOUBLE_OFFSET i64 (i64.const 0x7ff8000a_0000_0000))
  (global $FIRST_COUNTED i64 (i64.const 0xfffffff7_0000_0000))
  (global $STRING_TAG i64 (i64.const 0xfffffff9_0000_0000))
  (global $OBJECT_TAG i64 (i64.const 0xffffffff_0000_0000))

  ;; Offsets from $base: 0 the entry point; 8 the rejection hook; 16 a string's length;
  ;; 20 a format argument; 32 to 96 call arguments; then text.
  (data (offset (i32.add (global.get $base) (i32.const 96))) "%s\00")
  (data (offset (i32.add (global.get $base) (i32.const 100))) "stepbox:boot.js\00")
  ;; The first eight are the boot script's arguments.
  (elem (global.get $table) func
    $native_call $native_ask $native_fill $native_wait $native_run_jobs $native_evaluate $native_build $native_register
    $normalize_module $load_module $track_rejection)

  (func $context (result i32) (i32.load (global.get $context_cell)))
  (func $runtime (result i32) (i32.load offset=8 (call $context)))

  ;; Values

  (func $release (param $value i64)
    (local $count i32)
    (if (i64.lt_u (local.get $value) (global.get $FIRST_COUNTED)) (then (return)))
    (local.set $count (i32.sub (i32.wrap_i64 (local.get $value)) (i32.const 4)))
    (i32.store (local.get $count) (i32.sub (i32.load (local.get $count)) (i32.const 1)))
    (if (i32.le_s (i32.load (local.get $count)) (i32.const 0))
      (then (call $js_free_value_rt (call $runtime) (local.get $value)))))

  (func $retained (param $object i64) (result i64)
    (local $count i32)
    (local.set $count (i32.sub (i32.wrap_i64 (local.get $object)) (i32.const 4)))
    (i32.store (local.get $count) (i32.add (i32.load (local.get $count)) (i32.const 1)))
    (local.get $object))

  ;; Integers and undefined keep their low half; anything else is taken to be a double.
  (func $to_integer (param $value i64) (result i64)
    (if (i64.le_u (local.get $value) (global.get $UNDEFINED))
      (then (return (i64.extend32_s (local.get $value)))))
    (i64.trunc_sat_f64_s (f64.reinterpret_i64 (i64.add (local.get $value) (global.get $DOUBLE_OFFSET)))))

  (func $is_bytes (param $value i64) (result i32)
    (if (i64.lt_u (local.get $value) (global.get $OBJECT_TAG)) (then (return (i32.const 0))))
    (i32.eq (i32.load16_u offset=10 (i32.wrap_i64 (local.get $value))) (i32.const 24))) ;; class_id: Uint8Array
  (func $bytes_address (param $value i64) (result i32) (i32.load offset=28 (i32.wrap_i64 (local.get $value))))
  (func $bytes_length (param $value i64) (result i32) (i32.load offset=32 (i32.wrap_i64 (local.get $value))))

  ;; UTF-8 text, with its length at $base + 16, or null after an exception.
  (func $borrow_text (param $value i64) (result i32)
    (call $JS_ToCStringLen2 (call $context) (i32.add (global.get $base) (i32.const 16))
      (local.get $value) (i32.const 0)))
  (func $release_text (param $text i32)
    (call $release (i64.or (global.get $STRING_TAG) (i64.extend_i32_u (i32.sub (local.get $text) (i32.const 16))))))

  (func $apply (param $function i64) (param $count i32) (result i64)
    (call $JS_CallInternal (call $context) (local.get $function) (global.get $UNDEFINED) (global.get $UNDEFINED)
      (local.get $count) (i32.add (global.get $base) (i32.const 32)) (i32.const 2))) ;; JS_CALL_FLAG_COPY_ARGV

  (func $evaluate (param $source i32) (param $length i32) (param $name i32) (param $flags i32) (result i64)
    (call_indirect (type $eval_internal) (call $context)
      (i64.load offset=256 (call $context)) ;; global_obj
      (local.get $source) (local.get $length) (local.get $name) (i32.const 1) (local.get $flags) (i32.const -1)
      (i32.load offset=308 (call $context)))) ;; eval_internal

  ;; The pending reply as C text, which the caller frees.
  (func $reply_text (param $length i32) (result i32)
    (local $text i32)
    (if (i32.eqz (local.tee $text (call $malloc (i32.add (local.get $length) (i32.const 1))))) (then (unreachable)))
    (call $receive (local.get $text))
    (i32.store8 (i32.add (local.get $text) (local.get $length)) (i32.const 0))
    (local.get $text))

  ;; Functions for the runtime; js/natives.d.ts describes them.

  (func $native_call (param i32 i64 i32) (param $arguments i32) (result i64)
    (local $data i64) (local $text i32) (local $address i32) (local $length i32) (local $result i64)
    (local.set $data (i64.load offset=24 (local.get $arguments)))
    (if (call $is_bytes (local.get $data))
      (then
        (local.set $address (call $bytes_address (local.get $data)))
        (local.set $length (call $bytes_length (local.get $data))))
      (else (if (i64.ne (local.get $data) (global.get $UNDEFINED)) (then
        (local.set $address (local.tee $text (call $borrow_text (local.get $data))))
        (if (i32.eqz (local.get $text)) (then (return (global.get $EXCEPTION))))
        (local.set $length (i32.load offset=16 (global.get $base)))))))
    (local.set $result (call $call (i32.load (local.get $arguments))
      (call $to_integer (i64.load offset=8 (local.get $arguments)))
      (call $to_integer (i64.load offset=16 (local.get $arguments)))
      (local.get $address) (local.get $length)))
    (if (local.get $text) (then (call $release_text (local.get $text))))
    (call $from_integer (local.get $result)))

  (func $native_ask (param i32 i64 i32 i32) (result i64)
    (local $length i64) (local $text i32)
    (local.set $length (call $native_call (local.get 0) (local.get 1) (local.get 2) (local.get 3)))
    (if (i64.gt_u (local.get $length) (i64.const 0x7fff_ffff)) (then (return (local.get $length))))
    (local.set $text (call $reply_text (i32.wrap_i64 (local.get $length))))
    (call $JS_NewStringLen (call $context) (local.get $text) (i32.wrap_i64 (local.get $length)))
    (call $free (local.get $text)))

  (func $native_fill (param i32 i64 i32) (param $arguments i32) (result i64)
    (if (call $is_bytes (i64.load (local.get $arguments)))
      (then (call $receive (call $bytes_address (i64.load (local.get $arguments))))))
    (global.get $UNDEFINED))

  (func $native_wait (param i32 i64 i32) (param $arguments i32) (result i64)
    (i64.extend_i32_u (call $wait (i32.load (local.get $arguments)))))

  ;; A JSJobEntry holds two links, a context, a function, a count and, from 24, the arguments.
  (func $native_run_jobs (param i32 i64 i32 i32) (result i64)
    (local $queue i32) (local $job i32) (local $index i32) (local $result i64)
    (local.set $queue (i32.add (call $runtime) (i32.const 684))) ;; job_list
    (loop $next_job
      (if (i32.eq (local.tee $job (i32.load offset=4 (local.get $queue))) (local.get $queue))
        (then (return (global.get $UNDEFINED))))
      (i32.store offset=4 (local.get $queue) (i32.load offset=4 (local.get $job)))
      (i32.store (i32.load offset=4 (local.get $job)) (local.get $queue))
      (local.set $result (call_indirect (type $job) (i32.load offset=8 (local.get $job))
        (local.tee $index (i32.load offset=16 (local.get $job)))
        (i32.add (local.get $job) (i32.const 24)) (i32.load offset=12 (local.get $job))))
      (block $released (loop $next_argument
        (br_if $released (i32.eqz (local.get $index)))
        (local.set $index (i32.sub (local.get $index) (i32.const 1)))
        (call $release (i64.load offset=24 (i32.add (local.get $job) (i32.shl (local.get $index) (i32.const 3)))))
        (br $next_argument)))
      (call $js_free_rt (call $runtime) (local.get $job))
      (call $release (local.get $result))
      (br_if $next_job (i64.ne (local.get $result) (global.get $EXCEPTION))))
    (global.get $EXCEPTION))

  (func $native_evaluate (param i32 i64 i32) (param $arguments i32) (result i64)
    (local $name i32) (local $source i32)
    (local.set $name (call $borrow_text (i64.load offset=8 (local.get $arguments))))
    (local.set $source (call $borrow_text (i64.load (local.get $arguments))))
    (if (i32.or (i32.eqz (local.get $name)) (i32.eqz (local.get $source))) (then (return (global.get $EXCEPTION))))
    (call $evaluate (local.get $source) (i32.load offset=16 (global.get $base)) (local.get $name) (i32.const 0))
    (call $release_text (local.get $source))
    (call $release_text (local.get $name)))

  (func $native_build (param i32 i64 i32) (param $arguments i32) (result i64)
    (call $decode_arguments (i32.load offset=28 (i32.load (local.get $arguments))))) ;; u.array.u.values

  (func $native_register (param i32 i64 i32) (param $arguments i32) (result i64)
    (i64.store (global.get $base) (call $retained (i64.load (local.get $arguments))))
    (i64.store offset=8 (global.get $base) (call $retained (i64.load offset=8 (local.get $arguments))))
    (i32.store offset=676 (call $runtime) (i32.add (global.get $table) (i32.const 10))) ;; host_promise_rejection_tracker
    (global.get $UNDEFINED))

  ;; Hooks for the engine

  ;; Every specifier resolves; one that names nothing resolves to a module that fails to load.
  (func $normalize_module (param i32) (param $referrer i32) (param $specifier i32) (param i32) (result i32)
    (local $split i32) (local $length i32) (local $text i32)
    (local.set $split (i32.add (call $strlen (local.get $referrer)) (i32.const 1)))
    (local.set $length (call $strlen (local.get $specifier)))
    (local.set $text (call $malloc (i32.add (local.get $split) (local.get $length))))
    (memory.copy (local.get $text) (local.get $referrer) (local.get $split))
    (memory.copy (i32.add (local.get $text) (local.get $split)) (local.get $specifier) (local.get $length))
    (local.set $length (i32.wrap_i64 (call $call (global.get $op_resolve) (i64.const 0) (i64.const 0)
      (local.get $text) (i32.add (local.get $split) (local.get $length)))))
    (call $free (local.get $text))
    ;; The engine frees the name with js_free, which lowers malloc_count and malloc_size.
    (local.set $text (call $js_arena_malloc (call $runtime) (i32.add (local.get $length) (i32.const 1))))
    (i32.store offset=20 (call $runtime) (i32.add (i32.load offset=20 (call $runtime)) (i32.const 1)))
    (i32.store offset=24 (call $runtime)
      (i32.add (i32.load offset=24 (call $runtime)) (i32.add (local.get $length) (i32.const 16))))
    (call $receive (local.get $text))
    (i32.store8 (i32.add (local.get $text) (local.get $length)) (i32.const 0))
    (local.get $text))

  (func $load_module (param i32) (param $name i32) (param i32) (result i32)
    (local $length i32) (local $source i32) (local $module i64)
    (local.set $length (i32.wrap_i64 (call $call (global.get $op_module) (i64.const 0) (i64.const 0)
      (local.get $name) (call $strlen (local.get $name)))))
    (if (i32.lt_s (local.get $length) (i32.const 0)) (then
      ;; The name of a missing module is the explanation.
      (i32.store offset=20 (global.get $base) (local.get $name))
      (drop (call $JS_ThrowTypeError (call $context)
        (i32.add (global.get $base) (i32.const 96)) (i32.add (global.get $base) (i32.const 20))))
      (return (i32.const 0))))
    (local.set $source (call $reply_text (local.get $length)))
    ;; JS_EVAL_TYPE_MODULE, JS_EVAL_FLAG_STRICT and JS_EVAL_FLAG_COMPILE_ONLY
    (local.set $module (call $evaluate (local.get $source) (local.get $length) (local.get $name) (i32.const 41)))
    (call $free (local.get $source))
    (i32.wrap_i64 (local.get $module)))

  (func $track_rejection (param i32) (param $promise i64) (param $reason i64) (param $handled i32) (param i32)
    (i64.store offset=32 (global.get $base) (local.get $promise))
    (i64.store offset=40 (global.get $base) (local.get $reason))
    (i64.store offset=48 (global.get $base) (i64.extend_i32_u (local.get $handled)))
    (call $release (call $apply (i64.load offset=8 (global.get $base)) (i32.const 3))))

  (func $boot
    (local $runtime i32) (local $index i32) (local $length i32)
    (call $initialize_libraries)
    (call $create_context)
    (local.set $runtime (call $runtime))
    (i32.store offset=636 (local.get $runtime) (i32.const 0x10000)) ;; stack_limit, so that overflow is a RangeError
    (i32.store8 offset=692 (local.get $runtime) (i32.const 0)) ;; module_normalize_has_attr
    (i32.store offset=696 (local.get $runtime) (i32.add (global.get $table) (i32.const 8)))
    (i32.store8 offset=700 (local.get $runtime) (i32.const 0)) ;; module_loader_has_attr
    (i32.store offset=704 (local.get $runtime) (i32.add (global.get $table) (i32.const 9)))
    (i32.store offset=708 (local.get $runtime) (i32.const 0)) ;; module_check_attrs
    (loop $next
      (i64.store offset=32 (i32.add (global.get $base) (i32.shl (local.get $index) (i32.const 3)))
        ;; Nameless, and with four parameters so that missing arguments read as undefined.
        (call $JS_NewCFunction3 (call $context) (i32.add (global.get $table) (local.get $index))
          (i32.add (global.get $base) (i32.const 98)) (i32.const 4) (i32.const 0) (i32.const 0)
          (global.get $NULL) (i32.const 0)))
      (br_if $next (i32.lt_u (local.tee $index (i32.add (local.get $index) (i32.const 1))) (i32.const 8))))
    (local.set $length (i32.wrap_i64 (call $call_with_number (global.get $op_input) (i64.const 0))))
    (drop (call $apply
      (call $evaluate (call $reply_text (local.get $length)) (local.get $length)
        (i32.add (global.get $base) (i32.const 100)) (i32.const 0))
      (i32.const 8))))

  (func (export "enter") (param $phase i32) (param $seed i64)
    (if (i32.eqz (local.get $phase)) (then (call $boot) (return)))
    (i64.store offset=280 (call $context) (i64.or (local.get $seed) (i64.const 1))) ;; random_state, never zero
    ;; A collection touches every object of the image, so wait for 4 MiB of new ones.
    (i32.store offset=624 (call $runtime) ;; malloc_gc_threshold
      (i32.add (i32.load offset=24 (call $runtime)) (i32.const 0x400000)))
    (i64.store offset=32 (global.get $base) (i64.extend_i32_u (local.get $phase)))
    (drop (call $apply (i64.load (global.get $base)) (i32.const 1)))
    ;; Leaves free heap in the image, so that a small run does not have to grow the memory.
    (if (i32.eq (local.get $phase) (i32.const 1)) (then (call $free (call $malloc (i32.const 0x100000)))))))
