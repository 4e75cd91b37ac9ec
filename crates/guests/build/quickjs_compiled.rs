//! The changes to `quickjs.c` through which `glue/javascript/compiled/` finds hot functions, and enters and leaves them.

/// A text, how often it occurs, and what takes its place.
pub(crate) const PATCHES: [(&str, usize, &str); 22] = [
    ("    uintptr_t stack_top;\n", 1, "    uintptr_t stack_top; uintptr_t c_stack_pointer;\n"),
    ("    int pc2line_len;\n", 1, "    int pc2line_len; struct Code *code; uint32_t heat; uint32_t indexed;\n"),
    // Shapes have ids, which they lose when they change.
    ("    int deleted_prop_count;\n", 1, "    int deleted_prop_count; uint32_t id;\n"),
    ("    sh->prop_size = prop_size;\n", 1, "    sh->prop_size = prop_size; sh->id = 0;\n"),
    ("    pr = &prop[sh->prop_count++];\n", 1, "    pr = &prop[sh->prop_count++]; sh->id = 0;\n"),
    ("    if (unlikely(p->is_prototype)) {\n", 1, "    if (unlikely(p->is_prototype)) { forget_inherited();\n"),
    ("    uint32_t idx = 0;    /* prevent warning */\n", 1, "    uint32_t idx = 0; before_reshaping(p);\n"),
    (
        "JSObject *new_getter, *new_setter;",
        1,
        "JSObject *new_getter, *new_setter; if (p->is_prototype) forget_inherited();",
    ),
    // The name `JS_CallInternal` goes to a function that chooses between compiled code and the interpreter.
    ("static JSValue JS_CallInternal(JSContext *caller_ctx,", 1, "static JSValue interpret(JSContext *caller_ctx,"),
    (
        "    if (js_poll_interrupts(caller_ctx))\n        return JS_EXCEPTION;\n",
        1,
        "    if (unlikely(flags == CALL_FLAG_RESUME || flags == CALL_FLAG_UNWIND)) {
            sf = rt->current_stack_frame;
            p = JS_VALUE_GET_OBJ(func_obj);
            b = p->u.func.function_bytecode;
            ctx = b->realm;
            var_refs = p->u.func.var_refs;
            arg_buf = sf->arg_buf;
            local_buf = var_buf = sf->var_buf;
            stack_buf = var_buf + b->var_count;
            sp = sf->cur_sp;
            pc = sf->cur_pc;
            if (flags == CALL_FLAG_UNWIND) goto exception;
            goto restart;
        }\n",
    ),
    ("if (unlikely(js_poll_interrupts(ctx)))", 7, "if (unlikely(after_jump(ctx, b, sf, &pc, &sp)))"),
    ("ctx->interrupt_counter = JS_INTERRUPT_COUNTER_INIT;", 1, "restart_counter(ctx);"),
    // The interpreter's short way to append forgets that a length can be read-only, which compiled code respects.
    (
        "if (likely(new_len <= p->u.array.u1.size)) {",
        1,
        "if (likely(new_len <= p->u.array.u1.size && (get_shape_prop(p->shape)->flags & JS_PROP_WRITABLE))) {",
    ),
    // These can run the step's code. A stack trace would show an earlier position, and another one once compiled.
    ("CASE(OP_define_field):", 1, "CASE(OP_define_field): sf->cur_pc = pc;"),
    ("CASE(OP_define_array_el):", 1, "CASE(OP_define_array_el): sf->cur_pc = pc;"),
    ("CASE(OP_set_name_computed):", 1, "CASE(OP_set_name_computed): sf->cur_pc = pc;"),
    ("CASE(OP_define_method_computed):", 1, "CASE(OP_define_method_computed): sf->cur_pc = pc;"),
    ("CASE(OP_define_class_computed):", 1, "CASE(OP_define_class_computed): sf->cur_pc = pc;"),
    // A function notes what it indexes besides arrays.
    (
        "if (js_get_fast_array_element(ctx, p, idx, &val)) {",
        2,
        "if (js_get_fast_array_element(ctx, p, idx, &val)) { note_indexed(b, sp[-2]);",
    ),
    (
        "val = JS_GetPropertyValue(ctx, sp[-2], sp[-1]);",
        2,
        "note_indexed(b, sp[-2]); val = JS_GetPropertyValue(ctx, sp[-2], sp[-1]);",
    ),
    (
        "ret = JS_SetPropertyValue(ctx, sp[-3], sp[-2], sp[-1], JS_PROP_THROW_STRICT);",
        1,
        "note_indexed(b, sp[-3]); ret = JS_SetPropertyValue(ctx, sp[-3], sp[-2], sp[-1], JS_PROP_THROW_STRICT);",
    ),
    (
        "    memcpy(sh_alloc, sh_alloc1, size);\n",
        1,
        "    memcpy(sh_alloc, sh_alloc1, size); ((JSShape *)sh_alloc)->id = 0;\n",
    ),
];
