#include "metrics/labels.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "must.h"
#include "quote.h"
#include "report/word.h"
#include "support/cleanup.h"
#include "support/text.h"

#define LONGEST_VALUE 256
#define RESERVED_NAMES "@(category|name|le|quantile|job|instance|__*|[0-9]*)"

static char *snake_case_of(struct traceprobe_text key)
{
	char *name = must_have(calloc(2 * key.size + 1, 1)), *to = name;

	for (size_t i = 0; i < key.size; i++) {
		unsigned char letter = key.data[i];

		if (i && isupper(letter) && islower((unsigned char)key.data[i - 1]))
			*to++ = '_';
		*to++ = (char)(isalnum(letter) ? tolower(letter) : '_');
	}
	return name;
}

static bool is_taken(const struct label_names *names, const char *name)
{
	for (size_t i = 0; i < GROUP_MOST_KEYS && names->names[i]; i++)
		if (!strcmp(names->names[i], name))
			return true;
	return !*name || !fnmatch(RESERVED_NAMES, name, FNM_EXTMATCH);
}

struct label_names label_names_of(const struct group_keys *by)
{
	struct label_names names = { 0 };

	for (uint32_t i = 0; i < by->count; i++) {
		char *name = snake_case_of(by->fields[i].key);

		while (is_taken(&names, name)) {
			AUTO_FREE char *taken = name;

			name = must_format("arg_%s", taken);
		}
		names.names[i] = name;
	}
	return names;
}

void label_names_free(struct label_names *names)
{
	for (size_t i = 0; i < GROUP_MOST_KEYS; i++)
		free(names->names[i]);
}

static void write_label(FILE *to, const char *name, const char *value, bool is_cut)
{
	size_t size = strnlen(value, LONGEST_VALUE);
	AUTO_FREE char *start = NULL;
	json_t *valid;

	while (size && (value[size] & 0xc0) == 0x80)
		size--;
	start = must_format("%.*s%s", (int)size, value, is_cut || value[size] ? "…" : "");
	valid = quote_for_json(start);
	fprintf(to, "%s%s=\"", ftell(to) ? "," : "", name);
	for (const char *at = json_string_value(valid); *at; at++) {
		if (strchr("\\\"\n", *at))
			fputc('\\', to);
		fputc(*at == '\n' ? 'n' : *at, to);
	}
	fputc('"', to);
	json_decref(valid);
}

char *labels_of(const struct title *title, const struct label_names *names)
{
	char *text;
	size_t size;
	FILE *to = must_have(open_memstream(&text, &size));

	write_label(to, "category", title->category, false);
	write_label(to, "name", title->name, false);
	/* To Prometheus, an empty label is one that is not there. */
	for (uint32_t i = 0; i < title->by.count; i++) {
		const struct traceprobe_arg *value = &title->by.items[i];

		if (arg_has_text(value) && value->value.text.size)
			write_label(to, names->names[i], value->value.text.data,
				    value->type == TRACEPROBE_TYPE_CUT_STRING);
		else if (!arg_has_text(value) && value->type != TRACEPROBE_TYPE_NULL)
			write_label(to, names->names[i], word_of_value(value).text, false);
	}
	return must_have(fclose(to) ? NULL : text);
}
