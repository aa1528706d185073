/* Whichever way the decoder takes through a batch, the events and the counts are the same. */
#include <criterion/criterion.h>
#include <string.h>

#include "random.h"
#include "records.h"

#define THREADS 3
#define ROUND_NS 100000
#define FIRST_TID 10

enum site_id {
	SCOPE = 1,
	SCOPE_WITH_TEXT,
	SCOPE_OF_B,
	INSTANT,
	INSTANT_WITH_TEXT,
	BEGIN,
	END,
	COUNTER,
	DIRECT
};

struct writer {
	uint32_t tid;
	uint32_t open[64];
	size_t depth;
};

static struct records *stream_begin(void)
{
	static const struct {
		const char *name, *types;
		uint8_t kind;
	} sites[] = {
		{ "scope", "\x06", TRACEPROBE_KIND_SCOPE },
		{ "scope with text", "\x1b", TRACEPROBE_KIND_SCOPE },
		{ "scope of b", "\x06", TRACEPROBE_KIND_SCOPE },
		{ "instant", "\x06", TRACEPROBE_KIND_INSTANT },
		{ "instant with text", "\x1b", TRACEPROBE_KIND_INSTANT },
		{ "begin", "\x06", TRACEPROBE_KIND_BEGIN },
		{ "", "\x06", TRACEPROBE_KIND_END },
		{ "counter", "\x06", TRACEPROBE_KIND_COUNTER },
	};
	struct records *stream = records_new(0, 0);

	for (size_t i = 0; i < sizeof(sites) / sizeof(*sites); i++)
		records_site(stream, i + 1 == SCOPE_OF_B, sites[i].name, sites[i].kind,
			     TRACEPROBE_SITE_BUFFERED |
				     (i + 1 == SCOPE ? TRACEPROBE_SITE_SCOPE_ID : 0),
			     sites[i].types);
	records_site(stream, 0, "direct", TRACEPROBE_KIND_INSTANT, 0, "\x06");
	stream->shows_ids = true;
	return stream;
}

/* Mostly scopes and instants. Now and then an end goes missing. */
static uint32_t key_choose(struct random *random, struct writer *writer)
{
	uint32_t choice = (uint32_t)random_below(random, 100);

	if (choice < 3)
		return BEGIN + choice;
	if (choice == 3 && writer->depth)
		writer->depth--;
	if (choice < 40 && writer->depth)
		return writer->open[--writer->depth] | TRACEPROBE_EVENT_SCOPE_END;
	if (choice < 70 && writer->depth < 64)
		return writer->open[writer->depth++] = SCOPE + choice % 3;
	return INSTANT + choice % 2;
}

/* Its events lie within `length` of `base`, and some at the same time. */
static void batch_add(struct records *stream, struct random *random, struct writer *writer,
		      uint64_t base, uint32_t length)
{
	uint32_t events = 1 + (uint32_t)random_below(random, 120), age = 0;
	uint8_t bytes[2048], *at = bytes;

	for (uint32_t i = 0; i < events; i++) {
		uint32_t key = key_choose(random, writer);
		bool has_text = key == SCOPE_WITH_TEXT || key == INSTANT_WITH_TEXT;
		bool has_id = (key & TRACEPROBE_EVENT_KEY_MASK) == SCOPE;
		uint32_t value = has_text ? 2 : (uint32_t)random_next(random);

		/* A scope's id is its depth. Now and then it is a neighbour's. */
		if (has_id)
			value = writer->tid << 20 | ((uint32_t)writer->depth - (key == SCOPE) +
						     !random_below(random, 30)) %
							    64;
		age += random_below(random, 4) ? (uint32_t)random_below(random, length / events)
					       : 0;
		at = mempcpy(mempcpy(at, &age, 3), &key, sizeof(key));
		at = mempcpy(at, &value,
			     key & TRACEPROBE_EVENT_SCOPE_END && !has_id ? 0 : sizeof(value));
		at = mempcpy(at, "text" + i % 3, has_text ? 2 : 0);
	}
	records_batch(stream, writer->tid, base, events, bytes,
		      (size_t)(at - bytes) - !random_below(random, 50));
}

static struct records *stream_make(struct random *random)
{
	struct records *stream = stream_begin();
	struct writer writers[THREADS] = { { FIRST_TID, { 0 }, 0 },
					   { FIRST_TID + 1, { 0 }, 0 },
					   { FIRST_TID + 2, { 0 }, 0 } };

	for (uint64_t time = 0; time < 6 * ROUND_NS; time += ROUND_NS) {
		uint64_t inside = time + random_below(random, ROUND_NS);
		uint32_t tid = FIRST_TID + (uint32_t)random_below(random, THREADS);
		const uint8_t single[11] = { 0, 0, 0, INSTANT };

		if (!random_below(random, 4))
			records_stamp(stream, RECORD_CATEGORY, 0, inside, 1,
				      random_below(random, 2), 0);
		if (!random_below(random, 3))
			records_hit(stream, tid, inside, DIRECT, 1);
		else if (!random_below(random, 3))
			records_batch(stream, tid, inside, 1, single, sizeof(single));
		for (size_t i = 0; i < 2 * THREADS; i++)
			batch_add(stream, random, &writers[i % THREADS],
				  time + i / THREADS * ROUND_NS / 2, ROUND_NS / 2);
		/* The last events lie after the clock, and wait for the next. */
		records_clock(stream, time + ROUND_NS * 7 / 8, time + ROUND_NS * 7 / 8);
	}
	return stream;
}

/* Threads may come in any order. The caller frees the result. */
static char *lines_of(const char *text, int tid)
{
	char *lines = calloc(1, strlen(text) + 1), *to = lines;

	cr_assert(lines);
	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		if (strtol(text, NULL, 10) == tid)
			to = mempcpy(to, text, (size_t)(end + 1 - text));
	return lines;
}

static void assert_same_threads(const char *text, const char *expected)
{
	for (int tid = FIRST_TID; tid < FIRST_TID + THREADS; tid++) {
		char *ours = lines_of(text, tid), *theirs = lines_of(expected, tid);

		cr_assert_gt(strlen(theirs), 100);
		cr_assert_str_eq(ours, theirs);
		free(ours);
		free(theirs);
	}
}

Test(bundle, holds_the_events_that_would_have_come_one_by_one)
{
	struct random random = { 1 };
	size_t bundles = 0;

	for (int round = 0; round < 200; round++) {
		struct records *stream = stream_make(&random);
		struct trace_summary expected, summary;
		char *plain = records_describe(stream, stream->size, &expected);
		char *bundled = records_describe_bundled(stream, round % 2 ? 100 : 4096, &summary,
							 &bundles);

		assert_same_threads(bundled, plain);
		cr_assert_eq(summary.events, expected.events);
		cr_assert_eq(summary.lost, expected.lost);
		cr_assert_eq(summary.unmatched_ends, expected.unmatched_ends);
		free(bundled);
		free(plain);
		free(stream);
	}
	cr_assert_gt(bundles, 2000);
}

Test(counting, gives_the_totals_of_decoding)
{
	struct random random = { 2 };

	for (int round = 0; round < 200; round++) {
		struct records *stream = stream_make(&random);
		struct decoder *decoder = decoder_new();
		struct trace_summary expected;

		free(records_describe(stream, stream->size, &expected));
		memcpy(decoder_space(decoder, stream->size), stream->bytes, stream->size);
		cr_assert_eq(decoder_decode(decoder, stream->size, NULL, NULL), 0);
		decoder_finish(decoder, NULL);
		cr_assert_eq(decoder_summary(decoder)->events, expected.events);
		cr_assert_eq(decoder_summary(decoder)->lost, expected.lost);
		decoder_free(decoder);
		free(stream);
	}
}
