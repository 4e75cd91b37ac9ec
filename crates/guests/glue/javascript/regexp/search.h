// A faster matcher for QuickJS's regular expressions. It translates the engine's bytecode when that is first used.
#pragma once

#include <stdint.h>

typedef struct Program Program;

// As `lre_exec`. `program` holds the translation of `bytecode` between calls, and is NULL before the first.
int search_with(Program **program, uint8_t **slots, const uint8_t *bytecode, const uint8_t *text, int index, int length,
                bool is_wide, void *context);

void free_program(Program *program);

// Fills the tables that translating reads, so that an image holds them.
void prepare_regexp_tables(void);
