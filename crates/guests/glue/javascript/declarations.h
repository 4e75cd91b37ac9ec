// Tells whether a step's modules can be evaluated while it is prepared, and not in each run.
//
// They can if their top-level code reads no variable or property and calls nothing. Then it does the same whenever it
// runs, and ends after one pass.
#pragma once

// Beyond this, what the literals take should count as the run's own memory.
enum { MOST_DECLARING_BYTES = 64 << 10 };

static bool pushes_number(uint8_t op) { return op == OP_push_i32 || (op >= OP_push_minus1 && op <= OP_push_i16); }

static bool only_declares(uint8_t op) {
  switch (op) {
    // Every module starts by testing `this`, which says whether it is being linked or evaluated.
    case OP_push_this:
    case OP_if_false:
    case OP_if_false8:
    case OP_return_undef:
    case OP_return_async:
    // Values.
    case OP_push_const:
    case OP_push_const8:
    case OP_push_atom_value:
    case OP_push_empty_string:
    case OP_push_bigint_i32:
    case OP_push_false:
    case OP_push_true:
    case OP_undefined:
    case OP_null:
    case OP_regexp:
    case OP_object:
    case OP_array_from:
    case OP_define_field:
    // Functions and classes.
    case OP_fclosure:
    case OP_fclosure8:
    case OP_set_name:
    case OP_define_class:
    case OP_define_method:
    case OP_private_symbol:
    case OP_set_home_object:
    // Where they are kept.
    case OP_drop:
    case OP_dup:
    case OP_swap:
    case OP_put_var_ref:
    case OP_put_var_ref0 ... OP_put_var_ref3:
    case OP_set_loc_uninitialized:
    case OP_close_loc:
    case OP_put_loc:
    case OP_set_loc:
    case OP_put_loc8:
    case OP_set_loc8:
    case OP_put_loc0 ... OP_set_loc3:
      return true;
    default:
      return false;
  }
}

static bool code_only_declares(const JSFunctionBytecode *function) {
  // How many values on top of the stack are known to be numbers, on which arithmetic calls nothing.
  int numbers = 0;
  const uint8_t *code = function->byte_code_buf;
  for (const uint8_t *pc = code; pc < code + function->byte_code_len; pc += short_opcode_info(*pc).size) {
    bool is_float = (*pc == OP_push_const8 && JS_IsNumber(function->cpool[pc[1]]));
    if (pushes_number(*pc) || is_float) {
      numbers++;
    } else if (*pc >= OP_mul && *pc <= OP_pow && numbers >= 2) {
      numbers--;
    } else if (*pc != OP_neg || numbers == 0) {
      bool jumps_back = (*pc == OP_if_false && get_i32(pc + 1) < 0) || (*pc == OP_if_false8 && (int8_t)pc[1] < 0);
      bool inherits = *pc == OP_define_class && (pc[1 + sizeof(JSAtom)] & JS_DEFINE_CLASS_HAS_HERITAGE);
      if (!only_declares(*pc) || jumps_back || inherits) return false;
      numbers = 0;
    }
  }
  return true;
}

// Importing a module calls what it exports as `then`.
static bool may_export_then(const JSModuleDef *module) {
  for (int index = 0; index < module->export_entries_count; index++) {
    if (module->export_entries[index].export_name == JS_ATOM_then) return true;
  }
  return module->star_export_entries_count > 0;
}

bool waiting_modules_only_declare(JSContext *context) {
  // One module has begun and waits in its own code. That is the gate, which the others wait for.
  int begun = 0;
  int bytes = 0;
  struct list_head *link = NULL;
  list_for_each(link, &context->loaded_modules) {
    const JSModuleDef *module = list_entry(link, JSModuleDef, link);
    if (module->status != JS_MODULE_STATUS_EVALUATING_ASYNC) continue;
    if (module->has_tla && module->pending_async_dependencies == 0) {
      begun++;
      continue;
    }
    const JSFunctionBytecode *function = JS_VALUE_GET_OBJ(module->func_obj)->u.func.function_bytecode;
    bytes += function->byte_code_len;
    if (bytes > MOST_DECLARING_BYTES || may_export_then(module) || !code_only_declares(function)) return false;
  }
  return begun == 1;
}
