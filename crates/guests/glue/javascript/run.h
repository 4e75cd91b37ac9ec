// Runs a plain step without the JavaScript runtime.
//
// Every function and object of the runtime that a run uses has its reference count written, and each page that is
// written must be copied back for the next run. For a small step that is most of the cost.
#pragma once

#include "quickjs.h"

// `js/natives.d.ts` describes these two as `input` and `plan`.
JSValue read_arguments(JSContext *context, JSValueConst revive);
void plan_run(JSContext *context, JSValueConst entry, JSValueConst sample, JSValueConst ticks);

bool has_plan(void);

JSValue call_as_planned(JSContext *context);

// Gives `value` to the host if it is plain data and no work is left. Returns whether it has.
bool deliver_plainly(JSContext *context, JSValueConst value);
