#include "sites/site.h"

#include <zlib.h>

#include "support/text.h"

void *object_allocate(struct object *object, size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (memory && ARRAY_PUSH(object->allocations, memory))
		return memory;
	free(memory);
	return NULL;
}

char *object_copy_text(struct object *object, const char *text, size_t size)
{
	char *copy = object_allocate(object, size + 1);

	return copy ? memcpy(copy, text, size) : NULL;
}

int object_add_site(struct object *object, const struct site *site, struct traceprobe_error *error)
{
	if (object->sites.count >= OBJECT_MAX_SITES)
		return error_system(error, E2BIG,
				    "%s has more than %d probe sites: build some of it with "
				    "TRACEPROBE_DISABLE",
				    object->path, OBJECT_MAX_SITES);
	return ARRAY_PUSH(object->sites, *site) ? 0 : error_no_memory(error);
}

void object_free(struct object *object)
{
	if (!object)
		return;
	ARRAY_EACH(allocation, object->allocations)
		free(*allocation);
	free(object->allocations.items);
	free(object->sites.items);
	free(object->gates.items);
	free(object->declared.items);
	free(object);
}

uint32_t site_pair(struct traceprobe_text category, struct traceprobe_text name, uint32_t line)
{
	uLong sum = crc32_z(line, (const Bytef *)category.data, category.size);

	if (name.size)
		sum = crc32_z(~sum, (const Bytef *)name.data, name.size);
	return sum ? (uint32_t)sum : 1;
}

struct record_site *site_record(const struct site *site, const char *object_path)
{
	const char *texts[4 + RECORD_MAX_VALUES] = { site->category, site->name, site->file,
						     object_path };
	size_t count = 4, size = sizeof(struct record_site);
	struct record_site *record;
	char *to;

	for (size_t i = 0; i < site->value_count; i++)
		texts[count++] = site->values[i].key;
	for (size_t i = 0; i < count; i++)
		size += strlen(texts[i]) + 1;
	record = calloc(1, size);
	if (!record)
		return NULL;
	*record = (struct record_site){
		.head = { (uint32_t)size, RECORD_SITE, site->flags },
		.pair = site->pair,
		.line = site->line,
		.key = site->key,
		.kind = site->kind,
		.value_count = site->value_count,
	};
	for (size_t i = 0; i < site->value_count; i++)
		record->types[i] = site->values[i].operand.type;
	to = (char *)(record + 1);
	for (size_t i = 0; i < count; i++)
		to = stpcpy(to, texts[i]) + 1;
	return record;
}

const struct declared_category *object_declared(const struct object *object,
						struct traceprobe_text category)
{
	ARRAY_EACH(declared, object->declared)
		if (text_equal(text_of(declared->name), category))
			return declared;
	return NULL;
}

static bool group_has(const char *group, struct traceprobe_text member)
{
	for (;; group++) {
		size_t size = strcspn(group, ",");

		if (text_equal((struct traceprobe_text){ group, size }, member))
			return true;
		group += size;
		if (!*group)
			return false;
	}
}

/* A run-time category is off until it is named if its file tags each member "slow" or "debug". */
static enum filter_access category_access(const struct object *object, const char *group)
{
	for (;; group++) {
		struct traceprobe_text member = { group, strcspn(group, ",") };
		const struct declared_category *declared = object_declared(object, member);

		if (!declared || !(group_has(declared->tags, TEXT("slow")) ||
				   group_has(declared->tags, TEXT("debug"))))
			return FILTER_OPEN;
		group += member.size;
		if (!*group)
			return FILTER_BY_NAME;
	}
}

struct site site_of_registry(const struct object *object, size_t index, const char *category)
{
	static const struct site_value event = { "", { .type = TRACEPROBE_VALUE_SIZED_STRING } };
	uint32_t distance = (uint32_t)index * TRACEPROBE_REGISTRY_ANCHOR_SIZE;

	return (struct site){
		.category = category,
		.name = "",
		.file = "",
		.values = (struct site_value *)&event,
		.offset = object->registry.anchors + distance,
		.semaphore = object->registry.semaphores + index * sizeof(uint16_t),
		.key = (object->registry.first_key - distance) & TRACEPROBE_EVENT_KEY_MASK,
		.access = category_access(object, category),
		.kind = RECORD_KIND_DYNAMIC,
		.flags = TRACEPROBE_SITE_BUFFERED | RECORD_SITE_INLINE,
		.value_count = 1,
	};
}
