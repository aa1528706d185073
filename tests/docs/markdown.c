#include "markdown.h"

#include <unistd.h>

glob_t pages_find(void)
{
	glob_t paths;

	cr_assert(!chdir(source_path(".")) &&
		  !glob("{README,docs/*}.md", GLOB_BRACE, NULL, &paths));
	cr_assert_eq(chdir(scratch_path(".")), 0);
	return paths;
}

static bool is_fence(const char *text)
{
	text += strspn(text, " ");
	return !strncmp(text, "```", 3) || !strncmp(text, "~~~", 3);
}

static bool is_indented(const char *text)
{
	return text[0] == '\t' || !strncmp(text, "    ", 4);
}

struct page page_read(const char *path)
{
	char *rest = file_read(source_path(path), NULL);
	struct page page = { .path = path };
	struct line line = { .heading = "" };
	bool fenced = false;

	for (const char *previous = ""; (line.text = strsep(&rest, "\n")); previous = line.text) {
		line.number++;
		if (is_fence(line.text)) {
			fenced = !fenced;
			line.language = fenced ? line.text + strspn(line.text, " `~") : NULL;
			line.block = line.number;
			continue;
		}
		if (!fenced && !is_indented(line.text)) {
			line.language = NULL;
		} else if (!fenced && !*previous) {
			line.language = "";
			line.block = line.number;
		}
		if (!line.language && line.text[0] == '#')
			line.heading = line.text + strspn(line.text, "# ");
		cr_assert(ARRAY_PUSH(page.lines, line));
	}
	return page;
}

bool line_needs_test(const struct line *line)
{
	return line->language && strcmp(line->language, "text") != 0 && *line->text;
}
