/* Stock USDT probes in a program of our own, and descriptions of them. */
#include "harness.h"

static const char *shop(void)
{
	return FIXTURE("stock.c", DIRECT);
}

/* `probes` is JSON in which ' stands for ". */
static const char *description(const char *category, const char *probes)
{
	char *text = (char *)format("{'provider': 'shop', 'categories': {'%s': {%s}}}", category,
				    probes);

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	file_write_text("shop.json", text);
	return "shop.json";
}

TEST(stock, every_operand_form_is_read_and_semaphores_are_raised)
{
	const char *programs[] = {
		shop(), FIXTURE("stock.c", DIRECT, .name = "plain", .flags = "-O0"),
		FIXTURE("stock.c", DIRECT, .name = "fixed", .flags = "-fno-pie -no-pie"),
		FIXTURE("stock.c", DIRECT, .name = "by_clang", .compiler = "clang",
			.flags = "-Wno-error")
	};

	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
		struct trace *trace = RECORD("-c", "shop", "--", programs[i]);
		json_t *values = trace_only(trace, "I", "values");

		assert_text(event_text(values, "cat"), "shop");
		assert_args(values, "{'arg0': -3, 'arg1': -1, 'arg2': 20, 'arg3': 30, 'arg4': 7}");
		assert_args(json_array_get(trace_select(trace, "I", "global"), 0),
			    "{'arg0': 42, 'arg1': 5}");
	}
}

TEST(stock, probes_are_off_unless_their_provider_is_named)
{
	const char *program = shop();

	assert_totals(RECORD("--", program), 0, 0);
	assert_totals(RECORD("-c", "*", "--", program), 0, 0);
	assert_totals(RECORD("-c", "shop*", "--", program), 16, 0);
}

TEST(stock, a_start_with_no_end_is_marked_and_swallows_nothing)
{
	struct trace *trace = RECORD("-c", "shop", "--", shop());
	json_t *orders = trace_select(trace, "X", "order");

	assert_count(orders, 3);
	assert_args(json_array_get(orders, 0), "{'arg0': 1, 'end_arg0': 10}");
	assert_args(json_array_get(orders, 1), "{'arg0': 2, 'unfinished': true}");
	assert_args(json_array_get(orders, 2), "{'arg0': 3, 'end_arg0': 30}");
	cr_assert_lt(event_end(json_array_get(orders, 1)), event_start(json_array_get(orders, 2)));
	trace_only(trace, "I", "lone__start");
}

TEST(stock, entries_and_returns_nest)
{
	json_t *walks = trace_select(RECORD("-c", "shop", "--", shop()), "X", "walk");

	assert_count(walks, 3);
	for (size_t i = 0; i < 3; i++)
		assert_args(json_array_get(walks, i), format("{'arg0': %zu}", 2 - i));
	assert_inside(json_array_get(walks, 0), json_array_get(walks, 1));
	assert_inside(json_array_get(walks, 1), json_array_get(walks, 2));
}

#ifdef __x86_64__
TEST(stock, an_unreadable_operand_costs_its_argument_and_one_warning)
{
	const char *program = FIXTURE("stock.c", DIRECT, .flags = "-s");
	struct process *recorder = CLI_START("record", "-c", "shop", "-o", "t.json", "--", program);
	json_t *hits = trace_select(record_finish(recorder, "t.json"), "I", "global");

	assert_count(hits, 2);
	assert_args(json_array_get(hits, 0), "{'arg0': '<unreadable>', 'arg1': 5}");
	cr_assert_eq(text_count(recorder->err.text, "cannot be read"), 1, "%s", recorder->err.text);
	assert_contains(recorder->err.text, "probe shop:global");
	assert_contains(CLI("list", program)->err.text, "totals(%rip)");
	cr_assert_not(
		strstr(CLI("record", "-o", "t.json", "--", program)->err.text, "cannot be read"));
}

TEST(stock, a_probe_on_the_five_byte_nop_is_left_out_with_that_reason)
{
	const char *program = FIXTURE("stock_long_nop.c", DIRECT);
	struct process *recorder = CLI_START("record", "-c", "shop", "-o", "t.json", "--", program);

	assert_totals(record_finish(recorder, "t.json"), 0, 0);
	assert_contains(recorder->err.text, "1 stock probes on a 5-byte nop");
	cr_assert_not(strstr(recorder->err.text, "are corrupt"));
}

TEST(stock, a_32_bit_program_is_said_to_be_one)
{
	require_compiler("gcc");
	file_write_text("old.s",
			".globl _start\n_start: mov $1, %eax; xor %ebx, %ebx; int $0x80\n");
	process_expect(RUN("gcc", "-m32", "-nostdlib", "-static", "old.s", "-o", "old"), 0);
	assert_refused(CLI("list", "old"), 1, "old is 32-bit code");
	assert_contains(CLI("record", "-o", "t.json", "--", "./old")->err.text,
			"old is 32-bit code");
}
#endif

TEST(stock, our_own_sites_are_not_listed_twice)
{
	json_t *sites =
		json_parse(CLI("list", "--json", FIXTURE("stock_beside.c", DIRECT))->out.text);

	assert_text(events_join(sites, "category"), "ours stock");
}

/* Adds to the site's, the base's and the semaphore's address in each note. */
static void notes_shift(const char *path, const int64_t shifts[3])
{
	size_t size;
	char *bytes = file_read(path, &size);

	for (char *at = bytes;
	     (at = memmem(at + 1, size - (size_t)(at + 1 - bytes), "\3\0\0\0stapsdt", 12));)
		for (size_t i = 0; i < 3; i++) {
			int64_t word;

			memcpy(&word, at + 12 + 8 * i, sizeof(word));
			word += shifts[i];
			memcpy(at + 12 + 8 * i, &word, sizeof(word));
		}
	file_write(path, bytes, size);
}

TEST(stock, a_file_that_has_moved_since_its_notes_were_made_is_traced)
{
	const char *program = shop();

	notes_shift(program, (int64_t[]){ 0x10000, 0x10000, 0x10000 });
	assert_totals(RECORD("-c", "shop", "--", program), 16, 0);
}

TEST(stock, notes_that_do_not_match_the_code_are_left_out)
{
	const char *misplaced = shop(), *unwritable = FIXTURE("stock.c", DIRECT, .name = "other");

	notes_shift(misplaced, (int64_t[]){ 2, 0, 0 });
	notes_shift(unwritable, (int64_t[]){ 0, 0, -0x2000 });
	assert_contains(CLI("list", misplaced)->err.text, "has no probes");
	assert_contains(CLI("list", unwritable)->err.text, "do not match its code");
	assert_contains(CLI("list", unwritable)->err.text, "has no probes");
}

TEST(stock, a_description_gives_keys_types_and_categories)
{
	const char *program = shop();
	struct trace *trace = RECORD(
		"-c", "shop.sales", "--description",
		description(
			"shop.sales",
			"'probes': {'text': {'name': 'fruit', 'mark': 'ripe', 'args': ['first:chars', 'last:string', 'any:bool', 'absent']},"
			"'order__start': {'name': 'sale', 'args': ['number']},"
			"'values': {'kind': 'counter', 'args': [null, null, 'level']}}"),
		"--", program);

	assert_args(trace_only(trace, "I", "fruit"),
		    "{'first': 'apples', 'last': 'pears', 'any': true, 'ripe': true}");
	assert_args(trace_only(trace, "C", "values"), "{'value': 20}");
	assert_args(json_array_get(trace_select(trace, "X", "sale"), 0),
		    "{'number': 1, 'end_arg0': 10}");
	assert_totals(trace, 7, 0);
}

TEST(stock, a_category_by_name_needs_its_whole_name)
{
	const char *program = shop();
	const char *file = description("shop.hot", "'by_name': true, 'probes': {'global': []}");

	cr_assert_eq(trace_count(RECORD("-c", "shop,shop.*", "--description", file, "--", program),
				 "I", "global"),
		     0);
	assert_totals(RECORD("-c", "shop.hot", "--description", file, "--", program), 2, 0);
}

TEST(stock, a_description_may_have_a_byte_order_mark_and_carriage_returns)
{
	const char *program = shop();

	file_write_text("my shop.JSON",
			"\xef\xbb\xbf{\"provider\": \"shop\",\r\n\r\n\"categories\": "
			"{\"shop.a\": {\"probes\": {\"text\": [\"t: string\"]}}}}\r\n");
	assert_contains(
		CLI("list", "-c", "shop.a", "--description", "my shop.JSON", program)->out.text,
		"t:string");
}

TEST(stock, a_malformed_description_is_refused_with_the_cause)
{
	static const char *const cases[][3] = {
		{ "shop", "'probes': {", "is not JSON (line 1" },
		{ "other", "'probes': {}", "must be \"shop\"" },
		{ "shop", "'probs': {}", "probes" },
		{ "shop", "'probes': []", "must be an object" },
		{ "shop", "'probes': {'a': ['x:text']}", "in probe \"a\": \"text\" is no type" },
		{ "shop", "'probes': {'a': [1]}", "an argument is" },
		{ "shop", "'probes': {'a': ['x', 'x']}", "the same key" },
		{ "shop", "'probes': {'a': {'kind': 'span'}}", "\"span\" is no kind" },
		{ "shop", "'probes': {'a': {'colour': 1}}", "colour" },
		{ "shop", "'probes': {'a': {'kind': 'counter', 'args': ['x:string']}}",
		  "a counter has" },
		{ "shop", "'probes': {'a': {'kind': 'async_end'}}", "its id" },
		{ "shop",
		  "'probes': {'a': ['a:chars', 'b:chars', 'c:chars', 'd:chars', 'e:chars', 'f:chars', 'g']}",
		  "12 arguments at most" },
	};
	const char *program = shop();

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_refused(CLI("list", "--description", description(cases[i][0], cases[i][1]),
				   program),
			       2, cases[i][2]);
	assert_refused(CLI("record", "--description", "shop.json", "--", program), 2,
		       "shop.json is malformed");
	assert_refused(CLI("list", "--description", "absent.json", program), 1,
		       "cannot read the description absent.json");
	assert_refused(CLI("list", "--description", "/dev/zero", program), 2, "larger than 1M");
}
