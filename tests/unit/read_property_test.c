/* What holds for any input of the JSON reader. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>

#include "random.h"
#include "read/decimal.h"
#include "reader.h"
#include "support/array.h"
#include "support/cleanup.h"
#include "write/content.h"
#include "write/json.h"

#define THREADS 3
#define MOST_EVENTS 64

Test(decimal, a_time_is_exact_wherever_its_point_is)
{
	struct random random = { 1 };

	for (int round = 0; round < 20000; round++) {
		int64_t ns = (int64_t)(random_next(&random) >> (2 + random_below(&random, 62))),
			got;
		char digits[24], text[64];
		int length = snprintf(digits, sizeof(digits), "%" PRId64, ns);
		int whole = 1 + (int)random_below(&random, (uint64_t)length);

		snprintf(text, sizeof(text), "%" PRId64 ".%03" PRId64, ns / 1000, ns % 1000);
		cr_assert(decimal_to_ns(text_of(text), &got) && got == ns, "%s", text);
		snprintf(text, sizeof(text), "-%.*s.%s%de%+d", whole, digits, digits + whole,
			 round % 10, length - whole - 3);
		cr_assert(decimal_to_ns(text_of(text), &got) && got == -ns - (round % 10 >= 5),
			  "%s", text);
	}
}

Test(decimal, what_is_no_number_or_does_not_fit_is_refused)
{
	static const char *const times[] = {
		"", "-", ".5", "1e", "1.2.3", "1us", "1e17", "1e999999999999", "9999999999999999"
	};
	static const char *const integers[] = {
		"", "-", "-0", "01", "1.0", "18446744073709551616", "-9223372036854775809"
	};
	struct traceprobe_arg arg;
	int64_t ns;

	for (size_t i = 0; i < COUNT_OF(times); i++)
		cr_assert_not(decimal_to_ns(text_of(times[i]), &ns), "%s", times[i]);
	for (size_t i = 0; i < COUNT_OF(integers); i++)
		cr_assert_not(decimal_to_integer(text_of(integers[i]), &arg), "%s", integers[i]);
	cr_assert(decimal_to_ns(TEXT("0e999999999999"), &ns) && ns == 0);
	cr_assert(decimal_to_integer(TEXT("-9223372036854775808"), &arg) &&
		  arg.value.i == INT64_MIN);
}

/* The spans and instants that have been delivered, to check each new one against. */
struct rules {
	struct delivered {
		int32_t tid;
		uint64_t begin, end;
	} seen[MOST_EVENTS];
	size_t count, hits;
	uint64_t last_end;
};

static void check_rules(void *context, const struct traceprobe_event *event)
{
	struct rules *rules = context;
	struct delivered new = { event->thread->tid, event->time_ns,
				 event->time_ns + event->duration_ns };
	bool is_span = event->kind == TRACEPROBE_EVENT_SPAN;

	cr_assert_geq(new.end, rules->last_end);
	rules->last_end = new.end;
	rules->hits += event->hits;
	if (!is_span && event->kind != TRACEPROBE_EVENT_INSTANT)
		return;
	cr_assert_eq(event->duration_ns > 0, is_span);
	for (const struct delivered *old = rules->seen; old < rules->seen + rules->count; old++)
		cr_assert(old->tid != new.tid || old->end < new.begin ||
			  (new.begin < old->begin && old->end < new.end));
	cr_assert_lt(rules->count, MOST_EVENTS);
	rules->seen[rules->count++] = new;
}

/* Few distinct times, so that ties, overlaps and near misses abound. Counts the probe hits. */
static char *make_jumble(struct random *random, size_t *hits)
{
	char *text = NULL;
	size_t size;
	FILE *to = open_memstream(&text, &size);

	*hits = 0;
	for (size_t i = 0; i < MOST_EVENTS / 2; i++) {
		char phase = "XXXBBEEIbestf"[random_below(random, 13)];

		fprintf(to, "%c{'ph':'%c','name':'%zu','tid':%d,'id':1,'ts':%d.%d,'dur':%d.%d}",
			i ? ',' : '[', phase, strchr("XBI", phase) ? i : 0,
			(int)random_below(random, THREADS), (int)random_below(random, 12),
			(int)random_below(random, 4) / 3 * 7, (int)random_below(random, 6),
			(int)random_below(random, 4) / 3 * 4);
		*hits += phase == 'X' ? 2 : 1;
	}
	fputs("]", to);
	fclose(to);
	return text;
}

Test(reader, any_jumble_comes_out_nested_with_every_event_accounted_for)
{
	struct random random = { 2 };
	READER(reader);

	for (int round = 0; round < 200; round++) {
		struct rules rules = { 0 };
		size_t hits;
		AUTO_FREE char *text = make_jumble(&random, &hits);

		reader.check = check_rules;
		reader.context = &rules;
		READ(&reader, text);
		cr_assert_eq(reader.result, 0);
		cr_assert_eq(rules.hits + reader.status.unmatched_ends, hits, "%s", text);
		cr_assert_eq(reader.status.events, hits);
		rules = (struct rules){ 0 };
		READ(&reader, text, text);
		cr_assert_eq(reader.result, 0);
	}
}

static struct traceprobe_arg make_arg(struct random *random, struct traceprobe_text key)
{
	static const char *const texts[] = {
		"", "a\"\\\n\x01é", "0x", "0x01", "0xAB", "12", "nan"
	};
	struct traceprobe_arg arg = { key, random_below(random, TRACEPROBE_TYPE_JSON + 1),
				      .value.u =
					      random_next(random) >> random_below(random, 2) * 40 };

	if (arg.type == TRACEPROBE_TYPE_UINT)
		arg.value.u |= UINT64_C(1) << 63;
	else if (arg.type == TRACEPROBE_TYPE_BOOL)
		arg.value.u &= 1;
	else if (arg.type == TRACEPROBE_TYPE_FLOAT ||
		 (arg.type == TRACEPROBE_TYPE_DOUBLE && isnan(arg.value.d)))
		arg = (struct traceprobe_arg){ key, TRACEPROBE_TYPE_DOUBLE, .value.d = -INFINITY };
	else if (arg.type == TRACEPROBE_TYPE_JSON)
		arg.value.text = TEXT("{\"a\":[1,{}]}");
	else if (arg_has_text(&arg))
		arg.value.text = text_of(texts[random_below(random, COUNT_OF(texts))]);
	return arg;
}

static void fit_to_kind(struct random *random, struct traceprobe_event *event)
{
	static const struct traceprobe_text frames[] = { { "in", 2 }, { "o\"ut", 4 } };
	static const struct traceprobe_arg value = { { "value", 5 },
						     TRACEPROBE_TYPE_INT,
						     .value.i = INT64_MIN + 1 };
	enum traceprobe_event_kind kind = event->kind;

	if (kind == TRACEPROBE_EVENT_SPAN || kind == TRACEPROBE_EVENT_ASYNC_SPAN) {
		event->duration_ns = 1 + random_below(random, 900);
		event->flags = random_below(random, 2) ? TRACEPROBE_EVENT_UNFINISHED : 0;
		event->end_arg_count = (uint32_t)random_below(random, event->arg_count + 1);
	}
	if (kind >= TRACEPROBE_EVENT_ASYNC_SPAN && kind <= TRACEPROBE_EVENT_FLOW_END)
		event->id = random_next(random);
	if (kind == TRACEPROBE_EVENT_COUNTER) {
		event->args = &value;
		event->arg_count = 1;
	} else if (kind == TRACEPROBE_EVENT_THREAD_STATE) {
		event->state = random_below(random, TRACEPROBE_THREAD_BLOCKED + 1);
		event->name = content_state_name(event->state);
		event->duration_ns = 2 + random_below(random, 900);
		event->cpu = (int32_t)random_below(random, 4) - 1;
		event->waker_tid = (int32_t)random_below(random, 2);
		event->arg_count = 0;
	} else if (kind == TRACEPROBE_EVENT_WAIT) {
		event->state = TRACEPROBE_THREAD_BLOCKED;
		event->duration_ns = 2 + random_below(random, 900);
		event->frames = event->waker_frames = frames;
		event->frame_count = event->waker_frame_count = COUNT_OF(frames);
		event->waker_name = TEXT("waker");
		event->waker_tid = event->waker_pid = 9;
	} else if (kind == TRACEPROBE_EVENT_SAMPLE) {
		event->frames = frames;
		event->frame_count = COUNT_OF(frames);
		event->name = frames[0];
		event->arg_count = 0;
	}
}

/* Writes events of every kind with our own writer. Returns the JSON; `lines` shows the events. */
static char *write_own(struct random *random, bool as_lines, size_t count, char **lines)
{
	static const struct traceprobe_thread threads[] = {
		{ 4, 4, 1, { "main", 4 }, .process_name = { "app", 3 } },
		{ 4, 5, 2, { "w", 1 }, .process_name = { "app", 3 } }
	};
	const struct trace_summary summary = { .origin_ns = 8123456789012, .events = 9, .lost = 3 };
	AUTO_CLOSE int fd = memfd_create("json", MFD_CLOEXEC);
	struct destination file = { .fd = fd, .name = "json" };
	struct sink *sink = (as_lines ? ndjson_sink_open : json_sink_open)(&file, &summary, NULL);
	size_t size;
	FILE *to = open_memstream(lines, &size);
	char *text;

	for (size_t i = 0; i < count; i++) {
		const struct traceprobe_arg args[] = { make_arg(random, TEXT("a")),
						       make_arg(random, TEXT("b\"")) };
		struct traceprobe_event event = { .kind = random_below(random,
								       TRACEPROBE_EVENT_WAIT),
						  .time_ns = summary.origin_ns + i * 2001,
						  .category = TEXT("c"),
						  .name = TEXT("n"),
						  .thread = &threads[random_below(random, 2)],
						  .end_thread = &threads[random_below(random, 2)],
						  .args = args,
						  .arg_count = (uint32_t)random_below(random, 3) };

		event.kind += event.kind == TRACEPROBE_EVENT_RENAME;
		fit_to_kind(random, &event);
		sink->event(sink, &event);
		reader_show(to, &event);
	}
	cr_assert_eq(sink->close(sink, NULL), 0);
	fclose(to);
	size = (size_t)lseek(fd, 0, SEEK_END);
	text = calloc(1, size + 1);
	cr_assert_eq(pread(fd, text, size, 0), (ssize_t)size);
	return text;
}

Test(reader, our_own_json_reads_back_to_the_same_events)
{
	struct random random = { 3 };
	READER(reader);

	for (int round = 0; round < 100; round++) {
		AUTO_FREE char *lines = NULL;
		AUTO_FREE char *text = write_own(&random, round % 2, 30, &lines);

		READ(&reader, text);
		cr_assert_eq(reader.result, 0, "%s", reader.error.message);
		cr_assert(!strcmp(reader.lines, lines), "wrote:\n%sread:\n%s", lines, reader.lines);
		cr_assert_str_empty(reader.warnings);
		cr_assert_eq(reader.status.events, 9);
		cr_assert_eq(reader.status.lost, 3);
	}
}

Test(reader, a_file_cut_at_any_byte_gives_the_events_before_the_cut)
{
	static const char whole[] =
		"{'traceEvents':[{'ph':'I','ts':10.25,'args':{'a':['é\\u00e9']}} ,"
		"{'ph':'X','ts':20,'dur':12,'args':{'b':true}} ]}";
	const size_t first = (size_t)(strstr(whole, " ,") - whole);
	const size_t second = (size_t)(strstr(whole, " ]") - whole);
	READER(reader);

	for (size_t size = strlen("{'traceEvents':["); size < strlen(whole); size++) {
		AUTO_FREE char *text = strndup(whole, size);
		char expected[100];

		snprintf(expected, sizeof(expected), "%s%s",
			 size >= first ? "I / 0:0 10250 a=json([\"éé\"])\n" : "",
			 size >= second ? "X / 0:0 20000+12000 b=true\n" : "");
		READ(&reader, text);
		assert_lines(reader, expected);
		assert_warned(reader, "is cut short");
		cr_assert_eq(reader.status.uncertain_gaps, 1);
	}
}

Test(reader, damaged_json_is_read_or_refused_in_one_line)
{
	static const char damage[] = "{}[],:\"0199999-.eXBEbfC\\";
	struct random random = { 4 };
	size_t read = 0;
	READER(reader);

	for (int round = 0; round < 1500; round++) {
		AUTO_FREE char *lines = NULL;
		AUTO_FREE char *text = write_own(&random, round % 2, 6, &lines);

		for (int i = 0; i <= round % 3; i++)
			text[random_below(&random, strlen(text))] =
				damage[random_below(&random, sizeof(damage) - 1)];
		READ(&reader, text, round % 4 ? NULL : text);
		read += reader.result == 0;
		cr_assert(reader.result == 0 || (reader.result == -EBADMSG &&
						 !strchr(reader.error.message, '\n')),
			  "%s", reader.error.message);
	}
	cr_assert_gt(read, 300);
}
