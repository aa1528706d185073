#include "sites/sources.h"

static int sources_fill(struct site_sources *sources, const char *const *functions,
			const char *const *descriptions, struct traceprobe_error *error)
{
	int result = 0;

	for (; result == 0 && descriptions && *descriptions; descriptions++)
		result = descriptions_add_file(&sources->descriptions, *descriptions, error);
	for (; result == 0 && functions && *functions; functions++)
		result = wishes_add(&sources->wishes, *functions, error);
	return result;
}

struct site_sources *sources_parse(const char *const *functions, const char *const *function_args,
				   const char *const *descriptions, struct traceprobe_error *error)
{
	struct site_sources *sources = calloc(1, sizeof(*sources));

	(void)function_args;
	if (!sources)
		error_no_memory(error);
	else if (sources_fill(sources, functions, descriptions, error) == 0)
		return sources;
	sources_free(sources);
	return NULL;
}

void sources_check(const struct site_sources *sources, const struct warnings *warnings)
{
	ARRAY_EACH(wish, sources->wishes)
		wish_check(wish, warnings);
}

void sources_free(struct site_sources *sources)
{
	if (!sources)
		return;
	wishes_free(&sources->wishes);
	descriptions_free(&sources->descriptions);
	free(sources);
}
