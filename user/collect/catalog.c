#include "collect/catalog.h"

#include "support/cleanup.h"
#include "support/clock.h"
#include "support/text.h"

#define LISTED_SIZE 600

static bool is_wanted(const struct catalog *catalog, const struct category *category)
{
	return catalog->is_recording && !catalog->selection.is_paused &&
	       subscriptions_cover(&catalog->selection, category->text,
				   (enum filter_access)category->access);
}

struct category *catalog_category(struct catalog *catalog, const char *text,
				  enum filter_access access, struct traceprobe_error *error)
{
	size_t key_size = 1 + strlen(text);
	AUTO_FREE struct category *fresh = calloc(1, sizeof(*fresh) + key_size);
	struct category *known;

	if (!fresh) {
		error_no_memory(error);
		return NULL;
	}
	fresh->access = (char)access;
	memcpy(fresh->text, text, key_size);
	HASH_FIND(hh, catalog->categories, &fresh->access, key_size, known);
	if (known)
		return known;
	fresh->id = HASH_COUNT(catalog->categories);
	fresh->is_wanted = is_wanted(catalog, fresh);
	if (fresh->id < RECORD_MAX_CATEGORIES)
		HASH_ADD_KEYPTR(hh, catalog->categories, &fresh->access, key_size, fresh);
	if (HASH_ADDED(fresh))
		return TAKE(fresh, NULL);
	error_system(error, E2BIG,
		     "a session has room for %u categories: use fewer, with more names",
		     RECORD_MAX_CATEGORIES);
	return NULL;
}

uint32_t catalog_define(struct catalog *catalog, const struct site *site, const char *object_path,
			uint32_t pool, pid_t pid, struct traceprobe_error *error)
{
	const struct category *category =
		catalog_category(catalog, site->category, site->access, error);
	AUTO_FREE struct record_site *record = site_record(site, object_path);
	uint32_t id = catalog->sites_defined + 1;

	if (!record)
		error_no_memory(error);
	if (!category || !record)
		return 0;
	if (id >= RECORD_MAX_SITES) {
		error_system(error, E2BIG,
			     "a session has room for %u sites: select fewer categories",
			     RECORD_MAX_SITES);
		return 0;
	}
	record->id = catalog->sites_defined = id;
	record->category = category->id;
	record->pool = pool;
	record->pid = (uint32_t)pid;
	spool_append(catalog->spool, &record->head);
	return id;
}

void catalog_choose(struct catalog *catalog)
{
	for (struct category *category = catalog->categories; category;
	     category = category->hh.next)
		category->is_wanted = is_wanted(catalog, category);
}

void catalog_switch(struct catalog *catalog)
{
	struct record_stamp record = { .head = { sizeof(record), RECORD_CATEGORY, 0 } };
	struct category *category = catalog->categories;

	while (category && category->is_wanted == category->is_on)
		category = category->hh.next;
	if (!category)
		return;
	/* The time is read under the spool's lock, so no later CLOCK can get in front of these. */
	spool_begin(catalog->spool);
	record.time = clock_now();
	for (; category; category = category->hh.next) {
		if (category->is_wanted == category->is_on)
			continue;
		record.id = category->id;
		record.head.flags = category->is_on = category->is_wanted;
		spool_put(catalog->spool, &record, sizeof(record));
	}
	spool_end(catalog->spool);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* As many categories as fit, in order. */
static void categories_list(const struct catalog *catalog, char *to)
{
	AUTO_FREE const char **texts = calloc(HASH_COUNT(catalog->categories) + 1, sizeof(*texts));
	size_t count = 0, used = 0;

	if (!texts)
		return;
	for (const struct category *category = catalog->categories; category;
	     category = category->hh.next)
		if (!category->is_built_in)
			texts[count++] = category->text;
	qsort(texts, count, sizeof(*texts), compare_texts);
	for (size_t i = 0; i < count; i++) {
		bool fits = used + strlen(texts[i]) + 32 < LISTED_SIZE;

		used += (size_t)(fits ? snprintf(to + used, LISTED_SIZE - used, "%s%s",
						 i ? ", " : "", texts[i])
				      : snprintf(to + used, LISTED_SIZE - used, " and %zu more",
						 count - i));
		if (!fits)
			break;
	}
}

void catalog_check(const struct catalog *catalog, const struct filter *filter,
		   const struct warnings *warnings)
{
	for (size_t i = 0; i < filter_pattern_count(filter); i++) {
		struct traceprobe_text pattern = filter_pattern(filter, i);
		const struct category *category = catalog->categories;
		char listed[LISTED_SIZE] = "";

		while (category && !filter_pattern_matches(filter, i, text_of(category->text),
							   (enum filter_access)category->access))
			category = category->hh.next;
		if (category)
			continue;
		categories_list(catalog, listed);
		if (*listed)
			warnings_add(warnings, "no category matches \"%.*s\" (the target has: %s)",
				     (int)pattern.size, pattern.data, listed);
		else
			warnings_add(
				warnings,
				"no category matches \"%.*s\": the target has loaded no probes; add "
				"them with <traceprobe.h>",
				(int)pattern.size, pattern.data);
	}
}

void catalog_free(struct catalog *catalog)
{
	subscriptions_free(&catalog->selection);
	HASH_FREE_ALL(catalog->categories);
}
