/* The input is an ELF file. No site may come of it that is not at a nop, or cannot be decoded. */
#include "decode/site_table.h"
#include "sites/site.h"
#include "sites/sources.h"
#include "target.h"

static void site_check(const struct site *site, const uint8_t *data, size_t size)
{
	struct record_site *record = site_record(site, "input");
	struct known_site *known = record ? known_site_new(record) : NULL;

	REQUIRE(site->offset < size && site->semaphore < size);
	REQUIRE(data[site->offset] == 0x90 || data[site->offset] == 0x1f);
	REQUIRE(known || site->kind == TRACEPROBE_KIND_ANCHOR);
	free(known);
	free(record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct traceprobe_error error;
	struct site_sources *sources = sources_parse(NULL, NULL, NULL, &error);
	int fd = file_of(data, size);
	struct object *object = object_read(fd, "input", sources, NULL, &error);

	for (size_t i = 0; object && i < object->sites.count; i++)
		site_check(&object->sites.items[i], data, size);
	object_free(object);
	sources_free(sources);
	close(fd);
	return 0;
}
