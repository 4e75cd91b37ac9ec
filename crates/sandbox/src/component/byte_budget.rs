//! Bounds the host memory that a component's types and arguments take, which its meter never sees.

use std::cell::Cell;

use stepbox_policy::json::Census;
use wasmtime::component::Type;

/// About what one converted value takes.
pub(super) const NODE_BYTES: usize = 64;
/// About what a parsed value takes with its converted form, and an array or object besides.
const VALUE_BYTES: usize = 128;
const CONTAINER_BYTES: usize = 384;

/// The bytes that are left.
pub(super) struct ByteBudget(Cell<u64>);

impl ByteBudget {
    pub(super) fn new(bytes: u64) -> Self {
        Self(Cell::new(bytes))
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.0.get() == 0
    }

    pub(super) fn take(&self, bytes: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(bytes as u64));
        !self.is_used_up()
    }

    /// Takes what parsing `json` needs beyond its text.
    pub(super) fn take_json(&self, json: &[u8]) -> bool {
        let Census { commas, containers, .. } = Census::of(json);
        self.take(commas as usize * VALUE_BYTES + containers as usize * CONTAINER_BYTES)
    }

    /// Takes what `ty` needs when it is written out. Types share their parts, so a short file can
    /// hold a huge one.
    pub(super) fn take_type(&self, name: &str, ty: Option<Type>) -> bool {
        self.take(NODE_BYTES + name.len())
            && match ty {
                Some(Type::List(list)) => self.take_type("", Some(list.ty())),
                Some(Type::Option(option)) => self.take_type("", Some(option.ty())),
                Some(Type::Result(result)) => self.take_type("", result.ok()) && self.take_type("", result.err()),
                Some(Type::Tuple(tuple)) => tuple.types().all(|ty| self.take_type("", Some(ty))),
                Some(Type::Record(record)) => record.fields().all(|it| self.take_type(it.name, Some(it.ty))),
                Some(Type::Variant(variant)) => variant.cases().all(|it| self.take_type(it.name, it.ty)),
                Some(Type::Enum(names)) => names.names().all(|name| self.take_type(name, None)),
                Some(Type::Flags(names)) => names.names().all(|name| self.take_type(name, None)),
                _ => true,
            }
    }
}
