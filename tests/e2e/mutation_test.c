/* Damaged files and descriptions give no site that the kernel or the decoder would choke on. */
#include <fcntl.h>

#include "../unit/random.h"
#include "harness.h"
#include "sites/elf_file.h"
#include "sites/site.h"
#include "sites/sources.h"
#include "support/cleanup.h"

static void damaged_copy(struct random *random, const char *from, const char *to, size_t most)
{
	size_t size;
	char *bytes = file_read(from, &size);

	for (size_t count = 1 + random_below(random, most); count--;)
		bytes[random_below(random, size)] ^= (char)(1 << random_below(random, 8));
	file_write(to, bytes, size);
}

static bool is_in_segment(const struct elf_file *file, uint64_t offset, GElf_Word flags)
{
	ARRAY_EACH(segment, file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & flags &&
		    offset - segment->p_offset < segment->p_filesz)
			return true;
	return false;
}

/* Returns how many there were. */
static size_t sites_check(const char *path, struct site_sources *sources)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct traceprobe_error error;
	struct object *object = object_read(fd, path, sources, &(struct warnings){ 0 }, &error);
	struct elf_file file;
	size_t count;

	if (!object)
		return 0;
	cr_assert_eq(elf_file_open(&file, fd, path, &error), 0);
	ARRAY_EACH(site, object->sites)
		if (!is_in_segment(&file, site->offset, PF_X) ||
		    (site->semaphore && !is_in_segment(&file, site->semaphore, PF_W)) ||
		    site->value_count > RECORD_MAX_VALUES ||
		    !category_is_valid(
			    (struct traceprobe_text){ site->category, strlen(site->category) }))
			cr_assert_fail("%s:%s", site->category, site->name);
	count = object->sites.count;
	elf_file_close(&file);
	object_free(object);
	return count;
}

TEST(mutation, a_damaged_file_gives_only_sites_in_its_code)
{
	const char *programs[] = { FIXTURE("stock.c", DIRECT), FIXTURE("functions.c", DIRECT),
				   FIXTURE("functions_throw.cc", DIRECT) };
	struct site_sources *sources =
		sources_parse(ARGV("*"), NULL, NULL, &(struct traceprobe_error){ 0 });
	struct random random = { 11 };
	size_t sites = 0;

	for (int round = 0; round < test_rounds(900); round++) {
		damaged_copy(&random, programs[round % 3], "damaged", 60);
		sites += sites_check("damaged", sources);
	}
	sources_free(sources);
	cr_assert_gt(sites, (size_t)test_rounds(900));
}

TEST(mutation, a_damaged_description_is_used_or_refused_by_name)
{
	static const char text[] =
		"{\"provider\":\"shop\",\"categories\":{\"shop.a\":{\"by_name\":true,\"probes\":{"
		"\"text\":[\"first:chars\",null,\"last:string\"],\"order__start\":{\"kind\":\"async_begin\",\"mark\":\"m\",\"args\":[\"id\"]}}}}}";
	const char *program = FIXTURE("stock.c", DIRECT);
	struct random random = { 12 };
	size_t whole = 0, accepted = 0;

	file_write_text("whole.json", text);
	for (int round = 0; round < test_rounds(1000); round++) {
		struct traceprobe_error error;
		struct site_sources *sources;

		damaged_copy(&random, "whole.json", "damaged.json", 2);
		sources = sources_parse(NULL, NULL, ARGV("damaged.json"), &error);
		if (!sources) {
			assert_contains(error.message, "damaged.json");
			continue;
		}
		if (!accepted++)
			whole = sites_check(program, sources);
		cr_assert_eq(sites_check(program, sources), whole, "a description loses no probe");
		sources_free(sources);
	}
	cr_assert(accepted && whole);
}
