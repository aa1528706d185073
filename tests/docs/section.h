/*
 * Tests that follow the manual. Each claims sections of a page, takes their code from the page
 * itself, and fails if it leaves a line of it untaken. pages_test.c fails on a section with code
 * that no test claims.
 *
 *	SECTION_TEST(report, cutting, "docs/report.md", "Cutting")
 *	{
 *		...make trace.tpr...
 *		shell(block("sh"));
 *		...check slice.json...
 *	}
 *
 * A test has a network of its own, so the pages' ports and session names are free, and nothing can
 * be downloaded. `sudo` and `traceprobe` are those in bin/.
 */
#pragma once

#include "consumer.h"

struct claim {
	const char *page;
	const char *headings[8];
};

#define SECTION_TEST(suite, name, page, ...) \
	static const struct claim claim_##name = { page, { __VA_ARGS__ } }; \
	static const struct claim *const listed_##name __attribute__((used, section("claims"))) = \
		&claim_##name; \
	static void follow_##name(void); \
	TEST(suite, name) \
	{ \
		sections_follow(&claim_##name, follow_##name); \
	} \
	static void follow_##name(void)

void sections_follow(const struct claim *claim, void (*follow)(void));
bool section_is_claimed(const char *page, const char *heading);

/* The next code block in that language. */
const char *block(const char *language);
/* The next command that has `part` in it, with its continuation lines. */
const char *command(const char *part);
/* The `code` in the sections' prose that begins with `start`. */
const char *quoted(const char *start);

/* Replaces a placeholder such as PID, which must be there. */
const char *fill(const char *text, const char *placeholder, const char *value);
void save(const char *path, const char *text);
