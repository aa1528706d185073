#include "select/filter.h"

#include <ctype.h>
#include <unistr.h>

#include "support/array.h"
#include "support/error.h"
#include "support/text.h"

struct pattern {
	struct traceprobe_text glob;
	size_t literals;
	bool excludes;
};

struct filter {
	char *text;
	ARRAY(struct pattern) patterns;
	bool has_inclusion;
};

/* Categories and patterns appear in messages, so they are UTF-8 with no control character. */
static bool is_printable(struct traceprobe_text text)
{
	const uint8_t *at = (const uint8_t *)text.data, *end = at + text.size;

	while (at < end) {
		ucs4_t c;
		int size = u8_mbtoucr(&c, at, (size_t)(end - at));

		if (size < 0 || c < ' ' || (c >= 0x7f && c < 0xa0))
			return false;
		at += size;
	}
	return true;
}

/* Takes the text up to the next comma out of `rest`. Its data is NULL after the last piece. */
static struct traceprobe_text next_piece(struct traceprobe_text *rest)
{
	const char *comma = memchr(rest->data, ',', rest->size);
	struct traceprobe_text piece = { rest->data,
					 comma ? (size_t)(comma - rest->data) : rest->size };

	*rest = comma ? (struct traceprobe_text){ comma + 1, rest->size - piece.size - 1 }
		      : (struct traceprobe_text){ 0 };
	return piece;
}

static struct traceprobe_text trim(struct traceprobe_text text)
{
	while (text.size && isspace((unsigned char)text.data[0]))
		text.data++, text.size--;
	while (text.size && isspace((unsigned char)text.data[text.size - 1]))
		text.size--;
	return text;
}

static int add_pattern(struct filter *filter, struct traceprobe_text written,
		       struct traceprobe_error *error)
{
	struct pattern pattern = { .glob = written, .excludes = written.data[0] == '-' };

	if (pattern.excludes)
		pattern.glob = (struct traceprobe_text){ written.data + 1, written.size - 1 };
	if (!pattern.glob.size)
		return error_usage(error,
				   "a \"-\" in the filter excludes nothing: write -CATEGORY");
	if (!is_printable(pattern.glob))
		return error_usage(error,
				   "pattern %zu of the filter has a control character or is not "
				   "UTF-8: put commas between patterns",
				   filter->patterns.count + 1);
	if (memchr(written.data, ' ', written.size))
		return error_usage(error,
				   "\"%.*s\" is not a category pattern: put commas between "
				   "patterns, and write ? for a space in a category",
				   (int)(written.size < 200 ? written.size : 200), written.data);
	for (size_t i = 0; i < pattern.glob.size; i++)
		pattern.literals += pattern.glob.data[i] != '*' && pattern.glob.data[i] != '?';
	filter->has_inclusion |= !pattern.excludes;
	return ARRAY_PUSH(filter->patterns, pattern) ? 0 : error_no_memory(error);
}

static int add_patterns(struct filter *filter, struct traceprobe_error *error)
{
	struct traceprobe_text rest = text_of(filter->text);

	if (rest.size > FILTER_MAX_SIZE)
		return error_usage(error, "the filter is longer than %d bytes: use wildcards",
				   FILTER_MAX_SIZE);
	while (rest.data) {
		struct traceprobe_text written = trim(next_piece(&rest));
		int result = written.size ? add_pattern(filter, written, error) : 0;

		if (result < 0)
			return result;
	}
	if (!filter->patterns.count)
		return error_usage(error, "the filter is empty: name a category, or \"*\" for all");
	return 0;
}

struct filter *filter_parse(const char *text, struct traceprobe_error *error)
{
	struct filter *filter = calloc(1, sizeof(*filter));

	if (!filter || !(filter->text = strdup(text ? text : "*")))
		error_no_memory(error);
	else if (add_patterns(filter, error) == 0)
		return filter;
	filter_free(filter);
	return NULL;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	free(filter->patterns.items);
	free(filter->text);
	free(filter);
}

const char *filter_text(const struct filter *filter)
{
	return filter->text;
}

/*
 * Whether the glob matches the category, or a part of it that ends before a dot. Only the latest
 * star is ever retried, which bounds the work by the product of the lengths.
 */
static bool glob_covers(struct traceprobe_text glob, struct traceprobe_text category)
{
	size_t g = 0, c = 0, after_star = 0, star_reach = 0;

	for (;;) {
		if (g == glob.size && (c == category.size || category.data[c] == '.'))
			return true;
		if (g < glob.size && glob.data[g] == '*') {
			after_star = ++g;
			star_reach = c;
		} else if (g < glob.size && c < category.size &&
			   (glob.data[g] == '?' || glob.data[g] == category.data[c])) {
			g++, c++;
		} else if (after_star && star_reach < category.size) {
			g = after_star;
			c = ++star_reach;
		} else {
			return false;
		}
	}
}

static bool may_select(struct traceprobe_text glob, struct traceprobe_text category,
		       enum filter_access access)
{
	const char *dot = memchr(category.data, '.', category.size);

	if (access == FILTER_RECORDED)
		return true;
	if (access == FILTER_BY_NAME)
		return text_equal(glob, category);
	if (access == FILTER_BY_PROVIDER)
		return text_begins(glob, (struct traceprobe_text){
						 category.data, dot ? (size_t)(dot - category.data)
								    : category.size });
	if (text_begins(category, TEXT(FILTER_HIDDEN_PREFIX)))
		return text_begins(glob, TEXT(FILTER_HIDDEN_PREFIX));
	if (text_begins(category, TEXT("node.async_hooks")))
		return text_begins(glob, TEXT("node.async_hooks"));
	if (text_begins(category, TEXT("kernel.")))
		return text_begins(glob, TEXT("kernel.")) || text_equal(glob, TEXT("kernel"));
	return true;
}

static bool pattern_matches(const struct pattern *pattern, struct traceprobe_text category,
			    enum filter_access access)
{
	return (pattern->excludes || may_select(pattern->glob, category, access)) &&
	       glob_covers(pattern->glob, category);
}

static bool selects_one(const struct filter *filter, struct traceprobe_text category,
			enum filter_access access)
{
	bool selected = access == FILTER_UNLESS_EXCLUDED ||
			(!filter->has_inclusion && may_select(TEXT("*"), category, access));
	size_t best = 0;

	/* The more literal characters the higher the rank, and an exclusion wins a tie. */
	ARRAY_EACH(pattern, filter->patterns) {
		size_t rank = pattern->literals * 2 + pattern->excludes + 1;

		if (rank > best && pattern_matches(pattern, category, access)) {
			best = rank;
			selected = !pattern->excludes;
		}
	}
	return selected;
}

bool filter_selects(const struct filter *filter, struct traceprobe_text group,
		    enum filter_access access)
{
	if (!group.data)
		group = TEXT("");
	while (group.data)
		if (selects_one(filter, trim(next_piece(&group)), access))
			return true;
	return false;
}

size_t filter_pattern_count(const struct filter *filter)
{
	return filter->patterns.count;
}

struct traceprobe_text filter_pattern(const struct filter *filter, size_t index)
{
	const struct pattern *pattern = &filter->patterns.items[index];

	return (struct traceprobe_text){ pattern->glob.data - pattern->excludes,
					 pattern->glob.size + pattern->excludes };
}

bool filter_pattern_matches(const struct filter *filter, size_t index, struct traceprobe_text group,
			    enum filter_access access)
{
	while (group.data)
		if (pattern_matches(&filter->patterns.items[index], trim(next_piece(&group)),
				    access))
			return true;
	return false;
}

bool category_is_valid(struct traceprobe_text group)
{
	while (group.data) {
		struct traceprobe_text category = next_piece(&group);

		if (!category.size || !is_printable(category))
			return false;
	}
	return true;
}
