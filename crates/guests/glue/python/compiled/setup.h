#pragma once

// Comes right after CPython has started. It ends the sandbox unless CPython is laid out as compiled code assumes.
void set_up_compiling(void);
