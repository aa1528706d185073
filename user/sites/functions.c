#include "sites/functions.h"

#include <stdio.h>

#include "sites/demangle.h"
#include "sites/operand.h"
#include "sites/tail_calls.h"
#include "support/text.h"

#define CATEGORY "function"
#define MOST_REFUSALS_SHOWN 5

struct match {
	const struct symbol *symbol;
	bool with_parameters;
};

struct finder {
	struct object *object;
	const struct elf_file *file;
	const struct warnings *warnings;
	struct traceprobe_error *error;
	struct symbols symbols;
	struct exit_finder exit_finder;
	ARRAY(struct match) matches;
	struct site_value *values; /* the stack pointer, and the mark of a tail call */
	struct references references;
	ARRAY(uint64_t)
	span_begins; /* the offsets of the other sites that begin a span, in order */
	size_t refused;
};

static const char *name_shown(const struct match *match, char buffer[static OBJECT_MAX_TEXT])
{
	demangle_function(match->symbol->name, match->with_parameters, buffer, OBJECT_MAX_TEXT);
	return buffer;
}

/* A name with a version is there without it too. */
static bool is_function(const struct symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
	       !symbol_is_cold(symbol) && !strchr(symbol->name, '@');
}

/* A parenthesis may open the parameters, or be part of a name such as "operator()". */
static bool pattern_covers(const struct function_pattern *pattern, struct match *match)
{
	char name[OBJECT_MAX_TEXT];

	/* "*Map*" should not find a function by the mangled types of its parameters. */
	if (function_pattern_covers_name(pattern, name_shown(match, name)) ||
	    (is_mangled(pattern->glob) &&
	     function_pattern_covers_name(pattern, match->symbol->name)))
		return true;
	match->with_parameters = strchr(pattern->glob, '(');
	return match->with_parameters &&
	       function_pattern_covers_name(pattern, name_shown(match, name));
}

static int pattern_match(struct finder *finder, struct function_pattern *pattern)
{
	size_t before = finder->matches.count, functions = 0;

	if (finder->symbols.is_stripped && !*pattern->stripped &&
	    (pattern->file || !pattern->has_met_file))
		snprintf(pattern->stripped, sizeof(pattern->stripped), "%s", finder->object->path);
	pattern->has_met_file = true;
	ARRAY_EACH(symbol, finder->symbols.list) {
		struct match match = { symbol, false };

		if (!is_function(symbol) || !pattern_covers(pattern, &match))
			continue;
		functions += finder->matches.count == before ||
			     finder->matches.items[finder->matches.count - 1].symbol->address !=
				     symbol->address;
		if (!ARRAY_PUSH(finder->matches, match))
			return error_no_memory(finder->error);
	}
	pattern->has_matched |= functions > 0;
	if (functions <= FUNCTIONS_MAX_MATCHES)
		return 0;
	finder->matches.count = before;
	warnings_add(
		finder->warnings,
		"\"%s\" matches %zu functions in %s and the limit is %d, so they are left out: use "
		"a narrower pattern",
		pattern->text, functions, finder->object->path, FUNCTIONS_MAX_MATCHES);
	return 0;
}

/* Of the names of one function, the plainest comes first: "malloc" before "__libc_malloc". */
static int compare_matches(const void *left, const void *right)
{
	const struct symbol *a = ((const struct match *)left)->symbol,
			    *b = ((const struct match *)right)->symbol;
	const uint64_t keys[][2] = {
		{ a->address, b->address },
		{ b->size, a->size },
		{ strspn(a->name, "_"), strspn(b->name, "_") },
		{ strlen(a->name), strlen(b->name) },
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return strcmp(a->name, b->name);
}

static uint64_t offset_of(const struct finder *finder, uint64_t address)
{
	return elf_file_offset(finder->file, address, 1, PF_X);
}

static int compare_offsets(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static bool span_begins_gather(struct finder *finder)
{
	ARRAY_EACH(site, finder->object->sites)
		if ((site->kind == TRACEPROBE_KIND_SCOPE || site->kind == TRACEPROBE_KIND_BEGIN) &&
		    !ARRAY_PUSH(finder->span_begins, site->offset))
			return false;
	if (finder->span_begins.count)
		qsort(finder->span_begins.items, finder->span_begins.count, sizeof(uint64_t),
		      compare_offsets);
	return true;
}

static int compare_to_offset(const void *key, const void *item)
{
	const struct range *range = key;

	return range_has(*range, *(const uint64_t *)item) ? 0
							  : compare_offsets(&range->start, item);
}

/* A span that began before the function's and ended inside it would cut it short. */
static bool begins_with_span(const struct finder *finder, uint64_t start, uint64_t entry)
{
	struct range skipped = { offset_of(finder, start), entry - start };

	return skipped.size && finder->span_begins.count &&
	       bsearch(&skipped, finder->span_begins.items, finder->span_begins.count,
		       sizeof(uint64_t), compare_to_offset);
}

static int span_add(struct finder *finder, struct site site, const struct function_exits *exits)
{
	int result;

	site.kind = TRACEPROBE_KIND_SCOPE;
	site.flags = RECORD_SITE_FRAME;
	site.values = finder->values;
	site.value_count = 1;
	result = object_add_site(finder->object, &site, finder->error);
	site.kind = TRACEPROBE_KIND_SCOPE_END;
	ARRAY_EACH(way, exits->list) {
		site.offset = offset_of(finder, way->address);
		site.value_count = 1 + way->is_tail_call;
		result = result ?: object_add_site(finder->object, &site, finder->error);
	}
	return result;
}

static int sites_add(struct finder *finder, const char *name, const struct function_exits *exits)
{
	struct site site = {
		.category = CATEGORY,
		.name = object_copy_text(finder->object, name, strlen(name)),
		.file = "",
		.offset = offset_of(finder, exits->entry),
		.access = FILTER_UNLESS_EXCLUDED,
		.pair = site_pair(TEXT(CATEGORY), text_of(name), (uint32_t)exits->entry),
		.kind = TRACEPROBE_KIND_INSTANT,
	};

	if (!site.name)
		return error_no_memory(finder->error);
	/* Two probes on one instruction fire in no fixed order, and no time passes between them. */
	if (exits->list.count && exits->list.items[0].address == exits->entry) {
		site.values = finder->values + 1;
		site.value_count = exits->list.items[0].is_tail_call;
		return object_add_site(finder->object, &site, finder->error);
	}
	return span_add(finder, site, exits);
}

static int compare_to_match(const void *key, const void *item)
{
	uint64_t wanted = *(const uint64_t *)key,
		 address = ((const struct match *)item)->symbol->address;

	return (wanted > address) - (wanted < address);
}

static bool is_matched(void *context, uint64_t function)
{
	const struct finder *finder = context;

	return bsearch(&function, finder->matches.items, finder->matches.count,
		       sizeof(struct match), compare_to_match);
}

static int function_add(struct finder *finder, const struct match *match)
{
	char name[OBJECT_MAX_TEXT];
	struct function_exits exits;
	const char *refusal = function_exits_find(&finder->exit_finder, match->symbol, &exits);
	int result = 0;

	name_shown(match, name);
	if (!refusal && begins_with_span(finder, match->symbol->address, exits.entry))
		refusal = "it begins with a span of its own: record that one";
	if (!refusal)
		result = tail_calls_follow(&finder->exit_finder, &finder->references, &exits,
					   is_matched, finder)
				 ? sites_add(finder, name, &exits)
				 : error_no_memory(finder->error);
	else if (finder->refused++ < MOST_REFUSALS_SHOWN)
		warnings_add(finder->warnings, "function %.200s in %s is not traced: %s", name,
			     finder->object->path, refusal);
	free(exits.list.items);
	return result;
}

static int matches_add(struct finder *finder)
{
	struct operand_scope scope = { .machine = finder->file->machine };
	const char *stack_pointer = scope.machine == EM_X86_64 ? "8@%rsp" : "8@sp";
	const struct match *matches = finder->matches.items;
	int result = 0;

	finder->values = object_allocate(finder->object, 2 * sizeof(*finder->values));
	if (!finder->values || !span_begins_gather(finder) ||
	    !exit_finder_open(&finder->exit_finder, finder->file, &finder->symbols))
		return error_no_memory(finder->error);
	finder->values[0].key = "";
	finder->values[1] = (struct site_value){ "tail_call", OPERAND_TRUE };
	operand_parse(&stack_pointer, &scope, &finder->values[0].operand);
	qsort(finder->matches.items, finder->matches.count, sizeof(*matches), compare_matches);
	for (size_t i = 0; result == 0 && i < finder->matches.count; i++)
		if (!i || matches[i].symbol->address != matches[i - 1].symbol->address)
			result = function_add(finder, &matches[i]);
	if (finder->refused > MOST_REFUSALS_SHOWN)
		warnings_add(finder->warnings,
			     "%zu more functions in %s are not traced: name one alone to see why",
			     finder->refused - MOST_REFUSALS_SHOWN, finder->object->path);
	if (finder->exit_finder.has_go)
		warnings_add(
			finder->warnings,
			"%s is a Go program: spans follow threads and not goroutines, so trust "
			"only those of calls that neither block nor grow the stack",
			finder->object->path);
	return result;
}

int functions_find(struct object *object, const struct elf_file *file,
		   function_pattern_list *patterns, const struct warnings *warnings,
		   struct traceprobe_error *error)
{
	struct finder finder = { object, file, warnings, error, .references.file = file };
	bool has_symbols = false;
	struct stat status;
	int result = 0;

	if (!patterns->count || fstat(file->fd, &status) < 0)
		return 0;
	ARRAY_EACH(pattern, *patterns) {
		if (result < 0 || !function_pattern_covers_file(pattern, object->path, &status))
			continue;
		result = has_symbols ? 0 : symbols_read(&finder.symbols, file, error);
		has_symbols = true;
		if (result == 0)
			result = pattern_match(&finder, pattern);
	}
	if (result == 0 && finder.matches.count)
		result = matches_add(&finder);
	references_free(&finder.references);
	free(finder.span_begins.items);
	exit_finder_close(&finder.exit_finder);
	symbols_free(&finder.symbols);
	free(finder.matches.items);
	return result;
}
