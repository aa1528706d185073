/* A test's life: its folder, its memory, its time limits and its reasons to skip. */
#include <ftw.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "internal.h"
#include "support/array.h"
#include "support/clock.h"

#define WAIT_LIMIT_S 90

/* Criterion gives each test a process of its own. */
static char folder[] = "/tmp/traceprobe-e2e-XXXXXX";
static ARRAY(void *) owned;
static json_t *owned_json;

void *test_own(void *memory)
{
	if (!memory || !ARRAY_PUSH(owned, memory))
		cr_assert_fail("out of memory");
	return memory;
}

json_t *test_own_json(json_t *value)
{
	if (json_array_append_new(owned_json, value))
		cr_assert_fail("out of memory");
	return value;
}

const char *format(const char *pattern, ...)
{
	char *text;
	va_list args;

	va_start(args, pattern);
	int size = vasprintf(&text, pattern, args);
	va_end(args);
	return test_own(size < 0 ? NULL : text);
}

const char *setting(const char *variable, const char *fallback)
{
	const char *value = getenv(variable);

	return value && *value ? value : fallback;
}

bool fixtures_are(const char *mode)
{
	return !strcmp(setting("TEST_FIXTURES", ""), mode);
}

const char *cli_path(void)
{
	return setting("TEST_CLI", DEFAULT_CLI);
}

const char *source_path(const char *relative)
{
	return format("%s/%s", SOURCE_ROOT, relative);
}

const char *scratch_path(const char *relative)
{
	return format("%s/%s", folder, relative);
}

void test_begin(void)
{
	owned_json = json_array();
	cr_assert(mkdtemp(folder) && !chmod(folder, 0755) && !chdir(folder), "no test folder");
	signal(SIGPIPE, SIG_IGN);
	/* The result must not depend on how the suite became root. */
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	unsetenv("SUDO_USER");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void test_end(void)
{
	process_end_all();
	if (setting("TEST_KEEP", NULL))
		fprintf(stderr, "%s: kept %s\n", criterion_current_test->name, folder);
	else
		nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	ARRAY_EACH(memory, owned)
		free(*memory);
	free(owned.items);
	json_decref(owned_json);
}

static int slowdown(void)
{
	long factor = strtol(setting("TEST_SLOWDOWN", "1"), NULL, 10);

	return factor > 1 ? (int)factor : 1;
}

int test_rounds(int wanted)
{
	return (wanted + slowdown() - 1) / slowdown();
}

uint64_t test_deadline(void)
{
	return clock_now() + NS_PER_S * WAIT_LIMIT_S * slowdown();
}

void test_retry(uint64_t *deadline, const char *awaited)
{
	if (!*deadline)
		*deadline = test_deadline();
	if (clock_now() > *deadline)
		cr_assert_fail("timed out waiting for %s", awaited);
	usleep(20000);
}

void test_leave_if_preparing(void)
{
	if (fixtures_are("build"))
		cr_skip_test("only filling the fixture cache");
}

void test_skip(const char *reason)
{
	fprintf(stderr, "SKIPPED %s/%s: %s\n", criterion_current_test->category,
		criterion_current_test->name, reason);
	cr_skip_test("%s", reason);
}

static void require(bool present, const char *what)
{
	if (present)
		return;
	cr_assert(strcmp(setting("CI", ""), "true") != 0, "this test needs %s", what);
	test_skip(format("it needs %s", what));
}

static bool is_privileged(void)
{
	const char *field = strstr(file_read("/proc/self/status", NULL), "CapEff:");
	const uint64_t sys_admin = UINT64_C(1) << 21;

	return field && (strtoull(field + strlen("CapEff:"), NULL, 16) & sys_admin);
}

void require_privileges(void)
{
	require(is_privileged(), "root");
}

bool uses_agent(void)
{
	return strstr(setting("TRACEPROBE_AVOID", ""), "bpf") || !is_privileged();
}

void require_bpf(void)
{
	test_leave_if_preparing();
	if (uses_agent())
		test_skip("it needs BPF");
}

void use_agent(void)
{
	cr_assert_eq(
		setenv("TRACEPROBE_AVOID", format("%s,bpf", setting("TRACEPROBE_AVOID", "")), 1),
		0);
}

void use_one_cpu(void)
{
	cpu_set_t one = { 0 };

	CPU_SET(sched_getcpu(), &one);
	cr_assert_eq(sched_setaffinity(0, sizeof(one), &one), 0);
}

void require_program(const char *name)
{
	const char *const *search = ARGV("sh", "-c", "command -v \"$0\"", name);
	bool present = process_finish(process_start_in(".", search))->status == 0;

	if (!present && fixtures_are("prebuilt"))
		test_skip(format("it needs %s", name));
	require(present, name);
}

void require_compiler(const char *name)
{
	if (fixtures_are("prebuilt"))
		test_skip("it runs a compiler");
	require_program(name);
}

/* By version, so that a fault in the product's own probing cannot switch tests off. */
bool uses_perf_events(void)
{
	struct utsname system;

	if (uses_agent())
		return false;
	return (!uname(&system) && strverscmp(system.release, "6.10") < 0) ||
	       strstr(setting("TRACEPROBE_AVOID", ""), "multi");
}

void require_fast_detach(void)
{
	test_leave_if_preparing();
	if (uses_perf_events())
		test_skip("this kernel detaches sites one by one");
}
