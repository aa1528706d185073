/* What holds for every page: its code has a test, and its links lead somewhere. */
#include <ctype.h>
#include <libgen.h>
#include <unistd.h>

#include "markdown.h"
#include "section.h"

static void check_each_line(void (*check)(const char *path, const struct line *line))
{
	glob_t paths = pages_find();

	for (size_t i = 0; i < paths.gl_pathc; i++) {
		struct page page = page_read(paths.gl_pathv[i]);

		ARRAY_EACH(line, page.lines)
			check(page.path, line);
		free(page.lines.items);
	}
	globfree(&paths);
}

static void check_claimed(const char *path, const struct line *line)
{
	cr_expect(!line_needs_test(line) || section_is_claimed(path, line->heading),
		  "%s:%d: no SECTION_TEST claims \"%s\"; if this is only output, mark it ```text",
		  path, line->number, line->heading);
}

TEST(pages, every_code_block_has_a_test)
{
	check_each_line(check_claimed);
}

/* As GitHub makes them. */
static const char *anchor_of(const char *heading)
{
	const char *anchor = "";

	for (; *heading; heading++)
		if (isalnum((unsigned char)*heading) || strchr(" -_", *heading))
			anchor = format("%s%c", anchor, *heading == ' ' ? '-' : tolower(*heading));
	return anchor;
}

static bool has_anchor(const char *path, const char *anchor)
{
	struct page page = page_read(path);
	bool found = false;

	ARRAY_EACH(line, page.lines)
		found |= line->text[0] == '#' && !strcmp(anchor_of(line->heading), anchor);
	free(page.lines.items);
	return found;
}

static void check_links(const char *path, const struct line *line)
{
	const char *folder = dirname((char *)format("%s", path));

	for (const char *at = line->text; !line->language && (at = strstr(at, "](")); at++) {
		char *anchor = (char *)format("%.*s", (int)strcspn(at + 2, ")"), at + 2);
		const char *file = strsep(&anchor, "#");
		const char *target = *file ? format("%s/%s", folder, file) : path;

		cr_expect(strstr(file, "://") || (!access(source_path(target), F_OK) &&
						  (!anchor || has_anchor(target, anchor))),
			  "%s:%d: a dead link to %s#%s", path, line->number, file,
			  anchor ? anchor : "");
	}
}

TEST(pages, no_link_is_dead)
{
	check_each_line(check_links);
}

TEST(pages, the_readme_lists_them_all)
{
	const char *index = strstr(file_read(source_path("README.md"), NULL), "\n## Docs\n");
	glob_t paths = pages_find();

	cr_assert(index && paths.gl_pathc > 1);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		if (strcmp(paths.gl_pathv[i], "README.md") != 0)
			assert_contains(index, format("](%s)", paths.gl_pathv[i]));
	globfree(&paths);
}

/*
 * These are the commands that no test runs. `./dev test` and `./dev demo` build in the checkout
 * and the first runs this suite, so they are checked to be steps of CI, in readme_test.c.
 * `./dev bench` takes an idle machine and minutes, so its words are checked against its help.
 */
SECTION_TEST(pages, the_benchmarks_take_these_words, "docs/performance.md",
	     "Running the benchmarks")
{
	save("commands", block("sh"));
	assert_text(
		shell("\"$SOURCE/tests/bench/run\" --help >help\n"
		      "sed 's/#.*//; s|^./dev bench||' commands | xargs -n 1 | while read -r word; do\n"
		      "  grep -qE -- \"^  $word \" help || echo \"$word\"\n"
		      "done"),
		"");
}
