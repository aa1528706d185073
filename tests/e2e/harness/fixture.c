/*
 * Builds fixtures into a cache. An entry's name depends on the platform, the command and the text
 * of the sources and headers, but on no absolute path, so a cache can move to another machine.
 */
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "internal.h"
#include "support/cleanup.h"

#define MAX_WORDS 256

struct words {
	const char *items[MAX_WORDS + 1];
	size_t count;
};

static void words_add(struct words *words, const char *word)
{
	cr_assert_lt(words->count, MAX_WORDS);
	words->items[words->count++] = word;
}

static void words_split(struct words *words, const char *text)
{
	char *rest = test_own(strdup(text));

	for (const char *word; (word = strtok_r(rest, " ", &rest));)
		words_add(words, word);
}

static uLong hash_text(uLong hash, const char *text)
{
	return crc32_z(hash, (const Bytef *)text, strlen(text) + 1);
}

static uLong hash_file(uLong hash, const char *path)
{
	size_t size;
	const char *data = file_read(path, &size);

	return crc32_z(hash, (const Bytef *)data, size);
}

static uLong hash_headers(uLong hash)
{
	const char *const patterns[] = {
		"usdt/*.h",	     "usdt/traceprobe/*.h", "usdt/traceprobe/*/*.h",
		"usdt/agent/*.h",    "usdt/perfetto/*.h",   "usdt/perfetto/*/*.h",
		"tests/fixtures/*.h"
	};

	for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++) {
		glob_t found = { 0 };

		glob(source_path(patterns[i]), 0, NULL, &found);
		for (size_t j = 0; j < found.gl_pathc; j++)
			hash = hash_file(hash, found.gl_pathv[j]);
		globfree(&found);
	}
	return hash;
}

static const char *own_machine(void)
{
	struct utsname system;

	cr_assert_eq(uname(&system), 0);
	return format("%s", system.machine);
}

static const char *target_machine(void)
{
	const char *triple = setting("TEST_CROSS", NULL);

	return triple ? format("%.*s", (int)strcspn(triple, "-"), triple) : own_machine();
}

static const char *compiler_command(const char *compiler)
{
	const char *triple = setting("TEST_CROSS", NULL);

	if (!triple)
		return compiler;
	/* Debian keeps <sys/sdt.h> here. It is the same for every machine. */
	return format("%s -idirafter /usr/include/%s-linux-gnu",
		      strncmp(compiler, "clang", 5) ? format("%s-%s", triple, compiler)
						    : format("%s --target=%s", compiler, triple),
		      own_machine());
}

static const char *fixture_compiler(const struct fixture *fixture)
{
	if (fixture->compiler)
		return fixture->compiler;
	return strstr(fixture->sources, ".cc") ? "g++" : "gcc";
}

static const char *fixture_arguments(const struct fixture *fixture)
{
	const char *extension = fixture->name ? strrchr(fixture->name, '.') : NULL;
	bool shared = extension && !strcmp(extension, ".so");

	return format("-O2 -Wall -Wextra -Werror -pthread -D_GNU_SOURCE -I../../usdt %s %s %s %s",
		      fixture->lane == BUFFERED ? "-DTRACEPROBE_BUFFERED" : "",
		      shared ? format("-shared -fPIC -Wl,-soname,%s", fixture->name) : "",
		      fixture->sources, fixture->flags ? fixture->flags : "");
}

static void c_command(struct words *argv, const struct fixture *fixture)
{
	words_split(argv, compiler_command(fixture_compiler(fixture)));
	words_split(argv, fixture_arguments(fixture));
	if (!fixture->library)
		return;
	words_split(argv, "-x none");
	for (int i = 0; i <= fixture->repeats; i++)
		words_add(argv, fixture->library);
	words_add(argv, "-Wl,-rpath,$ORIGIN");
}

static void go_command(struct words *argv)
{
	words_add(argv, "env");
	words_add(argv, strcmp(target_machine(), "aarch64") ? "GOARCH=amd64" : "GOARCH=arm64");
	words_add(argv, format("GOCACHE=%s", scratch_path("go-cache")));
	words_add(argv, format("GOPATH=%s", scratch_path("go")));
	words_split(argv, "go build");
}

static void compile(const struct fixture *fixture, const char *entry)
{
	const char *draft = format("%s.draft", entry);
	bool is_go = strstr(fixture->sources, ".go");
	struct words argv = { 0 };

	if (is_go)
		go_command(&argv);
	else
		c_command(&argv, fixture);
	words_add(&argv, "-o");
	words_add(&argv, draft);
	/* Go wants its sources last. */
	if (is_go)
		words_split(&argv, fixture->sources);
	process_expect(process_start_in(source_path("tests/fixtures"), argv.items), 0);
	cr_assert_eq(rename(draft, entry), 0);
}

static void fill_entry(const struct fixture *fixture, const char *entry)
{
	AUTO_CLOSE int lock = open(format("%s.lock", entry), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);

	cr_assert(lock >= 0 && !flock(lock, LOCK_EX), "cannot lock %s: %s", entry, strerror(errno));
	if (access(entry, R_OK))
		compile(fixture, entry);
}

const char *fixture_build(const struct fixture *fixture)
{
	const char *cache = setting("TEST_CACHE", DEFAULT_CACHE);
	uLong hash = hash_text(hash_headers(0), fixture_compiler(fixture));
	struct words sources = { 0 };

	hash = hash_text(hash, fixture_arguments(fixture));
	words_split(&sources, fixture->sources);
	for (size_t i = 0; i < sources.count; i++)
		hash = hash_file(hash, source_path(format("tests/fixtures/%s", sources.items[i])));
	if (fixture->library)
		hash = hash_file(hash + (uLong)fixture->repeats, fixture->library);

	const char *base =
		basename(format("%.*s", (int)strcspn(fixture->sources, " "), fixture->sources));
	const char *stem = format("%.*s", (int)strcspn(base, "."), base);
	const char *entry = format("%s/%s-%s-%08lx", cache, stem, target_machine(), hash);
	const char *copy = scratch_path(fixture->name ? fixture->name : stem);

	if (access(entry, R_OK)) {
		cr_assert(!fixtures_are("prebuilt"), "%s was not built beforehand", entry);
		mkdir(cache, 0777);
		fill_entry(fixture, entry);
	}
	cr_assert(access(copy, F_OK), "%s is taken: give the fixture another .name", copy);
	file_copy(entry, copy);
	return copy;
}

const char *agent_build(const char *compiler, const char *name, const char *flags)
{
	static const char *const files[] = { "entry.S", "gate.c",    "hit.c",	   "modules.c",
					     "pool.c",	"seccomp.c", "start.c",	   "stream.c",
					     "text.c",	"exec.c",    "interpose.c" };
	/* The last two are the shared library's alone. */
	const size_t count = sizeof(files) / sizeof(*files) - (strstr(name, ".so") ? 0 : 2);
	const char *sources = format("../../usdt/agent/%s", files[0]);

	for (size_t i = 1; i < count; i++)
		sources = format("%s ../../usdt/agent/%s", sources, files[i]);
	return FIXTURE(
		sources, DIRECT, .compiler = compiler, .name = name,
		.flags = format("-nostdlib -fvisibility=hidden -ffreestanding -mgeneral-regs-only "
				"-fno-stack-protector %s %s",
				strcmp(target_machine(), "aarch64") ? "" : "-mno-outline-atomics",
				flags));
}
