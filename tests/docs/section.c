#include "section.h"

#include "markdown.h"
#include "user.h"

/* The linker gathers SECTION_TEST's claims between these. */
extern const struct claim *const __start_claims[], *const __stop_claims[];

/* What the running test has claimed. Criterion gives each test a process of its own. */
static struct page claimed;

static bool claim_has(const struct claim *claim, const char *heading)
{
	for (size_t i = 0; i < COUNT_OF(claim->headings) && claim->headings[i]; i++)
		if (!strcmp(claim->headings[i], heading))
			return true;
	return false;
}

bool section_is_claimed(const char *page, const char *heading)
{
	for (const struct claim *const *claim = __start_claims; claim < __stop_claims; claim++)
		if (!strcmp((*claim)->page, page) && claim_has(*claim, heading))
			return true;
	return false;
}

void sections_follow(const struct claim *claim, void (*follow)(void))
{
	size_t kept = 0;

	claimed = page_read(claim->page);
	ARRAY_EACH(line, claimed.lines)
		if (claim_has(claim, line->heading))
			claimed.lines.items[kept++] = *line;
	claimed.lines.count = kept;

	user_begin();
	follow();
	ARRAY_EACH(line, claimed.lines)
		cr_expect(line->taken || !line_needs_test(line), "%s:%d is not run by its test: %s",
			  claimed.path, line->number, line->text);
	free(claimed.lines.items);
}

static struct line *find(const char *language, const char *part)
{
	ARRAY_EACH(line, claimed.lines)
		if (!line->taken && line->language && !strcmp(line->language, language) &&
		    strstr(line->text, part))
			return line;
	cr_assert_fail("%s has no further %s with \"%s\" here", claimed.path, language, part);
	return NULL;
}

static const char *take(const char *text, struct line *line)
{
	line->taken = true;
	return format("%s%s%s", text, *text ? "\n" : "", line->text);
}

const char *block(const char *language)
{
	int first = find(language, "")->block;
	const char *text = "";

	ARRAY_EACH(line, claimed.lines)
		if (line->language && line->block == first)
			text = take(text, line);
	return text;
}

const char *command(const char *part)
{
	struct line *line = find("sh", part);
	const char *text = take("", line);

	while (text[strlen(text) - 1] == '\\')
		text = take(text, ++line);
	return text;
}

const char *quoted(const char *start)
{
	ARRAY_EACH(line, claimed.lines) {
		const char *code = strstr(line->text, format("`%s", start));

		if (code && !line->language)
			return format("%.*s", (int)strcspn(code + 1, "`"), code + 1);
	}
	cr_assert_fail("%s has no `%s…` here", claimed.path, start);
	return NULL;
}

const char *fill(const char *text, const char *placeholder, const char *value)
{
	const char *filled = "";

	assert_contains(text, placeholder);
	for (const char *at; (at = strstr(text, placeholder)); text = at + strlen(placeholder))
		filled = format("%s%.*s%s", filled, (int)(at - text), text, value);
	return format("%s%s", filled, text);
}

void save(const char *path, const char *text)
{
	const char *whole = format("%s\n", text);

	file_write(path, whole, strlen(whole));
}
