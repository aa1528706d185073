/* The forms that a report is printed in. All go to stdout. */
#pragma once

#include "report/screen.h"
#include "report/tally.h"

struct report {
	const struct tally *tally;
	const struct tally *baseline; /* or NULL */
	enum sort_key sort;
	size_t top;
};

void report_print_text(const struct report *report);
void report_print_json(const struct report *report);
void report_print_folded(const struct tally *tally);

/* Parts of the text. */
void report_print_heading(const struct tally *tally, struct screen *screen);
void report_print_slowest(const struct tally *tally, struct screen *screen);
