// Arithmetic on natural numbers of up to 128 bits, which hashes and random generators of 64 bits pass through.
#pragma once

#include "numbers.h"

// Gives `FAILURE`, with no exception and nothing released, for operands or a result that it does not cover.
Word wide_operation(enum Operator operator_, Word left, int64_t left_bits, Word right, int64_t right_bits);
