//! Lets `glue/javascript/runtime` stand in for functions of `quickjs.c`.

use anyhow::{Result, bail};

const SEARCH_AND_NOTE: &str = "search_and_note(ctx, capture, re->bytecode, str, last_index)";

/// A text, how often it occurs, and what takes its place.
pub(crate) const PATCHES: [(&str, usize, &str); 6] = [
    ("dr = fmod(d1, d2);", 1, "dr = remainder_of(d1, d2);"),
    (
        "lre_exec(capture, re_bytecode,\n                      str_buf, last_index, str->len,\n                      shift, ctx)",
        1,
        SEARCH_AND_NOTE,
    ),
    (
        "lre_exec(capture, re_bytecode,\n                       str_buf, last_index, str->len, shift, ctx)",
        1,
        SEARCH_AND_NOTE,
    ),
    // `printf` took most of the time of making an error.
    (r#"dbuf_printf(&dbuf, "    at %s", "#, 2, r#"dbuf_putstr(&dbuf, "    at "), dbuf_putstr(&dbuf, "#),
    (r#"dbuf_printf(&dbuf, " (%s", "#, 1, r#"dbuf_putstr(&dbuf, " ("), dbuf_putstr(&dbuf, "#),
    (r#"dbuf_printf(&dbuf, ":%d:%d", line_num1, col_num1);"#, 1, "put_position(&dbuf, line_num1, col_num1);"),
];

/// One line for each file that defines them.
const REPLACED: &str = "
    js_arena_init js_arena_malloc js_arena_free js_malloc_rt js_free_rt js_realloc_rt
    JS_RunGC add_property
    JS_NewArray JS_NewArrayFrom JS_NewObjectFromShape expand_fast_array JS_DefinePropertyValue \
        JS_DefinePropertyValueValue JS_DefinePropertyValueInt64Const js_function_set_properties js_get_length64 \
        free_object js_free_value_rt
    js_object_keys JS_CopyDataProperties
    JS_TryGetPropertyInt64 JS_ArraySpeciesCreate js_array_slice js_array_fill
    JS_IteratorNext
    map_hash_key map_find_record_hash map_find_record
    js_new_string8_len JS_ToCStringLen2 js_free_string0 js_string_eq js_same_value_zero
    JS_ConcatString string_indexof js_string_split js_string_toLowerCase
    js_atof js_dtoa2
    js_json_parse
    js_json_stringify
    js_compile_regexp js_regexp_get_flags
    js_regexp_exec js_regexp_test js_regexp_Symbol_match js_regexp_Symbol_replace js_regexp_Symbol_split";

/// Turns the definition of each NAME into a declaration of it and a definition of `original_NAME`.
pub(crate) fn make_room(mut source: String) -> Result<String> {
    for name in REPLACED.split_whitespace() {
        let heads: Vec<_> = source.match_indices(&format!("{name}(")).filter_map(|(at, _)| head(&source, at)).collect();
        let [(start, end)] = heads[..] else { bail!("QuickJS has changed, and does not define `{name}` once") };
        let declaration = &source[start..end];
        let original = declaration.replacen(&format!("{name}("), &format!("original_{name}("), 1);
        source.insert_str(end, &format!(";\n{original}"));
    }
    Ok(source)
}

/// Where all that precedes a function's body starts and ends, if the name at `at` is that of a definition.
fn head(source: &str, at: usize) -> Option<(usize, usize)> {
    let start = source[..at].rfind('\n')? + 1;
    let result_type = &source[start..at];
    let end = at + source[at..].find(')')? + 1;
    let is_definition = result_type.starts_with(char::is_alphabetic)
        && result_type.ends_with([' ', '*'])
        && source[end..].trim_start().starts_with('{');
    is_definition.then_some((start, end))
}
