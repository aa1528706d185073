#include "page/page.h"

#include <string.h>

#include "message.h"
#include "must.h"
#include "page/data.h"
#include "page/fit.h"
#include "read/replacement.h"
#include "support/cleanup.h"

/* With the script and the style, the page stays under 5 MB. */
#define LARGEST_DATA 4500000

static const char before_data[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\">\n"
	"<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	"<title>traceprobe report</title>\n"
	"<style>\n"
#include "page/style.inc"
	"</style>\n"
	"<body>\n"
	"<noscript>This report needs JavaScript, but no network.</noscript>\n"
	"<script type=\"application/json\" id=\"data\">";

static const char after_data[] = "</script>\n"
				 "<script type=\"module\">\n"
#include "page/script.inc"
				 "</script>\n"
				 "</html>\n";

static bool write_page(int fd, const json_t *data)
{
	AUTO_FCLOSE FILE *to = fdopen(dup(fd), "w");

	if (!to)
		return false;
	fputs(before_data, to);
	page_dump(data, to);
	fputs(after_data, to);
	return !fflush(to) && !ferror(to);
}

int page_write(const struct report *report, const char *path)
{
	struct replacement output __attribute__((cleanup(replacement_close))) = { 0 };
	json_auto_t *data = page_data(report);
	struct traceprobe_error error;

	page_fit(data, LARGEST_DATA);
	if (replacement_open(&output, path, false, &error) < 0)
		return message_failure(&error);
	if (!write_page(output.destination.fd, data)) {
		message_print("cannot write %s: %m", output.destination.name);
		return EXIT_FAILURE;
	}
	if (replacement_commit(&output, &error) < 0)
		return message_failure(&error);
	if (strcmp(path, "-") != 0)
		message_print("wrote %s: open it in a browser", path);
	return 0;
}
