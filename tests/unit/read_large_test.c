/* Inputs that do not fit in the sorter's memory, or in one buffer of the scanner. */
#include <criterion/criterion.h>
#include <inttypes.h>

#include "random.h"
#include "reader.h"
#include "support/cleanup.h"

#define REQUESTS 20000
#define LONG_TEXT 5000000

/* Begins, ends and whole spans in random order, with texts of many sizes, some with escapes. */
static char *make_trace(void)
{
	static uint32_t order[3 * REQUESTS];
	struct random random = { 5 };
	char *text = NULL;
	size_t size;
	FILE *to = open_memstream(&text, &size);

	for (uint32_t i = 0; i < 3 * REQUESTS; i++) {
		size_t other = random_below(&random, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < 3 * REQUESTS; i++) {
		uint32_t n = order[i] / 3, step = order[i] % 3;

		fprintf(to,
			"%c\n{'ph':'%c','tid':%u,'ts':%u,'dur':1,'args':{'n':%u,'text':'\\u00e9%*s'}}",
			i ? ',' : '[', "BXE"[step], n % 7, 10 * n + 2 * step, n,
			n == 777 ? LONG_TEXT : (int)(n % 600), "");
	}
	fputs("]", to);
	fclose(to);
	return text;
}

static void check_next(void *context, const struct traceprobe_event *event)
{
	uint64_t *count = context, n = *count / 2;
	bool is_outer = (*count)++ % 2;

	if (event->args[0].value.u != n || event->depth != !is_outer ||
	    event->time_ns != 10000 * n + (is_outer ? 0 : 2000) ||
	    event->self_ns != (is_outer ? 3000 : 1000) ||
	    event->args[1].value.text.size != strlen("é") + (n == 777 ? LONG_TEXT : n % 600))
		cr_assert_fail("span %" PRIu64 " is wrong", *count);
}

Test(large, events_in_any_order_come_out_whole_and_sorted)
{
	AUTO_FREE char *text = make_trace();
	uint64_t count = 0;
	READER(reader);

	reader.check = check_next;
	reader.context = &count;
	READ(&reader, text);
	cr_assert_eq(reader.result, 0, "%s", reader.error.message);
	cr_assert_str_empty(reader.warnings);
	cr_assert_eq(count, 2 * REQUESTS);
	setenv("TMPDIR", "/nonexistent", 1);
	READ(&reader, text);
	cr_assert(strstr(reader.error.message, "set TMPDIR to a folder with room"));
	cr_assert_str_empty(reader.lines);
}

Test(large, what_is_no_event_may_be_of_any_size)
{
	char *text = NULL;
	READER(reader);

	cr_assert_gt(asprintf(&text,
			      "{'metadata':{'maps':['\\'%*s']},'traceEvents':[{'ph':'I','ts':1}]}",
			      17 << 20, "]}"),
		     0);
	READ(&reader, text);
	free(text);
	assert_lines(reader, "I / 0:0 1000\n");
	cr_assert_str_empty(reader.warnings);
}
