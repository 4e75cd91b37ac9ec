//! Values in the format of CPython 3.14's `marshal`, which it reads far faster than JSON.

pub(super) const NONE: &[u8] = b"N";

fn length(count: usize) -> [u8; 4] {
    (count as u32).to_le_bytes()
}

pub(super) fn boolean(truth: bool) -> Vec<u8> {
    vec![if truth { b'T' } else { b'F' }]
}

pub(super) fn integer(number: i32) -> Vec<u8> {
    [&b"i"[..], &number.to_le_bytes()].concat()
}

pub(super) fn float(number: f64) -> Vec<u8> {
    [&b"g"[..], &number.to_le_bytes()].concat()
}

pub(super) fn ascii(text: &str) -> Vec<u8> {
    [&b"a"[..], &length(text.len()), text.as_bytes()].concat()
}

fn bytes(content: &[u8]) -> Vec<u8> {
    [&b"s"[..], &length(content.len()), content].concat()
}

pub(super) fn tuple(items: &[Vec<u8>]) -> Vec<u8> {
    [&b"("[..], &length(items.len()), &items.concat()].concat()
}

/// The code of a module's top level, with no handlers.
pub(super) struct Module<'a> {
    pub(super) path: &'a str,
    pub(super) code: &'a [u8],
    pub(super) constants: &'a [Vec<u8>],
    pub(super) names: &'a [Vec<u8>],
    pub(super) locations: &'a [u8],
    pub(super) stack_size: usize,
}

impl Module<'_> {
    pub(super) fn marshalled(&self) -> Vec<u8> {
        let (argument_counts, flags, first_line, name) = ([0; 12], [0; 4], length(1), ascii("<module>"));
        let (local_names, local_kinds, handlers) = (tuple(&[]), bytes(&[]), bytes(&[]));
        let head: [&[u8]; 4] = [b"c", &argument_counts, &length(self.stack_size), &flags];
        let body = [bytes(self.code), tuple(self.constants), tuple(self.names), local_names, local_kinds];
        let origin: [&[u8]; 6] = [&ascii(self.path), &name, &name, &first_line, &bytes(self.locations), &handlers];
        [head.concat(), body.concat(), origin.concat()].concat()
    }
}
