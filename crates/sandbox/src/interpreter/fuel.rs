//! Hands a run's fuel to its interpreter in slices. The charges themselves are in the code, from `stepbox_linker`.

/// Some tens of microseconds of interpreter work; some milliseconds if every access misses the cache.
const SLICE: u64 = 100_000;

/// The fuel that the guest has not been handed yet.
#[derive(Default)]
pub(super) struct Reserve(pub(super) u64);

impl Reserve {
    /// All that is left, given what is left of the guest's slice. That is negative if it has been overdrawn.
    pub(super) fn left(&self, of_slice: i64) -> Option<u64> {
        match u64::try_from(of_slice) {
            Ok(unused) => Some(self.0.saturating_add(unused)),
            Err(_) => self.0.checked_sub(of_slice.unsigned_abs()),
        }
    }

    /// `None` if the run is out of fuel.
    pub(super) fn next_slice(&mut self, of_slice: i64) -> Option<i64> {
        let left = self.left(of_slice)?;
        let slice = left.min(SLICE);
        self.0 = left - slice;
        Some(slice as i64)
    }
}

#[cfg(test)]
mod tests {
    use wasmtime::{Config, Engine, Func, Global, GlobalType, Instance, Module, Mutability, Store, Val, ValType};

    /// The units that `main` of these functions is charged, and what Wasmtime counts without our charges.
    fn charged_and_counted(functions: &str, is_trusted: bool) -> (u64, u64) {
        const PLENTY: i64 = i64::MAX;
        let imports = r#"(import "env" "fuel" (global (mut i64))) (import "env" "refuel" (func))"#;
        let plain = wat::parse_str(format!("(module {imports} (memory 20) {functions})")).unwrap();
        let engine = Engine::new(Config::new().consume_fuel(true)).unwrap();
        let run = |wasm: &[u8]| {
            let mut store = Store::new(&engine, ());
            let fuel =
                Global::new(&mut store, GlobalType::new(ValType::I64, Mutability::Var), Val::I64(PLENTY)).unwrap();
            let imports = [fuel.into(), Func::wrap(&mut store, || ()).into()];
            store.set_fuel(u64::MAX).unwrap();
            let instance = Instance::new(&mut store, &Module::new(&engine, wasm).unwrap(), &imports).unwrap();
            instance.get_typed_func::<(), ()>(&mut store, "main").unwrap().call(&mut store, ()).unwrap();
            (PLENTY.abs_diff(fuel.get(&mut store).unwrap_i64()), u64::MAX - store.get_fuel().unwrap())
        };
        (run(&stepbox_linker::metered(&plain, |_| is_trusted).unwrap()).0, run(&plain).1)
    }

    const COUNT_DOWN: &str = "(local.tee $n (i32.sub (local.get $n) (i32.const 1)))";

    fn repeated(body: &str) -> String {
        format!(r#"(func (export "main") (local $n i32) (local.set $n (i32.const 10000)) (loop $again {body}))"#)
    }

    #[test]
    fn every_way_to_repeat_is_charged_and_never_for_more_than_it_does() {
        let recursing = |call: &str| {
            format!(
                r#"(type $t (func (param i32))) (table funcref (elem $even))
                (func $even (type $t) (param $n i32) (if {COUNT_DOWN} (then (call $odd (local.get $n)))))
                (func $odd (param $n i32) {call})
                (func (export "main") (call $even (i32.const 1000)))"#
            )
        };
        for functions in [
            repeated(&format!("(br_if $again {COUNT_DOWN})")),
            repeated(&format!("(if {COUNT_DOWN} (then (br $again)))")),
            repeated(&format!("(block $out (br_table $out $again {COUNT_DOWN}))")),
            recursing("(call $even (local.get $n))"),
            recursing("(call_indirect (type $t) (local.get $n) (i32.const 0))"),
            r#"(func (export "main") (memory.fill (i32.const 0) (i32.const 1) (i32.const 1000000)))"#.to_owned(),
            r#"(func (export "main") (memory.copy (i32.const 0) (i32.const 9) (i32.shl (i32.const 1) (i32.const 20))))"#.to_owned(),
        ] {
            let (charged, counted) = charged_and_counted(&functions, true);
            assert!((counted / 12..=counted).contains(&charged), "{charged} of {counted} for {functions}");
        }
    }

    #[test]
    fn untrusted_code_cannot_work_much_for_little_fuel() {
        // Each has a short path that it never takes.
        let skipped = |work: &str| format!("(if (i32.const 1) (then {work}))");
        let long_body = skipped(&"(drop (i32.load (i32.const 0)))".repeat(20_000));
        let doubling = |level| format!("(func $f{level} {})", skipped(&format!("(call $f{})", level + 1).repeat(2)));
        let call_tree: String = (0..20).map(doubling).collect();
        for functions in [
            repeated(&format!("{long_body} (br_if $again {COUNT_DOWN})")),
            format!(r#"{call_tree} (func $f20) (func (export "main") (call $f0))"#),
        ] {
            let (charged, counted) = charged_and_counted(&functions, false);
            assert!(charged > counted / 12, "{charged} of {counted}");
        }
    }

    #[test]
    fn untrusted_code_cannot_hide_its_work_in_short_functions() {
        let work = format!("(if (i32.const 1) (then {}))", "(drop (i32.load (i32.const 0)))".repeat(400));
        let calls = repeated(&format!("{} (br_if $again {COUNT_DOWN})", "(call $leaf)".repeat(30)));
        for exit in ["", "return", "(br 0)", "(br_table 0 0 (i32.const 0))"] {
            let (charged, counted) = charged_and_counted(&format!("(func $leaf {work} {exit}) {calls}"), false);
            assert!(charged > counted / 128, "{charged} of {counted} with `{exit}`");
        }
    }
}
