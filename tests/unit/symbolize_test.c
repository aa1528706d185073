/* What names and unwinds stacks reads only untrusted input. */
#include <criterion/criterion.h>
#include <sys/mman.h>

#include "decode/context/fields.h"
#include "random.h"
#include "support/cleanup.h"
#include "symbolize/go_table.h"
#include "symbolize/perf_map.h"
#include "symbolize/symbolizer.h"

#define ADDRESSES 256

static void bytes_fill(struct random *random, void *to, size_t size, unsigned bound)
{
	for (uint8_t *at = to; size--; at++)
		*at = (uint8_t)random_below(random, bound);
}

/* `owners` has the number of the line that names each address, or 0. */
static void model_add(int owners[static ADDRESSES], int line, size_t start, size_t size)
{
	for (size_t at = start; at < start + size; at++)
		for (int old = owners[at], other = 0; old && other < ADDRESSES; other++)
			owners[other] = owners[other] == old ? 0 : owners[other];
	for (size_t at = start; at < start + size; at++)
		owners[at] = line;
}

Test(perf_map, the_latest_line_wins_however_the_file_grows)
{
	static const char *const noise[] = { "",
					     "\n",
					     "x y z\n",
					     "10\n",
					     "10 0 empty\n",
					     "10 4 \n",
					     "-1 4 negative\n",
					     "ffffffffffffffff 9 wraps\n" };
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct random random = { 1 };
	struct perf_map map = { 0 };
	int owners[ADDRESSES] = { 0 };

	for (int line = 1; line <= 500; line++) {
		size_t start = random_below(&random, ADDRESSES - 16),
		       size = 1 + random_below(&random, 16);
		char text[96];
		size_t length = (size_t)sprintf(
			text, line % 2 ? "%s%zx %zx fn %d\n" : "%s0x%016zx\t0x%zx fn %d\r\n",
			noise[random_below(&random, COUNT_OF(noise))], start, size, line);
		size_t first = random_below(&random, length);

		cr_assert_eq(write(fd, text, first), (ssize_t)first);
		cr_assert_null(perf_map_read(&map, fd, SIZE_MAX));
		cr_assert_eq(write(fd, text + first, length - first), (ssize_t)(length - first));
		cr_assert_null(perf_map_read(&map, fd, SIZE_MAX));
		model_add(owners, line, start, size);
		for (size_t at = 0; at < ADDRESSES; at++) {
			const char *name = perf_map_name(&map, at);

			sprintf(text, "fn %d", owners[at]);
			if (strcmp(name ?: "fn 0", text) != 0)
				cr_assert_fail("%zx is %s and not %s", at, name, text);
		}
	}
	perf_map_clear(&map);
}

Test(perf_map, long_lines_are_cut_and_huge_files_refused)
{
	AUTO_CLOSE int fd = memfd_create("map", 0);
	struct perf_map map = { 0 };

	dprintf(fd, "10 1 %0*d 20 1 hidden\n30 1 after\n", 16384 - 5, 0);
	cr_assert_not_null(perf_map_read(&map, fd, 0));
	cr_assert_null(perf_map_read(&map, fd, SIZE_MAX));
	cr_assert_eq(strlen(perf_map_name(&map, 0x10)), PERF_MAP_MAX_NAME);
	cr_assert_null(perf_map_name(&map, 0x20));
	cr_assert_str_eq(perf_map_name(&map, 0x30), "after");
	cr_assert_eq(ftruncate(fd, PERF_MAP_MAX_FILE + 1), 0);
	cr_assert_not_null(perf_map_read(&map, fd, SIZE_MAX));
	cr_assert_null(perf_map_name(&map, 0x30));
}

/* One function of 16 bytes at 0x1000, which has a frame from its fourth byte on. */
static const struct {
	uint32_t magic;
	uint8_t pad[2], pc_unit, pointer_size;
	uint64_t counts[2], text, offsets[5];
	char name[8];
	uint8_t pc_values[8];
	uint32_t index[4], entry[11];
} go_sample = { 0xfffffff1,
		{ 0 },
		1,
		8,
		{ 1, 0 },
		0x1000,
		{ 72, 0, 0, 80, 88 },
		"main.f",
		{ 0, 2, 4, 16, 12 },
		{ 0, 16, 16, 0 },
		{ 0, 0, 0, 0, 1 } };

Test(go_table, gives_names_and_frames_and_stays_within_a_damaged_table)
{
	struct go_table table = go_table_parse(&go_sample, sizeof(go_sample), 0);
	struct random random = { 2 };

	cr_assert_str_eq(go_function_at(&table, 0x1000).name, "main.f");
	cr_assert_eq(go_function_at(&table, 0x1003).frame_size, 0);
	cr_assert_eq(go_function_at(&table, 0x1004).frame_size, 8);
	cr_assert(!go_function_at(&table, 0xfff).name && !go_function_at(&table, 0x1010).name);
	for (int round = 0; round < 20000; round++) {
		size_t size =
			sizeof(go_sample) - random_below(&random, 2) * random_below(&random, 64);
		AUTO_FREE char *bytes = memcpy(malloc(size), &go_sample, size);
		const char *name;

		bytes_fill(&random, bytes + random_below(&random, size - 1), 1 + round % 2, 256);
		table = go_table_parse(bytes, size, 0x1000);
		name = go_function_at(&table, 0x1000 + random_below(&random, 16)).name;
		if (name && (name < bytes || name + strlen(name) >= bytes + size))
			cr_assert_fail("round %d", round);
	}
}

Test(kallsyms, names_only_functions_and_nothing_if_addresses_are_hidden)
{
	char text[] =
		"3000 t late.cold\t[module]\n1000 T early\n2000 D data\n0000 T hidden\nrubbish";
	AUTO_FCLOSE FILE *file = fmemopen(text, strlen(text), "r");
	struct kallsyms kallsyms = { 0 };

	kallsyms_read(&kallsyms, file);
	cr_assert_null(kallsyms_name(&kallsyms, 0xfff));
	cr_assert_str_eq(kallsyms_name(&kallsyms, 0x2500), "early_[k]");
	cr_assert_str_eq(kallsyms_name(&kallsyms, 0x3000), "late_[k]");
	cr_assert_null(kallsyms_name(&kallsyms, 0x300000));
	kallsyms_free(&kallsyms);
}

/* An address in this program's code or in the stack, so that many steps succeed. */
static uint64_t word_invent(struct random *random, struct stack_memory memory)
{
	if (random_below(random, 2))
		return (uintptr_t)symbolize_user + random_below(random, 20000) - 10000;
	return memory.start + 8 * random_below(random, memory.size / 8 + 4);
}

Test(symbolizer, ends_any_stack_and_marks_those_that_it_cannot_follow)
{
	struct warnings warnings = { 0 };
	struct random random = { 3 };
	struct symbolizer symbolizer;
	uint64_t registers[36], words[512];
	struct user_stack user = { { getpid(), .is_traced = true },
				   .registers = registers,
				   .memory = { 0x7000, sizeof(words), (const uint8_t *)words } };
	size_t deepest = 0;

	symbolizer_init(&symbolizer, &warnings);
	address_spaces_scan(&symbolizer.spaces, getpid());
	for (int round = 0; round < 3000; round++) {
		struct named_stack stack = { 0 };

		for (size_t i = 0; i < COUNT_OF(words); i++)
			registers[i % COUNT_OF(registers)] = words[i] =
				word_invent(&random, user.memory);
		symbolize_user(&symbolizer, &user, &stack);
		cr_assert(stack.count && stack.count <= RECORD_STACK_MAX_FRAMES);
		cr_assert_eq(stack.is_cut, !strcmp(stack.frames[stack.count - 1], "[truncated]"));
		deepest = stack.count > deepest ? stack.count : deepest;
	}
	cr_assert_gt(deepest, 4);
	symbolizer_free(&symbolizer);
}

static const char *field_text(uint8_t form, const char *bytes, uint16_t size)
{
	static struct field_args args;
	uint8_t field[64] = { RECORD_KEY_TARGET, form, (uint8_t)size };
	struct traceprobe_arg storage[RECORD_KEYS];

	memcpy(field + sizeof(struct record_field), bytes, size);
	field_args_begin(&args, storage, 0);
	cr_assert(fields_read(&args, field, field + sizeof(struct record_field) + size));
	args.text[args.text_size] = '\0';
	return args.text;
}

#define FIELD(form, bytes) field_text(RECORD_FORM_##form, bytes, sizeof(bytes) - 1)
#define ZEROES "\0\0\0\0\0\0\0\0\0\0\0\0\0\0"

Test(fields, become_paths_and_addresses)
{
	cr_assert_str_eq(FIELD(PATH, ""), "/");
	cr_assert_str_eq(FIELD(PATH, "c\0b b\0a\0"), "/a/b b/c");
	cr_assert_str_eq(FIELD(CUT_PATH, "c\0"), "…/c");
	cr_assert_str_eq(FIELD(SOCKET, "\6\0\2\0\xff\xff\xff\0\12\1"), "tcp 255.0.10.1:65535");
	cr_assert_str_eq(FIELD(SOCKET, "\21\0\12\0\0\65" ZEROES "\0\0\0\0\0\1"), "udp [::1]:53");
	cr_assert_str_eq(FIELD(SOCKADDR, "\12\0\0\120" ZEROES "\xff\xff\177\0\0\1"),
			 "127.0.0.1:80");
	cr_assert_str_eq(FIELD(SOCKET, "\0\0\1\0\0bus"), "unix @bus");
	cr_assert_str_eq(FIELD(SOCKET, "\0\0\1\0"), "unix");
	cr_assert_str_eq(FIELD(SOCKET, "\0\0\20\0"), "netlink");
}

Test(fields, of_any_bytes_are_refused_or_have_distinct_keys)
{
	struct random random = { 4 };
	size_t taken = 0;

	for (int round = 0; round < 50000; round++) {
		size_t size = 4 + random_below(&random, 40);
		AUTO_FREE uint8_t *bytes = malloc(size);
		struct traceprobe_arg storage[RECORD_KEYS];
		struct field_args args;

		bytes_fill(&random, bytes, size, 12);
		for (size_t at = 0; at + 4 <= size; at += 4 + bytes[at + 2]) {
			bytes[at + 2] = (uint8_t)(round % 2 ? size - at - 4 : bytes[at + 2]);
			bytes[at + 3] = 0;
		}
		field_args_begin(&args, storage, 0);
		if (!fields_read(&args, bytes, bytes + size))
			continue;
		taken += args.count;
		for (uint32_t i = 1; i < args.count; i++)
			cr_assert_neq(storage[i].key.data, storage[0].key.data);
	}
	cr_assert_gt(taken, 1000);
}
