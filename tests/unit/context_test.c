/* A stored capture of `sh -c 'sleep 0.05; exit 3'` with the kernel.* categories, whole and damaged.
 */
#include <criterion/criterion.h>

#include <record_context.h>

#include "decode/capture.h"
#include "decode/decoder.h"
#include "random.h"
#include "support/array.h"
#include "support/cleanup.h"
#include "support/text.h"

static _Alignas(8) uint8_t stream[1 << 16];
static size_t stream_size;

static void stream_load(void)
{
	AUTO_FCLOSE FILE *file = fopen(SOURCE_ROOT "/tests/fixtures/version2/kernel.tpr", "re");

	cr_assert(file && fseek(file, offsetof(struct capture_start, block), SEEK_SET) == 0);
	for (struct capture_block block; fread(&block, sizeof(block), 1, file);)
		stream_size += fread(stream + stream_size, 1, block.size, file);
}

struct printer {
	struct sink sink;
	FILE *out;
};

static void text_print(FILE *out, struct traceprobe_text text)
{
	fprintf(out, "%.*s ", (int)text.size, text.data);
}

static void event_print(struct sink *sink, const struct traceprobe_event *event)
{
	FILE *out = ((struct printer *)sink)->out;

	text_print(out, event->name);
	for (const struct traceprobe_arg *arg = event->args; arg < event->args + event->arg_count;
	     arg++) {
		text_print(out, arg->key);
		if (arg_has_text(arg))
			text_print(out, arg->value.text);
		else if (arg->type == TRACEPROBE_TYPE_INT)
			fprintf(out, "%ld ", arg->value.i);
	}
	if (event->kind == TRACEPROBE_EVENT_WAIT || event->kind == TRACEPROBE_EVENT_SAMPLE)
		for (uint32_t i = 0; i < event->frame_count; i++)
			text_print(out, event->frames[i]);
	if (event->kind == TRACEPROBE_EVENT_WAIT) {
		text_print(out, event->waker_name);
		for (uint32_t i = 0; i < event->waker_frame_count; i++)
			text_print(out, event->waker_frames[i]);
	}
	fputc('\n', out);
}

/* A line for each event, for free(). */
static char *events_of(const uint8_t *bytes, uint64_t *count)
{
	struct decoder *decoder = decoder_new();
	char *text = NULL;
	size_t size;
	struct printer printer = { { .event = event_print }, open_memstream(&text, &size) };

	memcpy(decoder_space(decoder, stream_size), bytes, stream_size);
	if (decoder_decode(decoder, stream_size, &printer.sink, &(struct traceprobe_error){ 0 }) ==
	    0)
		decoder_finish(decoder, &printer.sink);
	*count = decoder_summary(decoder)->events;
	decoder_free(decoder);
	fclose(printer.out);
	return text;
}

Test(context, a_stored_capture_has_its_calls_programs_and_stacks, .init = stream_load)
{
	static const char *const parts[] = {
		"\nopenat path /etc/ld.so.cache flags 524288 result 3 \n",
		"\nclose fd 3 target /etc/ld.so.cache result 0 \n",
		"\nsh argv sh -c 'sleep 0.05; exit 3' status 3 cpu_ns ",
		"\nwait call clock_nanosleep timeout_ns 50000000 hrtimer_nanosleep_[k] ",
		" __libc_start_main [dash] sleep try_to_wake_up_[k] ",
		"\nsample do_user_addr_fault_[k] exc_page_fault_[k] ",
	};
	uint64_t count;
	AUTO_FREE char *text = events_of(stream, &count);

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		cr_assert_not_null(strstr(text, parts[i]), "no \"%s\" in:\n%s", parts[i], text);
	cr_assert_eq(count, 194);
}

/* Each byte is in the record of a kernel.* category, and a third are in its head. */
Test(context, each_damaged_record_adds_one_event_at_most, .init = stream_load)
{
	static _Alignas(8) uint8_t damaged[sizeof(stream)];
	ARRAY(size_t) starts = { 0 };
	struct random random = { 8 };

	for (size_t at = 0; at < stream_size;) {
		const struct record *record = (const struct record *)(stream + at);

		if (record->type > RECORD_FRAME || (record->type == RECORD_FRAME && at % 128 == 0))
			cr_assert(ARRAY_PUSH(starts, at));
		at += RECORD_PADDED(record->size);
	}
	for (int round = 0; round < 1000 && starts.count; round++) {
		uint64_t count;

		memcpy(damaged, stream, stream_size);
		for (int i = 0; i < 3; i++) {
			size_t start = starts.items[random_below(&random, starts.count)];
			size_t size = i ? ((const struct record *)(stream + start))->size
					: sizeof(struct record_stamp);

			damaged[start + random_below(&random, size)] ^=
				(uint8_t)(1 << random_below(&random, 8));
		}
		free(events_of(damaged, &count));
		cr_assert_leq(count, 194 + 3);
	}
	cr_assert_gt(starts.count, 50);
	free(starts.items);
}
