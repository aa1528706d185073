/*
 * A program of 200 or 2,000 STEPS, with as many SITES or with just one. Each empty line of its
 * input fires them all.
 */
#include <stdint.h>
#include <stdio.h>

#include "probes.h"

#ifndef SITES
#define SITES 1
#endif

static __attribute__((noinline)) int64_t step(int64_t value)
{
	__asm__ __volatile__("" : "+r"(value)::"memory");
	return value;
}

/* clang-format off */
#define FOUR(x) x x x x
#define TWENTY(x) FOUR(x x x x x)
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#if STEPS == 200
#define EACH_PART(F) TEN(F, 10)
#else
#define EACH_PART(F) \
	TEN(F, 10) TEN(F, 11) TEN(F, 12) TEN(F, 13) TEN(F, 14) \
	TEN(F, 15) TEN(F, 16) TEN(F, 17) TEN(F, 18) TEN(F, 19)
#endif

#if SITES > 1
#define SITE EVENT("event", a, b); a = step(a);
#else
#define SITE a = step(a);
#endif
#define DEFINE(n) \
	static __attribute__((noinline)) int64_t part##n(int64_t a, int64_t b) \
	{ \
		TWENTY(SITE) \
		return a + b + (n); \
	}
#define CALL(n) sum = part##n(sum, line);
/* clang-format on */

EACH_PART(DEFINE)

int main(void)
{
	int64_t sum = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("main");
	for (int64_t line = 0; getchar() == '\n'; line++) {
		EACH_PART(CALL)
#if SITES == 1
		EVENT("event", sum, line);
#endif
		printf("%ld\n", sum);
	}
	return 0;
}
