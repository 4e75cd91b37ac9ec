;; Runs QuickJS's regular-expression bytecode (libregexp-opcode.h) on one-byte text, ahead of the engine.
;;
;; The engine pushes a state for each character that a quantifier takes and each place that a search tries.
;; This takes a whole run of characters at once. On any instruction that it does not know it gives up, and
;; the engine goes on from the same place in the text.
(module
  (import "env" "memory" (memory 0))
  (import "env" "__memory_base" (global $base i32))
  (import "replaced" "lre_exec" (func $engine (param i32 i32 i32 i32 i32 i32 i32) (result i32)))

  (global $GIVE_UP i32 (i32.const -1))
  (global $MAX_DEPTH i32 (i32.const 200))
  (global $ENDLESS i32 (i32.const 0x7fff_ffff))

  ;; Offsets from $base: 0 and 4 the text's start and end; 8 the captures; 12, 16 and 20 what $quantifier found.
  ;; Then sets, written as `range` writes them, a count and pairs of bounds: 24 one character, 32 `.`,
  ;; 48 anything, 56 `\s`, 72 `\S` and 96 `\w`.
  (data (offset (i32.add (global.get $base) (i32.const 24))) "\01\00")
  (data (offset (i32.add (global.get $base) (i32.const 32))) "\03\00" "\00\00\09\00" "\0b\00\0c\00" "\0e\00\ff\00")
  (data (offset (i32.add (global.get $base) (i32.const 48))) "\01\00" "\00\00\ff\00")
  (data (offset (i32.add (global.get $base) (i32.const 56))) "\03\00" "\09\00\0d\00" " \00 \00" "\a0\00\a0\00")
  (data (offset (i32.add (global.get $base) (i32.const 72)))
    "\04\00" "\00\00\08\00" "\0e\00\1f\00" "!\00\9f\00" "\a1\00\ff\00")
  (data (offset (i32.add (global.get $base) (i32.const 96))) "\04\00" "0\009\00" "A\00Z\00" "_\00_\00" "a\00z\00")

  ;; For an instruction that takes one character, its set and the next instruction. Otherwise zeros.
  (func $atom (param $pc i32) (result i32 i32)
    (local $op i32)
    (if (i32.eq (local.tee $op (i32.load8_u (local.get $pc))) (i32.const 36)) (then ;; range
      (return (i32.add (local.get $pc) (i32.const 1)) (i32.add (i32.add (local.get $pc) (i32.const 3))
        (i32.shl (i32.load16_u offset=1 align=1 (local.get $pc)) (i32.const 2))))))
    (if (i32.eq (local.get $op) (i32.const 1)) (then ;; char
      (i32.store offset=26 align=2 (global.get $base)
        (i32.mul (i32.load16_u offset=1 align=1 (local.get $pc)) (i32.const 0x10001)))
      (return (i32.add (global.get $base) (i32.const 24)) (i32.add (local.get $pc) (i32.const 3)))))
    ;; dot, any, space and not_space
    (if (i32.gt_u (local.tee $op (i32.sub (local.get $op) (i32.const 5))) (i32.const 3))
      (then (return (i32.const 0) (i32.const 0))))
    (i32.add (global.get $base)
      (i32.and (i32.shr_u (i32.const 0x48_38_30_20) (i32.shl (local.get $op) (i32.const 3))) (i32.const 0xff)))
    (i32.add (local.get $pc) (i32.const 1)))

  ;; The end of the characters from $at to $limit that are all in $set, or all outside it if $inside is 0.
  (func $run (param $set i32) (param $inside i32) (param $at i32) (param $limit i32) (result i32)
    (local $last i32) (local $pair i32) (local $character i32)
    (local.set $last (i32.add (local.get $set)
      (i32.shl (i32.sub (i32.load16_u align=1 (local.get $set)) (i32.const 1)) (i32.const 2))))
    (block $ended (loop $next
      (br_if $ended (i32.ge_u (local.get $at) (local.get $limit)))
      (local.set $character (i32.load8_u (local.get $at)))
      (local.set $pair (local.get $last))
      (br_if $ended (i32.ne (local.get $inside) (block $judged (result i32)
        (loop $lower
          (if (i32.ge_u (local.get $character) (i32.load16_u offset=2 align=1 (local.get $pair))) (then
            (br $judged (i32.le_u (local.get $character) (i32.load16_u offset=4 align=1 (local.get $pair))))))
          (br_if $lower (i32.ge_u (local.tee $pair (i32.sub (local.get $pair) (i32.const 4))) (local.get $set))))
        (i32.const 0))))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (br $next)))
    (local.get $at))

  ;; Whether the character at $at exists and is in the set at $offset, or outside it if $inside is 0.
  (func $is (param $offset i32) (param $inside i32) (param $at i32) (result i32)
    (if (i32.or (i32.lt_u (local.get $at) (i32.load (global.get $base)))
                (i32.ge_u (local.get $at) (i32.load offset=4 (global.get $base))))
      (then (return (i32.const 0))))
    (i32.sub (call $run (i32.add (global.get $base) (local.get $offset)) (local.get $inside)
      (local.get $at) (i32.add (local.get $at) (i32.const 1))) (local.get $at)))

  ;; A jump's distance is its last four bytes, and counts from its $end.
  (func $target (param $end i32) (result i32)
    (i32.add (local.get $end) (i32.load align=1 (i32.sub (local.get $end) (i32.const 4)))))

  (func $found (param $least i32) (param $most i32) (param $after i32)
    (i32.store offset=12 (global.get $base) (local.get $least))
    (i32.store offset=16 (global.get $base) (local.get $most))
    (i32.store offset=20 (global.get $base) (local.get $after)))

  ;; The set, if the code at $pc takes one character or greedily repeats one, and otherwise 0.
  (func $quantifier (param $pc i32) (result i32)
    (local $op i32) (local $first i32) (local $set i32) (local $next i32) (local $end i32) (local $most i32)
    (local.set $op (i32.load8_u (local.get $pc)))
    (local.set $first (i32.add (local.get $pc) (select (i32.const 5)
      (select (i32.const 6) (i32.const 0) (i32.eq (local.get $op) (i32.const 27))) ;; set_i32
      (i32.eq (local.get $op) (i32.const 15))))) ;; split_next_first
    (local.set $set (local.set $next (call $atom (local.get $first))))
    (if (i32.eqz (local.get $set)) (then (return (i32.const 0))))
    (local.set $end (i32.add (local.get $next) (i32.const 5)))
    (if (i32.eq (local.get $first) (local.get $pc)) (then
      (call $found (i32.const 1) (i32.const 1) (local.get $next))
      (if (i32.eq (i32.load8_u (local.get $next)) (i32.const 14)) (then ;; x+ is: x, split_goto_first
        (if (i32.eq (call $target (local.get $end)) (local.get $pc))
          (then (call $found (i32.const 1) (global.get $ENDLESS) (local.get $end))))))
      (return (local.get $set))))
    (if (i32.eq (local.get $op) (i32.const 15)) (then ;; x* is: split_next_first, x, goto
      (if (i32.ne (i32.load8_u (local.get $next)) (i32.const 13)) (then (return (i32.const 0))))
      (call $found (i32.const 0) (global.get $ENDLESS) (local.get $end))
      (return (select (local.get $set) (i32.const 0) (i32.and
        (i32.eq (call $target (local.get $end)) (local.get $pc))
        (i32.eq (call $target (local.get $first)) (local.get $end)))))))
    (local.set $most (i32.load offset=2 align=1 (local.get $pc)))
    (if (i32.eq (i32.load8_u (local.get $next)) (i32.const 22))
      (then ;; x{n} is: set_i32, x, loop
        (call $found (local.get $most) (local.get $most) (local.tee $end (i32.add (local.get $next) (i32.const 6)))))
      (else ;; x{m,n} is: set_i32, x, loop_split_goto_first with n - m. If m is 0, a split lies before it.
        (if (i32.ne (i32.load8_u (local.get $next)) (i32.const 23)) (then (return (i32.const 0))))
        (local.set $op (i32.sub (local.get $most) (i32.load offset=2 align=1 (local.get $next))))
        (call $found (select (local.get $op) (i32.const 1) (local.get $op)) (local.get $most)
          (local.tee $end (i32.add (local.get $next) (i32.const 10))))))
    (select (local.get $set) (i32.const 0) (i32.eq (call $target (local.get $end)) (local.get $first))))

  ;; 1 for a match, 0 for none, or $GIVE_UP.
  (func $match (param $pc i32) (param $at i32) (param $depth i32) (result i32)
    (local $op i32) (local $end i32) (local $result i32) (local $slot i32) (local $old i32) (local $least i32)
    (if (i32.gt_u (local.tee $depth (i32.add (local.get $depth) (i32.const 1))) (global.get $MAX_DEPTH))
      (then (return (global.get $GIVE_UP))))
    (local.set $end (i32.load offset=4 (global.get $base)))
    (block $failed (loop $next
      (block $holds (block $unknown (block $boundary (block $reset (block $save (block $matched (block $split
      (block $goto (block $line_end (block $line_start (block $characters
        (br_table $unknown $characters $unknown $unknown $unknown $characters $characters $characters $characters
          $line_start $line_start $line_end $line_end $goto $split $characters $matched $unknown $unknown $save $save
          $reset $unknown $unknown $unknown $unknown $unknown $characters $boundary $unknown $boundary $unknown
          $unknown $unknown $unknown $unknown $characters $unknown
          (local.tee $op (i32.load8_u (local.get $pc)))))
        ;; $characters
        (if (i32.eqz (local.tee $slot (call $quantifier (local.get $pc)))) (then
          (br_if $split (i32.eq (local.get $op) (i32.const 15)))
          (br $unknown)))
        (local.set $old (i32.sub (local.get $end) (local.get $at)))
        (br_if $failed (i32.lt_u (local.get $old) (local.tee $least (i32.load offset=12 (global.get $base)))))
        (local.set $least (i32.add (local.get $at) (local.get $least)))
        (local.set $at (call $run (local.get $slot) (i32.const 1) (local.get $at) (i32.add (local.get $at)
          (select (local.get $old) (local.tee $op (i32.load offset=16 (global.get $base)))
            (i32.lt_u (local.get $old) (local.get $op))))))
        (br_if $failed (i32.lt_u (local.get $at) (local.get $least)))
        (local.set $pc (i32.load offset=20 (global.get $base)))
        (loop $shorter
          (br_if $next (i32.eq (local.get $at) (local.get $least)))
          ;; Where a `char` follows, only its places are worth a try. The text ends in a NUL, or goes on.
          (if (i32.or (i32.ne (i32.load8_u (local.get $pc)) (i32.const 1))
                      (i32.eq (i32.load8_u (local.get $at)) (i32.load8_u offset=1 (local.get $pc))))
            (then (if (local.tee $result (call $match (local.get $pc) (local.get $at) (local.get $depth)))
              (then (return (local.get $result))))))
          (local.set $at (i32.sub (local.get $at) (i32.const 1)))
          (br $shorter)))
        ;; $line_start, which with the `m` flag also holds after what `.` does not take
        (br_if $holds (i32.eq (local.get $at) (i32.load (global.get $base))))
        (br_if $failed (i32.eq (local.get $op) (i32.const 9)))
        (br_if $holds (call $is (i32.const 32) (i32.const 0) (i32.sub (local.get $at) (i32.const 1))))
        (br $failed))
        ;; $line_end
        (br_if $holds (i32.eq (local.get $at) (local.get $end)))
        (br_if $failed (i32.eq (local.get $op) (i32.const 11)))
        (br_if $holds (call $is (i32.const 32) (i32.const 0) (local.get $at)))
        (br $failed))
        ;; $goto
        (local.set $pc (call $target (i32.add (local.get $pc) (i32.const 5))))
        (br $next))
        ;; $split
        (local.set $slot (call $target (local.tee $old (i32.add (local.get $pc) (i32.const 5)))))
        (local.set $op (i32.eq (local.get $op) (i32.const 14)))
        (if (local.tee $result
            (call $match (select (local.get $slot) (local.get $old) (local.get $op)) (local.get $at) (local.get $depth)))
          (then (return (local.get $result))))
        (local.set $pc (select (local.get $old) (local.get $slot) (local.get $op)))
        (br $next))
        ;; $matched
        (return (i32.const 1)))
        ;; $save
        (local.set $slot (i32.add (call $capture (i32.load8_u offset=1 (local.get $pc)))
          (i32.shl (i32.sub (local.get $op) (i32.const 19)) (i32.const 2))))
        (local.set $old (i32.load (local.get $slot)))
        (i32.store (local.get $slot) (local.get $at))
        (if (local.tee $result (call $match (i32.add (local.get $pc) (i32.const 2)) (local.get $at) (local.get $depth)))
          (then (return (local.get $result))))
        (i32.store (local.get $slot) (local.get $old))
        (br $failed))
        ;; $reset, which has nothing to do unless the captures are set
        (local.set $slot (call $capture (i32.load8_u offset=1 (local.get $pc))))
        (loop $each
          (br_if $unknown (i64.ne (i64.load align=4 (local.get $slot)) (i64.const 0)))
          (br_if $each (i32.le_u (local.tee $slot (i32.add (local.get $slot) (i32.const 8)))
            (call $capture (i32.load8_u offset=2 (local.get $pc))))))
        (local.set $pc (i32.add (local.get $pc) (i32.const 3)))
        (br $next))
        ;; $boundary
        (br_if $holds (i32.eq (i32.eq (local.get $op) (i32.const 28)) (i32.xor
          (call $is (i32.const 96) (i32.const 1) (i32.sub (local.get $at) (i32.const 1)))
          (call $is (i32.const 96) (i32.const 1) (local.get $at)))))
        (br $failed))
        ;; $unknown
        (return (global.get $GIVE_UP)))
      (local.set $pc (i32.add (local.get $pc) (i32.const 1)))
      (br $next)))
    (i32.const 0))

  (func $capture (param $index i32) (result i32)
    (i32.add (i32.load offset=8 (global.get $base)) (i32.shl (local.get $index) (i32.const 3))))

  (func (export "lre_exec") (param $captures i32) (param $code i32) (param $text i32) (param $index i32)
    (param $length i32) (param $is_wide i32) (param $context i32) (result i32)
    (local $at i32) (local $end i32) (local $pc i32) (local $first i32) (local $is_sticky i32) (local $result i32)
    (local $set i32) (local $slot i32)
    (block $give_up
      (br_if $give_up (local.get $is_wide))
      (i32.store (global.get $base) (local.get $text))
      (i32.store offset=4 (global.get $base) (local.tee $end (i32.add (local.get $text) (local.get $length))))
      (i32.store offset=8 (global.get $base) (local.get $captures))
      (local.set $slot (call $capture (i32.load8_u offset=2 (local.get $code))))
      (loop $clear
        (i64.store align=4 (local.tee $slot (i32.sub (local.get $slot) (i32.const 8))) (i64.const 0))
        (br_if $clear (i32.gt_u (local.get $slot) (local.get $captures))))
      ;; After a header of 8 bytes, a pattern that is not sticky has 11 that search.
      (local.set $is_sticky (i32.and (i32.load8_u (local.get $code)) (i32.const 32)))
      (local.set $first (local.tee $pc
        (i32.add (local.get $code) (select (i32.const 8) (i32.const 19) (local.get $is_sticky)))))
      (loop $past_groups
        (local.set $first (i32.add (local.get $first) (i32.const 2)))
        (br_if $past_groups (i32.eq (i32.load8_u (local.get $first)) (i32.const 19)))) ;; save_start
      (local.set $is_sticky (i32.or (local.get $is_sticky) (i32.eq (i32.load8_u (local.get $first)) (i32.const 9))))
      (local.set $at (i32.add (local.get $text) (local.get $index)))
      (loop $search
        (local.set $index (i32.sub (local.get $at) (local.get $text)))
        (local.set $result (call $match (local.get $pc) (local.get $at) (i32.const 0)))
        (br_if $give_up (i32.eq (local.get $result) (global.get $GIVE_UP)))
        (if (i32.or (i32.or (local.get $result) (local.get $is_sticky)) (i32.ge_u (local.get $at) (local.get $end)))
          (then (return (local.get $result))))
        (local.set $slot (i32.add (local.get $at) (i32.const 1)))
        (if (local.tee $set (call $quantifier (local.get $first))) (then
          ;; A later start inside an endless run could only try what has just failed.
          (if (i32.eq (i32.load offset=16 (global.get $base)) (global.get $ENDLESS)) (then
            (local.set $at (call $run (local.get $set) (i32.const 1) (local.get $at) (local.get $end)))
            (local.set $slot (select (local.get $at) (local.get $slot) (i32.gt_u (local.get $at) (local.get $slot))))))
          (if (i32.load offset=12 (global.get $base))
            (then (local.set $slot (call $run (local.get $set) (i32.const 0) (local.get $slot) (local.get $end)))))))
        (local.set $at (local.get $slot))
        (br $search)))
    (call $engine (local.get $captures) (local.get $code) (local.get $text) (local.get $index) (local.get $length)
      (local.get $is_wide) (local.get $context))))
