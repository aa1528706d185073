/* traceprobe list: the probe sites of a file or a process, as a table or as JSON. */
#include <getopt.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <traceprobe/session.h>

#include "command.h"
#include "message.h"
#include "must.h"
#include "option.h"
#include "quote.h"

static const char help[] =
	"Usage: traceprobe list [options] (FILE | -p PID)\n"
	"Shows the probe sites of an executable or library, or of all that a process has loaded.\n"
	"\n"
	"  -p, --pid PID            a running process\n"
	"  -c, --categories FILTER  only the sites that this filter would record; may be repeated\n"
	"      --description FILE   names and types for stock probes; may be repeated\n"
	"      --function PATTERN   the functions that record would trace, and why any is refused\n"
	"      --args ARGUMENTS     the types of these arguments of the --function before it\n"
	"      --json               print an array of objects\n"
	"\n"
	"Examples:\n"
	"  traceprobe list ./server\n"
	"  traceprobe list -c 'http,-http.tls' -p 1234\n"
	"  traceprobe list --json libplugin.so\n"
	"  traceprobe list --function 'handle_*' ./server\n";

enum {
	OPTION_JSON = OPTION_FIRST_LONG,
	OPTION_DESCRIPTION,
	OPTION_FUNCTION,
	OPTION_ARGS,
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "categories", required_argument, NULL, 'c' },
	{ "description", required_argument, NULL, OPTION_DESCRIPTION },
	{ "function", required_argument, NULL, OPTION_FUNCTION },
	{ "args", required_argument, NULL, OPTION_ARGS },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const char *const headings[] = { "CATEGORY",  "NAME",   "KIND",	     "LANE",
					"ARGUMENTS", "SOURCE", "DESCRIPTION" };
#define COLUMNS (sizeof(headings) / sizeof(headings[0]))
/* One long cell does not widen every row. */
#define WIDEST_COLUMN 48

struct row {
	char *cells[COLUMNS];
	char *object;
};

struct listing {
	struct traceprobe_list_options options;
	char *filter;
	struct words descriptions, functions, function_args;
	bool as_json, has_descriptions;
	struct row *rows;
	size_t count;
};

static void description_add(json_t *object, const struct traceprobe_site *site)
{
	char *copy = must_format("%s", site->tags);
	json_t *tags = json_array();

	for (char *rest = copy, *tag; (tag = strsep(&rest, ","));)
		if (*tag)
			json_array_append_new(tags, quote_for_json(tag));
	json_object_set_new(object, "description", quote_for_json(site->description));
	json_object_set_new(object, "tags", tags);
	free(copy);
}

static void print_json_site(void *context, const struct traceprobe_site *site)
{
	struct listing *listing = context;
	json_t *args = json_array(), *object;

	for (size_t i = 0; i < site->arg_count; i++)
		json_array_append_new(args,
				      json_pack("{soss}", "name", quote_for_json(site->arg_keys[i]),
						"type", site->arg_types[i]));
	object = must_have(
		json_pack("{sososssosssosIso}", "category", quote_for_json(site->category), "name",
			  quote_for_json(site->name), "kind", site->kind, "args", args, "lane",
			  site->lane, "file", quote_for_json(site->file), "line",
			  (json_int_t)site->line, "object", quote_for_json(site->object)));
	if (site->description)
		description_add(object, site);
	fputs(listing->count++ ? ",\n" : "[\n", stdout);
	json_dumpf(object, stdout, JSON_COMPACT);
	json_decref(object);
}

static char *describe_args(const struct traceprobe_site *site)
{
	char *text = NULL;
	size_t size;
	FILE *to = must_have(open_memstream(&text, &size));

	for (size_t i = 0; i < site->arg_count; i++)
		fprintf(to, "%s%s:%s", i ? " " : "", site->arg_keys[i], site->arg_types[i]);
	fclose(to);
	return must_have(text);
}

static char *cell(const char *text)
{
	return must_format("%s", *text ? text : "-");
}

static char *describe_category(const struct traceprobe_site *site)
{
	if (!site->description || !*site->tags)
		return cell(site->description ?: "");
	return must_format("%s%s[%s]", site->description, *site->description ? " " : "",
			   site->tags);
}

static void add_row(void *context, const struct traceprobe_site *site)
{
	struct listing *listing = context;

	listing->has_descriptions |= site->description != NULL;
	listing->rows = must_grow(listing->rows, listing->count, sizeof(struct row));
	listing->rows[listing->count++] = (struct row){
		.cells = { cell(site->category), cell(site->name), cell(site->kind),
			   cell(site->lane), site->arg_count ? describe_args(site) : cell(""),
			   *site->file ? must_format("%s:%u", site->file, site->line) : cell(""),
			   describe_category(site) },
		.object = cell(site->object),
	};
}

static void print_row(const char *const *cells, const size_t *widths, size_t columns)
{
	for (size_t i = 0; i < columns; i++) {
		size_t width = quote_for_terminal(stdout, cells[i], strlen(cells[i]));

		if (i + 1 < columns)
			printf("%*s", (int)(MAX(widths[i], width) - width + 2), "");
	}
	putchar('\n');
}

static void print_table(const struct listing *listing)
{
	const struct row *rows = listing->rows;
	size_t widths[COLUMNS], columns = COLUMNS - !listing->has_descriptions;

	for (size_t i = 0; i < COLUMNS; i++) {
		widths[i] = strlen(headings[i]);
		for (const struct row *row = rows; row < rows + listing->count; row++) {
			size_t width =
				quote_for_terminal(NULL, row->cells[i], strlen(row->cells[i]));

			widths[i] = MAX(widths[i], MIN(width, WIDEST_COLUMN));
		}
	}
	print_row(headings, widths, columns);
	for (const struct row *row = rows; row < rows + listing->count; row++) {
		if (listing->options.pid &&
		    (row == rows || strcmp(row->object, row[-1].object) != 0)) {
			fputs("# ", stdout);
			quote_for_terminal(stdout, row->object, strlen(row->object));
			putchar('\n');
		}
		print_row((const char *const *)row->cells, widths, columns);
	}
}

static int report_no_sites(const struct listing *listing)
{
	const char *path = listing->options.path;
	char process[32];

	snprintf(process, sizeof(process), "process %d", listing->options.pid);
	if (listing->functions.count)
		message_print("no function in %s would be traced", path ?: process);
	else if (listing->filter)
		message_print("no probes in %s match \"%s\": leave out -c to see what there is",
			      path ?: process, listing->filter);
	else
		message_print(
			"%s has no probes: add TP_ macros from traceprobe.h, or trace its functions with \"record --function\"",
			path ?: process);
	return EXIT_FAILURE;
}

static int list(struct listing *listing)
{
	struct traceprobe_error error;
	int count;

	listing->options.filter = listing->filter;
	listing->options.descriptions = listing->descriptions.items;
	listing->options.functions = listing->functions.items;
	listing->options.function_args = listing->function_args.items;
	listing->options.on_site = listing->as_json ? print_json_site : add_row;
	count = traceprobe_list_sites(&listing->options, &error);
	if (listing->as_json && listing->count)
		puts("\n]");
	if (count < 0)
		return message_failure(&error);
	if (!count)
		return report_no_sites(listing);
	if (!listing->as_json)
		print_table(listing);
	return message_finish_stdout();
}

static int run(struct listing *listing, int argc, char **argv)
{
	struct words *args = &listing->function_args;
	int option;

	while ((option = getopt_long(argc, argv, ":p:c:h", long_options, NULL)) != -1) {
		switch (option) {
		case 'p':
			if (listing->options.pid ||
			    !option_parse_pid(optarg, &listing->options.pid))
				return message_usage("list", "-p takes one process id, not \"%s\"",
						     optarg);
			break;
		case 'c':
			option_join(&listing->filter, optarg);
			break;
		case OPTION_DESCRIPTION:
			words_add(&listing->descriptions, optarg);
			break;
		case OPTION_FUNCTION:
			words_add(&listing->functions, optarg);
			words_add(&listing->function_args, "");
			break;
		case OPTION_ARGS:
			if (!args->count || *args->items[args->count - 1])
				return message_usage("list",
						     "give one --args after each --function");
			args->items[args->count - 1] = optarg;
			break;
		case OPTION_JSON:
			listing->as_json = true;
			break;
		case 'h':
			return option_show_help(help);
		default:
			return option_refuse(option, argv);
		}
	}
	if (argc - optind != (listing->options.pid ? 0 : 1))
		return message_usage("list", "give one file, or -p PID");
	listing->options.path = argv[optind];
	return list(listing);
}

int list_main(int argc, char **argv)
{
	struct listing listing = { .options = { .size = sizeof(listing.options),
						.on_warning = message_warning,
						.context = &listing } };
	int status = run(&listing, argc, argv);

	for (size_t row = 0; listing.rows && row < listing.count; row++) {
		for (size_t i = 0; i < COLUMNS; i++)
			free(listing.rows[row].cells[i]);
		free(listing.rows[row].object);
	}
	free(listing.rows);
	free(listing.filter);
	free(listing.descriptions.items);
	free(listing.functions.items);
	free(listing.function_args.items);
	return status;
}
