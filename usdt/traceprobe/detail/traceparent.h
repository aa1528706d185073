/* SPDX-License-Identifier: MIT */
/*
 * Makes W3C traceparent headers: VERSION-TRACE-SPAN-FLAGS, of 2, 32, 16 and 2 hex digits.
 *
 * Ids take no system call, which could block or be forbidden, and no state that a fork would copy.
 * They are a keyed hash of the thread, the time and a count. The key is the kernel's random bytes
 * for this run of the program. libc's stack canary comes from those too, so the hash is SipHash,
 * which does not give its key away.
 */
#ifndef TRACEPROBE_DETAIL_TRACEPARENT_H
#define TRACEPROBE_DETAIL_TRACEPARENT_H

#include "libc.h"

#define TRACEPROBE_TRACE_AT_ 3
#define TRACEPROBE_SPAN_AT_ 36
#define TRACEPROBE_FLAGS_AT_ 53
#define TRACEPROBE_HEADER_SIZE_ 55

static inline uint64_t traceprobe_rotate_(uint64_t word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static inline void traceprobe_sip_mix_(uint64_t *sum, uint64_t *other, int bits)
{
	*sum += *other;
	*other = traceprobe_rotate_(*other, bits) ^ *sum;
}

static inline void traceprobe_sip_rounds_(uint64_t *state, int rounds)
{
	while (rounds--) {
		traceprobe_sip_mix_(&state[0], &state[1], 13);
		traceprobe_sip_mix_(&state[2], &state[3], 16);
		state[0] = traceprobe_rotate_(state[0], 32);
		traceprobe_sip_mix_(&state[0], &state[3], 21);
		traceprobe_sip_mix_(&state[2], &state[1], 17);
		state[2] = traceprobe_rotate_(state[2], 32);
	}
}

/* SipHash-2-4 of whole words. */
static inline uint64_t traceprobe_siphash_(const uint64_t *key, const uint64_t *words, size_t count)
{
	uint64_t state[4] = { key[0] ^ 0x736f6d6570736575U, key[1] ^ 0x646f72616e646f6dU,
			      key[0] ^ 0x6c7967656e657261U, key[1] ^ 0x7465646279746573U };

	for (size_t i = 0; i <= count; i++) {
		const uint64_t word = i < count ? words[i] : (uint64_t)count * 8 << 56;

		state[3] ^= word;
		traceprobe_sip_rounds_(state, 2);
		state[0] ^= word;
	}
	state[2] ^= 0xff;
	traceprobe_sip_rounds_(state, 4);
	return state[0] ^ state[1] ^ state[2] ^ state[3];
}

/* Writes 16 hex digits that are not all 0. */
static inline void traceprobe_random_hex_(char *out)
{
	const unsigned long at_random = 25;
	static uint64_t count; /* one in each source file, which its address tells apart */
	const uint64_t words[] = {
		(uint64_t)traceprobe_thread_id_(traceprobe_libc_pthread_self()),
		traceprobe_clock_ns_(TRACEPROBE_REALTIME_),
		__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED),
		(uintptr_t)&count,
	};
	uint64_t key[2], id;

	__builtin_memcpy(key, (const void *)traceprobe_libc_getauxval(at_random), sizeof(key));
	id = traceprobe_siphash_(key, words, sizeof(words) / sizeof(words[0]));
	id += !id;
	for (int i = 16; i--; id >>= 4)
		out[i] = "0123456789abcdef"[id & 15];
}

static inline int traceprobe_is_space_(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline int traceprobe_is_zero_(const char *digits, size_t count)
{
	while (count && digits[count - 1] == '0')
		count--;
	return !count;
}

/* Where the header begins, or NULL if it is malformed. A later version may have more fields. */
static inline const char *traceprobe_traceparent_find_(const char *text, size_t size)
{
	for (; size && traceprobe_is_space_(*text); size--)
		text++;
	while (size && traceprobe_is_space_(text[size - 1]))
		size--;
	if (size < TRACEPROBE_HEADER_SIZE_)
		return 0;
	for (size_t i = 1; i <= TRACEPROBE_HEADER_SIZE_; i++) {
		const char c = text[i - 1];

		if (i == TRACEPROBE_TRACE_AT_ || i == TRACEPROBE_SPAN_AT_ ||
				    i == TRACEPROBE_FLAGS_AT_
			    ? c != '-'
			    : (c < '0' || c > '9') && (c < 'a' || c > 'f'))
			return 0;
	}
	if ((text[0] == 'f' && text[1] == 'f') ||
	    traceprobe_is_zero_(text + TRACEPROBE_TRACE_AT_, 32) ||
	    traceprobe_is_zero_(text + TRACEPROBE_SPAN_AT_, 16))
		return 0;
	if (size > TRACEPROBE_HEADER_SIZE_ &&
	    (traceprobe_is_zero_(text, 2) || text[TRACEPROBE_HEADER_SIZE_] != '-'))
		return 0;
	return text;
}

/* `out` may be where `text` is. */
static inline void traceprobe_traceparent_make_(char *out, const char *text, size_t size)
{
	const char *incoming = traceprobe_traceparent_find_(text, size);
	char header[] = "00-TTTTTTTTTTTTTTTTTTTTTTTTTTTTTTTT-SSSSSSSSSSSSSSSS-01";

	if (incoming) {
		const char flags = incoming[TRACEPROBE_FLAGS_AT_ + 1];

		__builtin_memcpy(header + TRACEPROBE_TRACE_AT_, incoming + TRACEPROBE_TRACE_AT_,
				 32);
		/* Only "sampled" and "random" are defined, and other flags must not be passed on.
		 */
		header[TRACEPROBE_FLAGS_AT_ + 1] =
			"0123"[(flags <= '9' ? flags - '0' : flags - 'a' + 10) & 3];
	} else {
		traceprobe_random_hex_(header + TRACEPROBE_TRACE_AT_);
		traceprobe_random_hex_(header + TRACEPROBE_TRACE_AT_ + 16);
	}
	traceprobe_random_hex_(header + TRACEPROBE_SPAN_AT_);
	__builtin_memcpy(out, header, sizeof(header));
}

static inline void traceprobe_traceparent_(char out[TRACEPROBE_HEADER_SIZE_ + 1], const char *text)
{
	traceprobe_traceparent_make_(out, text, text ? __builtin_strlen(text) : 0);
}

#ifdef __cplusplus
extern "C++" {
template <class Text, class = typename Text::traits_type>
static inline void traceprobe_traceparent_(char *out, const Text &text)
{
	traceprobe_traceparent_make_(out, text.data(), text.size());
}
}
#endif

#endif
