/* What the macros leave in a file: its instructions, and notes that we and others can read. */
#include <fcntl.h>
#include <unistd.h>

#include "compiler.h"
#include "sites/site.h"
#include "sites/sources.h"

#define ADD(site) "long add(long a, long b) { " site "; return a + b; }"
#define SITE "TP_INSTANT(\"app\", \"add\", \"a\", a, \"b\", b)"

/* The mnemonics of `add` up to its first return. */
static const char *hot_path(const char *command, const char *code)
{
	const char *list =
		"objdump -d --no-show-raw-insn --no-addresses --disassemble=add case.o |"
		"awk '/^\t/ { printf \"%s \", $1 == \"cs\" ? $2 : $1 } /^\tret/ { exit }'";

	process_expect(compile_code(format("%s -x c -O2 -fcf-protection=none -c", command), code),
		       0);
	return process_expect(RUN("sh", "-c", list), 0)->out.text;
}

#ifdef __x86_64__
TEST(notes, a_disabled_direct_site_is_only_nops)
{
	for (const char *const *compiler = ARGV("gcc", "clang"); *compiler; compiler++)
		assert_text(hot_path(*compiler, ADD(SITE)), "nop nopw lea ret ");
}

TEST(notes, so_is_a_scope_and_its_id_takes_no_instruction)
{
	for (const char *const *compiler = ARGV("gcc -fstack-protector-strong", "clang"); *compiler;
	     compiler++) {
		const char *path = hot_path(*compiler, ADD("TP_SCOPE(\"app\", \"add\", \"a\", a)"));

		cr_assert(text_count(path, "nop nopw ") == 2 && text_count(path, " ") == 6, "%s",
			  path);
	}
}

TEST(notes, texts_that_sites_share_are_kept_once_and_their_sum_is_bounded)
{
	const char *program = FIXTURE("shared_texts.s", DIRECT);
	const int fd = open(program, O_RDONLY | O_CLOEXEC);
	struct traceprobe_error error;
	struct site_sources *sources = sources_parse(NULL, NULL, NULL, &error);
	struct object *object = object_read(fd, program, sources, NULL, &error);
	const struct site *sites = object->sites.items;

	cr_assert_eq(strlen(sites[0].name), 3999);
	cr_assert_eq(sites[1].name, sites[0].name + 1);
	cr_assert_eq(strlen(sites[1999].name), 3000);
	assert_contains(CLI("list", "-c", "none", program)->err.text,
			"sites are left out: shorten them");
	object_free(object);
	sources_free(sources);
	close(fd);
}

/* In a function that calls another anyway: a leaf also gains the frame that any call needs. */
TEST(notes, a_disabled_buffered_site_is_one_compare_and_one_branch)
{
	for (const char *const *compiler = ARGV("gcc", "clang"); *compiler; compiler++) {
		const char *command = format("%s -DTRACEPROBE_BUFFERED", *compiler);
		const char *plain = hot_path(command, "void f(void);" ADD("f()"));
		const char *probed = hot_path(command, "void f(void);" ADD("f();" SITE));

		assert_contains(probed, "call cmpw jne ");
		cr_assert_eq(text_count(probed, " "), text_count(plain, " ") + 2, "%s: %s, not %s",
			     *compiler, probed, plain);
	}
}
#endif

TEST(notes, disable_leaves_no_code_and_no_notes)
{
	const char *plain = hot_path("gcc", ADD(""));

	assert_contains(plain, "ret");
	assert_text(hot_path("gcc -DTRACEPROBE_DISABLE -DTRACEPROBE_BUFFERED", ADD(SITE)), plain);

	const char *all = process_expect(RUN("readelf", "-WSns", "case.o"), 0)->out.text;

	cr_assert(!strstr(all, "stapsdt") && !strstr(all, "traceprobe"), "%s", all);
}

TEST(notes, another_platform_gets_no_probes)
{
	const char *code = "#if defined(__linux__)\n#error\n#endif\n" ADD(SITE);

	process_expect(
		compile_code("clang -x c --target=x86_64-unknown-freebsd -ffreestanding -c", code),
		0);
	cr_assert_null(
		strstr(process_expect(RUN("readelf", "-WS", "case.o"), 0)->out.text, "stapsdt"));
}

static json_t *list(const char *path)
{
	return json_parse(process_expect(CLI("list", "--json", path), 0)->out.text);
}

static json_t *site_named(const json_t *sites, const char *name)
{
	for (size_t i = 0; i < json_array_size(sites); i++)
		if (!strcmp(event_text(json_array_get(sites, i), "name"), name))
			return json_array_get(sites, i);
	cr_assert_fail("no site is named %s in %s", name, json_show(sites));
	return NULL;
}

static void assert_tour_sites(const char *program, enum lane lane)
{
	const json_t *sites = list(program), *site = site_named(sites, "operands");
	char *source = file_read(source_path("tests/fixtures/tour_values.c"), NULL);
	const char *notes = process_expect(RUN("readelf", "-n", program), 0)->out.text;

	assert_text(event_text(site, "category"), "tour");
	assert_text(event_text(site, "kind"), "instant");
	assert_text(event_text(site, "lane"), lane == DIRECT ? "direct" : "buffered");
	assert_text(event_text(site, "file"), "tour_values.c");
	assert_text(event_text(site, "object"), program);
	assert_contains(json_show(json_object_get(site, "args")), "\"negative\"");
	assert_text(event_text(site_named(sites, "main"), "kind"), "scope");
	site_named(sites, "GET /u/{id} 100% a|b %0 %%");

	/* Compilers differ on whether a macro call of two lines is at its first or its last. */
	*strstr(source, "\"operands\"") = '\0';
	int64_t lines_below = event_int(site, "line") - (int64_t)text_count(source, "\n") - 1;

	cr_assert(lines_below == 0 || lines_below == 1, "%s", json_show(site));
	assert_contains(notes, "Provider: tour\n    Name: instant\n");
	cr_assert(!strstr(notes, "(%rip)") && !strstr(notes, ":lo12:"), "%s", notes);
}

LANE_TEST(notes, sites_are_listed_by_us_and_by_readelf)
{
	assert_tour_sites(FIXTURE("tour.c tour_values.c", lane), lane);
}

static void assert_arm64(enum lane lane, const char *compiler, const char *flags)
{
	require_program("aarch64-linux-gnu-gcc");
	const char *program = FIXTURE("tour.c tour_values.c", lane, .compiler = compiler,
				      .flags = format(STRICT " %s", flags));
	const char *code = RUN("aarch64-linux-gnu-objdump", "-d", program)->out.text;
	const char *notes = RUN("readelf", "-n", program)->out.text;

	assert_tour_sites(program, lane);
	for (const char *at = notes; lane == DIRECT && (at = strstr(at, "Location: ")); at++)
		assert_contains(code, format(" %lx:\td503201f \tnop",
					     strtoul(at + strlen("Location: "), NULL, 16)));
	if (lane == DIRECT)
		assert_contains(notes, "-1@x");
}

LANE_TEST(notes, gcc_builds_sites_for_arm64)
{
	assert_arm64(lane, "aarch64-linux-gnu-gcc", "-std=c11");
}

LANE_TEST(notes, clang_builds_cxx_sites_for_arm64)
{
	assert_arm64(lane, "clang++ --target=aarch64-linux-gnu -x c++", "-fuse-ld=lld");
}

/* lld lets relro and data share a page of the file, and the kernel would find the wrong one. */
TEST(notes, semaphores_have_a_page_of_their_own_on_arm64)
{
	require_program("aarch64-linux-gnu-gcc");
	process_expect(
		compile_code("clang -x c --target=aarch64-linux-gnu -fuse-ld=lld -fPIC -shared "
			     "-Wl,-z,max-page-size=65536 -o case.so",
			     ADD(SITE)),
		0);
	const char *offset =
		process_expect(RUN("sh", "-c",
				   "objdump -h case.so | awk '$2 == \".probes\" { print $6 }'"),
			       0)
			->out.text;

	cr_assert(*offset && strtoul(offset, NULL, 16) % 65536 == 0, "at %s", offset);
}

LANE_TEST(notes, stock_probes_may_share_a_file_with_ours_whichever_comes_first)
{
	require_bpf();
	for (const char *const *order = ARGV("-DSTOCK_FIRST", "-DOURS_FIRST"); *order; order++) {
		const char *program =
			FIXTURE("stock_beside.c", lane, .flags = *order, .name = *order + 2);
		struct trace *trace = RECORD("-c", "ours,stock", "--", program);

		assert_text(events_join(trace_select(trace, "I", NULL), "cat"),
			    strstr(*order, "STOCK") ? "stock ours" : "ours stock");
	}
}
