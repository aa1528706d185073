#include "top/sheet.h"

#include <stdbool.h>
#include <string.h>

#include "must.h"
#include "quote.h"
#include "support/cleanup.h"

void sheet_add(struct sheet *sheet, enum line_style style, const char *format, ...)
{
	AUTO_FREE char *raw = NULL;
	char *text;
	size_t size;
	FILE *to = must_have(open_memstream(&text, &size));
	va_list args;

	va_start(args, format);
	raw = must_format_list(format, args);
	va_end(args);
	quote_for_terminal(to, raw, strlen(raw));
	sheet->lines = must_grow(sheet->lines, sheet->count, sizeof(*sheet->lines));
	sheet->lines[sheet->count++] = (struct line){ must_have(fclose(to) ? NULL : text), style };
}

void sheet_add_row(struct sheet *sheet, enum line_style style, const char *name, size_t width,
		   const char *rest)
{
	bool is_cut = name[quote_fitting_size(name, width)];
	size_t size = quote_fitting_size(name, width - is_cut);
	size_t padding = width - is_cut - quote_for_terminal(NULL, name, size);

	sheet_add(sheet, style, "%.*s%s%*s%s", (int)size, name, is_cut ? "…" : "", (int)padding, "",
		  rest);
}

void sheet_print(const struct sheet *sheet, FILE *to)
{
	for (size_t i = 0; i < sheet->count; i++)
		fprintf(to, "%s\n", sheet->lines[i].text);
}

void sheet_free(struct sheet *sheet)
{
	for (size_t i = 0; i < sheet->count; i++)
		free(sheet->lines[i].text);
	free(sheet->lines);
}
