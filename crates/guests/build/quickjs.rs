//! Builds QuickJS-ng, its glue and zlib from source.

use std::fs;

use anyhow::{Result, ensure};

use crate::compiler::{Compiler, GLUE_FLAGS, c_files, flags};
use crate::downloads::Downloads;
use crate::{quickjs_compiled, quickjs_runtime};

/// `glue/javascript/` includes the other two, for their private parts.
const SOURCES: [&str; 2] = ["dtoa.c", "libunicode.c"];

const ZLIB_SOURCES: [&str; 8] =
    ["adler32.c", "crc32.c", "deflate.c", "inffast.c", "inflate.c", "inftrees.c", "trees.c", "zutil.c"];

/// Vectors only where the glue asks for them, and every copy through `glue/javascript/bytes.c`.
const INSTRUCTIONS: [&str; 5] =
    ["-msimd128", "-fno-vectorize", "-fno-slp-vectorize", "-mno-bulk-memory", "-mno-bulk-memory-opt"];

/// Our changes to `quickjs.c`: a text, how often it occurs, and what takes its place.
const PATCHES: [(&str, usize, &str); 15] = [
    // A call stands at the name of what it calls, as in Node, and not at its last argument.
    ("int opcode, arg_count, drop_count;", 1, "int opcode, arg_count, drop_count, call_line, call_column;"),
    ("parse_func_call:\n", 1, "parse_func_call: call_line = s->last_line_num; call_column = s->last_col_num;\n"),
    (
        "emit_func_call:\n",
        1,
        "if (call_type == FUNC_CALL_NORMAL) emit_source_loc_at(s, call_line, call_column); emit_func_call:\n",
    ),
    // The runtime's functions keep no text, as built-in ones have none. Resetting a sandbox takes longer for each page.
    (
        "fd->source = js_strndup(ctx, (const char *)ptr,",
        2,
        "if (!is_parsing_runtime) fd->source = js_strndup(ctx, (const char *)ptr,",
    ),
    ("if (!fd->source)", 2, "if (!fd->source && !is_parsing_runtime)"),
    (
        "ctor_fd->source_len = s->buf_ptr - class_start_ptr;",
        1,
        r#"ctor_fd->source_len = s->buf_ptr - class_start_ptr;
        if (is_parsing_runtime) {
            class_start_ptr = (const uint8_t *)"class { [native code] }";
            ctor_fd->source_len = strlen((const char *)class_start_ptr);
        }"#,
    ),
    // A module that had to wait for another is done, so a later importer must not wait for it.
    (
        "static void js_set_module_evaluated(JSContext *ctx, JSModuleDef *m)\n{",
        1,
        "static void js_set_module_evaluated(JSContext *ctx, JSModuleDef *m)\n{ m->async_evaluation = false;",
    ),
    // Of a negative BigInt and a negative double, the one with the smaller exponent is the greater.
    ("if (f != e) {\n            if (f < e)", 1, "if (f != e) { if (a_sign ? f > e : f < e)"),
    // A long text that was joined from parts, a rope, is compared as any other text is.
    ("} else if (tag1 == tag2) {", 1, "} else if (tag1 == tag2 || (tag_is_string(tag1) && tag_is_string(tag2))) {"),
    ("  tag2 == JS_TAG_STRING) ||", 1, "tag_is_string(tag2)) ||"),
    ("tag1 == JS_TAG_STRING))) {", 1, "tag_is_string(tag1)))) {"),
    ("if (tag1 == JS_TAG_STRING) {", 1, "if (tag_is_string(tag1)) {"),
    ("if (tag2 == JS_TAG_STRING) {", 1, "if (tag_is_string(tag2)) {"),
    // The columns of the first line start at 1 too.
    ("s->mark = s->buf_ptr + min_int(1, input_len);", 1, "s->mark = s->buf_ptr;"),
    ("s->eol = s->buf_ptr;", 1, "s->eol = s->buf_ptr - 1;"),
];

fn patched(mut source: String) -> Result<String> {
    for (old, count, new) in PATCHES.into_iter().chain(quickjs_compiled::PATCHES).chain(quickjs_runtime::PATCHES) {
        ensure!(source.matches(old).count() == count, "QuickJS has changed, and the patch of `{old}` does not fit");
        source = source.replace(old, new);
    }
    quickjs_runtime::make_room(source)
}

pub(crate) fn build(compiler: &Compiler, downloads: &Downloads) -> Result<Vec<u8>> {
    let folder = downloads.folder("rquickjs-sys")?.join("quickjs");
    let zlib = downloads.folder("libz-sys")?.join("src/zlib");
    let changed = compiler.folder("quickjs")?;
    fs::write(changed.join("quickjs.c"), patched(fs::read_to_string(folder.join("quickjs.c"))?)?)?;
    let mut sources = c_files(&["glue", "glue/javascript", "glue/javascript/regexp"])?;
    sources.extend(SOURCES.map(|file| folder.join(file)));
    sources.extend(ZLIB_SOURCES.map(|file| zlib.join(file)));
    // `EMSCRIPTEN` only selects dispatch by `switch`, which in Wasm is cheaper than computed jumps.
    let mut flags =
        flags(GLUE_FLAGS.into_iter().chain(INSTRUCTIONS).chain(["-O3", "-D_GNU_SOURCE", "-DEMSCRIPTEN", "-w"]));
    for folder in [changed, folder, zlib] {
        flags.extend([format!("-I{}", folder.display()), format!("-ffile-prefix-map={}=", folder.display())]);
    }
    compiler.shared_library(&compiler.objects(&sources, &flags)?, &["-Bsymbolic".to_owned()])
}
