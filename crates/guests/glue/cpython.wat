;; Starts CPython and gives it the host ABI as sys._abi_call, _abi_ask, _abi_wait and _abi_build.
;; The boot script leaves its entry point in sys._enter.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__indirect_function_table" (table 0 funcref))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "__table_base" (global $table i32))
  (import "op" "input" (global $op_input i32))
  (import "link" "initialize" (func $initialize_libraries))
  (import "abi" "call" (func $call (param i32 i64 i64 i32 i32) (result i64)))
  (import "abi" "wait" (func $wait (param i32) (result i32)))
  (import "env" "abi_receive" (func $receive (param i32)))
  (import "env" "abi_call_with_number" (func $call_with_number (param i32 i64) (result i64)))
  (import "env" "decode_arguments" (func $decode_arguments (param i32) (result i64)))
  (import "env" "malloc" (func $malloc (param i32) (result i32)))
  (import "env" "free" (func $free (param i32)))
  (import "env" "putenv" (func $putenv (param i32) (result i32)))
  (import "env" "strlen" (func $strlen (param i32) (result i32)))
  (import "env" "Py_InitializeEx" (func $Py_InitializeEx (param i32)))
  (import "env" "PyBytes_AsString" (func $PyBytes_AsString (param i32) (result i32)))
  (import "env" "PyBytes_AsStringAndSize" (func $PyBytes_AsStringAndSize (param i32 i32 i32) (result i32)))
  (import "env" "PyBytes_FromStringAndSize" (func $PyBytes_FromStringAndSize (param i32 i32) (result i32)))
  (import "env" "PyCFunction_NewEx" (func $PyCFunction_NewEx (param i32 i32 i32) (result i32)))
  (import "env" "PyErr_Occurred" (func $PyErr_Occurred (result i32)))
  (import "env" "PyErr_Print" (func $PyErr_Print))
  (import "env" "PyLong_AsLongLong" (func $PyLong_AsLongLong (param i32) (result i64)))
  (import "env" "PyLong_FromLongLong" (func $PyLong_FromLongLong (param i64) (result i32)))
  (import "env" "PyObject_CallOneArg" (func $PyObject_CallOneArg (param i32 i32) (result i32)))
  (import "env" "PyRun_SimpleStringFlags" (func $PyRun_SimpleStringFlags (param i32 i32) (result i32)))
  (import "env" "PySys_GetObject" (func $PySys_GetObject (param i32) (result i32)))
  (import "env" "PySys_SetObject" (func $PySys_SetObject (param i32 i32) (result i32)))

  ;; Offsets from $base: 0 the entry point; 4 and 8 a bytes object's address and length;
  ;; from 16, four PyMethodDefs; then text.
  (data (offset (i32.add (global.get $base) (i32.const 80))) "_abi_call\00")
  (data (offset (i32.add (global.get $base) (i32.const 96))) "_abi_ask\00")
  (data (offset (i32.add (global.get $base) (i32.const 112))) "_abi_wait\00")
  (data (offset (i32.add (global.get $base) (i32.const 128))) "_abi_build\00")
  (data (offset (i32.add (global.get $base) (i32.const 144))) "_enter\00")
  (data (offset (i32.add (global.get $base) (i32.const 160)))
    "PYTHONHOME=/usr\00PYTHONHASHSEED=0\00PYTHONUTF8=1\00PYTHONUNBUFFERED=1\00PYTHONDONTWRITEBYTECODE=1\00\00")
  (elem (global.get $table) func $abi_call $abi_ask $abi_wait $abi_build)

  (func $number (param $arguments i32) (param $index i32) (param $count i32) (result i64)
    (if (i32.ge_u (local.get $index) (local.get $count)) (then (return (i64.const 0))))
    (call $PyLong_AsLongLong
      (i32.load (i32.add (local.get $arguments) (i32.shl (local.get $index) (i32.const 2))))))

  ;; Calls the host ABI with (op, a=0, b=0, data=b""). The caller checks for a Python error.
  (func $forward (param $arguments i32) (param $count i32) (result i64)
    (local $op i64) (local $a i64) (local $b i64)
    (local.set $op (call $number (local.get $arguments) (i32.const 0) (local.get $count)))
    (local.set $a (call $number (local.get $arguments) (i32.const 1) (local.get $count)))
    (local.set $b (call $number (local.get $arguments) (i32.const 2) (local.get $count)))
    (i64.store offset=4 align=4 (global.get $base) (i64.const 0))
    (if (i32.gt_u (local.get $count) (i32.const 3)) (then
      (drop (call $PyBytes_AsStringAndSize (i32.load offset=12 (local.get $arguments))
        (i32.add (global.get $base) (i32.const 4)) (i32.add (global.get $base) (i32.const 8))))))
    (if (call $PyErr_Occurred) (then (return (i64.const -1))))
    (call $call (i32.wrap_i64 (local.get $op)) (local.get $a) (local.get $b)
      (i32.load offset=4 (global.get $base)) (i32.load offset=8 (global.get $base))))

  (func $integer_or_error (param $value i64) (result i32)
    (if (call $PyErr_Occurred) (then (return (i32.const 0))))
    (call $PyLong_FromLongLong (local.get $value)))

  ;; The reply of $length bytes as a bytes object, or a negative $length as an integer.
  (func $reply (param $length i64) (result i32)
    (local $bytes i32)
    (if (i64.lt_s (local.get $length) (i64.const 0)) (then (return (call $integer_or_error (local.get $length)))))
    (if (local.tee $bytes (call $PyBytes_FromStringAndSize (i32.const 0) (i32.wrap_i64 (local.get $length))))
      (then (call $receive (call $PyBytes_AsString (local.get $bytes)))))
    (local.get $bytes))

  (func $abi_call (param i32) (param $arguments i32) (param $count i32) (result i32)
    (call $integer_or_error (call $forward (local.get $arguments) (local.get $count))))

  (func $abi_ask (param i32) (param $arguments i32) (param $count i32) (result i32)
    (call $reply (call $forward (local.get $arguments) (local.get $count))))

  (func $abi_wait (param i32) (param $arguments i32) (param $count i32) (result i32)
    (call $integer_or_error (i64.extend_i32_u (call $wait
      (i32.wrap_i64 (call $number (local.get $arguments) (i32.const 0) (local.get $count)))))))

  (func $abi_build (param i32) (param $arguments i32) (param i32) (result i32)
    (i32.wrap_i64 (call $decode_arguments (i32.load (local.get $arguments)))))

  (func $define (param $index i32)
    (local $definition i32) (local $name i32)
    (local.set $definition
      (i32.add (i32.add (global.get $base) (i32.const 16)) (i32.shl (local.get $index) (i32.const 4))))
    (local.set $name (i32.add (local.get $definition) (i32.const 64)))
    (i32.store (local.get $definition) (local.get $name))
    (i32.store offset=4 (local.get $definition) (i32.add (global.get $table) (local.get $index)))
    (i32.store offset=8 (local.get $definition) (i32.const 0x80)) ;; METH_FASTCALL
    (drop (call $PySys_SetObject (local.get $name)
      (call $PyCFunction_NewEx (local.get $definition) (i32.const 0) (i32.const 0)))))

  (func $boot
    (local $setting i32)
    (call $initialize_libraries)
    (local.set $setting (i32.add (global.get $base) (i32.const 160)))
    (loop $next
      (drop (call $putenv (local.get $setting)))
      (local.set $setting
        (i32.add (i32.add (local.get $setting) (call $strlen (local.get $setting))) (i32.const 1)))
      (br_if $next (i32.load8_u (local.get $setting))))
    (call $Py_InitializeEx (i32.const 0))
    (call $define (i32.const 0))
    (call $define (i32.const 1))
    (call $define (i32.const 2))
    (call $define (i32.const 3))
    (drop (call $PyRun_SimpleStringFlags
      (call $PyBytes_AsString (call $reply (call $call_with_number (global.get $op_input) (i64.const 0))))
      (i32.const 0)))
    (i32.store (global.get $base) (call $PySys_GetObject (i32.add (global.get $base) (i32.const 144)))))

  (func (export "enter") (param $phase i32) (param i64)
    (if (i32.eqz (local.get $phase)) (then (call $boot) (return)))
    (if (i32.eqz (call $PyObject_CallOneArg (i32.load (global.get $base))
                   (call $PyLong_FromLongLong (i64.extend_i32_u (local.get $phase)))))
      (then (call $PyErr_Print)))
    ;; Leaves free heap in the image, so that a small run does not have to grow the memory.
    (if (i32.eq (local.get $phase) (i32.const 1)) (then (call $free (call $malloc (i32.const 0x200000)))))))
