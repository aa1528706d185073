/* Numbers as text, whatever the locale. Each needs NUMBER_BOUND bytes of room. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NUMBER_BOUND 32

char *number_put_unsigned(char *at, uint64_t value);
char *number_put_signed(char *at, int64_t value);

/* With "0x" in front. */
char *number_put_hex(char *at, uint64_t value);

/* 1234 as "1.234". */
char *number_put_thousandths(char *at, uint64_t value);

/*
 * The fewest digits that read back as the value, or as the float that it was widened from if it is
 * `single`. There is always a point or an exponent, except in NaN, Infinity and -Infinity.
 */
char *number_put_real(char *at, double value, bool single);
