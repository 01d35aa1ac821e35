/* The shortest decimal text that reads back as the same float, laid out as Python's repr() is. */
#ifndef ROTA_TOOLS_FLOAT_TEXT_H
#define ROTA_TOOLS_FLOAT_TEXT_H

#include <stdint.h>

#include <rota/tensor.h>

enum {
	ROTA_NUMBER_TEXT_BYTES = 32 /* enough for any number */
};

/* Each writes at @out, which has that much room, and returns the text's unterminated end. */
char *rota_unsigned_text(char *out, uint64_t value);

/* @bits is one element of the float type @dtype. NaN and Infinity are spelt so. */
char *rota_float_text(char *out, enum rota_dtype dtype, uint64_t bits);

#endif
