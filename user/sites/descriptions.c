#include "sites/descriptions.h"

#include "select/filter.h"
#include "sites/descriptions/built_in.h"
#include "sites/shape.h"
#include "support/cleanup.h"
#include "support/text.h"

#define MOST_CATEGORIES 256
#define MOST_VERSIONS 16
#define WORD_SIZE_BITS 3
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct {
	const char *provider, *text;
} built_in[] = { BUILT_IN_DESCRIPTIONS };

static const char *const type_names[] = {
	[DESCRIBED_SIGNED] = "signed", [DESCRIBED_UNSIGNED] = "unsigned",
	[DESCRIBED_BOOL] = "bool",     [DESCRIBED_POINTER] = "pointer",
	[DESCRIBED_STRING] = "string", [DESCRIBED_CHARS] = "chars",
};

static const char *const kind_names[] = {
	[TRACEPROBE_KIND_SCOPE] = "begin",
	[TRACEPROBE_KIND_SCOPE_END] = "end",
	[TRACEPROBE_KIND_INSTANT] = "instant",
	[TRACEPROBE_KIND_COUNTER] = "counter",
	[TRACEPROBE_KIND_ASYNC_BEGIN] = "async_begin",
	[TRACEPROBE_KIND_ASYNC_END] = "async_end",
};

enum described_type described_type_code(const char *name)
{
	return shape_code(type_names, COUNT_OF(type_names), name);
}

uint8_t described_type_apply(enum described_type wanted, uint8_t found)
{
	uint8_t size_bits = found & WORD_SIZE_BITS;

	if (wanted == DESCRIBED_SIGNED)
		return TRACEPROBE_VALUE_SIGNED + size_bits;
	if (wanted == DESCRIBED_UNSIGNED)
		return TRACEPROBE_VALUE_UNSIGNED + size_bits;
	if (wanted == DESCRIBED_BOOL)
		return TRACEPROBE_VALUE_BOOL;
	if (wanted == DESCRIBED_AS_IS || size_bits != WORD_SIZE_BITS)
		return found;
	return wanted == DESCRIBED_POINTER ? TRACEPROBE_VALUE_POINTER : TRACEPROBE_VALUE_STRING;
}

static int arg_parse(json_t *value, struct described_arg *arg, struct traceprobe_error *error)
{
	const char *text = json_is_null(value) ? "" : json_string_value(value), *colon;

	if (!text)
		return error_usage(error, "an argument is \"KEY\", \"KEY:TYPE\" or null");
	colon = strrchr(text, ':');
	*arg = (struct described_arg){ .key = text_of(text) };
	if (!colon)
		return 0;
	arg->key.size = (size_t)(colon - text);
	arg->type = described_type_code(colon + 1 + strspn(colon + 1, " "));
	if (arg->type)
		return 0;
	return error_usage(
		error, "\"%.40s\" is no type: use signed, unsigned, bool, pointer, string or chars",
		colon + 1);
}

/* Returns how many operands they stand for. */
static int args_parse(json_t *args, struct described_probe *probe, struct traceprobe_error *error)
{
	size_t added = (probe->mark != NULL) + probe->is_by_frame, operands = 0, index;
	json_t *value;

	probe->has_args = args;
	if (args && !json_is_array(args))
		return error_usage(error, "\"args\" must be an array");
	json_array_foreach(args, index, value) {
		struct described_arg arg;

		if (arg_parse(value, &arg, error) < 0)
			return -EINVAL;
		operands += 1 + (arg.type == DESCRIBED_CHARS);
		if (added + operands > RECORD_MAX_VALUES)
			return error_usage(error, "a probe has %d arguments at most",
					   RECORD_MAX_VALUES);
		for (size_t i = 0; i < probe->arg_count; i++)
			if (arg.key.size && text_equal(arg.key, probe->args[i].key))
				return error_usage(error, "two arguments have the same key");
		probe->args[probe->arg_count++] = arg;
	}
	return (int)operands;
}

static int kind_check(const struct described_probe *probe, struct traceprobe_error *error)
{
	size_t numbers = 0, kept = probe->mark != NULL;

	for (size_t i = 0; i < probe->arg_count; i++)
		if (probe->args[i].key.size && !kept++)
			numbers += probe->args[i].type < DESCRIBED_POINTER;
	if (probe->kind == TRACEPROBE_KIND_COUNTER && (kept != 1 || !numbers))
		return error_usage(error, "a counter has one argument, which is a number");
	for (size_t i = 0; shape_has_id(probe->kind) && i <= probe->arg_count; i++) {
		if (i == probe->arg_count || probe->args[i].type >= DESCRIBED_STRING)
			return error_usage(error,
					   "an async probe's first argument is its id, a number");
		if (probe->args[i].key.size)
			break;
	}
	return 0;
}

/* Of several lists of arguments, takes the one for that many operands, or else the first. */
static int versions_parse(json_t *args, size_t operand_count, struct described_probe *probe,
			  struct traceprobe_error *error)
{
	const struct described_probe common = *probe;
	bool has_versions = json_is_array(json_array_get(args, 0));
	size_t count = has_versions ? json_array_size(args) : 1;

	if (count > MOST_VERSIONS)
		return error_usage(error, "\"args\" has %d versions at most", MOST_VERSIONS);
	for (size_t i = 0; i < count; i++) {
		struct described_probe version = common;
		int operands =
			args_parse(has_versions ? json_array_get(args, i) : args, &version, error);

		if (operands < 0 || kind_check(&version, error) < 0)
			return -EINVAL;
		if (!i || (size_t)operands == operand_count)
			*probe = version;
	}
	return 0;
}

/* An array is short for an object with "args" alone. */
static int probe_parse(json_t *value, size_t operand_count, struct described_probe *probe,
		       struct traceprobe_error *error)
{
	json_t *args = json_is_array(value) ? value : NULL;
	const char *kind = NULL;
	int is_recursive = 0, is_by_frame = 0;
	json_error_t cause;

	if (!args &&
	    json_unpack_ex(value, &cause, JSON_STRICT, "{s?o s?s s?s s?s s?b s?b}", "args", &args,
			   "kind", &kind, "name", &probe->name, "mark", &probe->mark, "recursive",
			   &is_recursive, "by_frame", &is_by_frame) < 0)
		return error_usage(error,
				   "%s; a probe has args, kind, name, mark, recursive and by_frame",
				   cause.text);
	probe->is_recursive = is_recursive;
	probe->is_by_frame = is_by_frame;
	if (kind && !(probe->kind = shape_code(kind_names, COUNT_OF(kind_names), kind)))
		return error_usage(error,
				   "\"%.40s\" is no kind: use begin, end, instant, counter, "
				   "async_begin or async_end",
				   kind);
	if ((probe->name && !*probe->name) || (probe->mark && !*probe->mark))
		return error_usage(error, "a name or a mark must not be empty");
	return versions_parse(args, operand_count, probe, error);
}

static int category_check(const char *provider, const char *category, json_t *value,
			  struct traceprobe_error *error)
{
	size_t size = strlen(provider);
	struct traceprobe_error inner;
	json_t *probes, *probe;
	json_error_t cause;
	const char *name;
	int is_by_name;

	if (strncmp(category, provider, size) != 0 || (category[size] && category[size] != '.') ||
	    strchr(category, ',') || !category_is_valid(text_of(category)))
		return error_usage(error,
				   "category \"%.70s\" must be \"%.70s\" or begin with that and a "
				   "dot, and have no comma or control character",
				   category, provider);
	if (json_unpack_ex(value, &cause, JSON_STRICT, "{s?b so}", "by_name", &is_by_name, "probes",
			   &probes) < 0)
		return error_usage(error,
				   "in category \"%.70s\": %s; a category has probes and by_name",
				   category, cause.text);
	if (!json_is_object(probes))
		return error_usage(error, "in category \"%.70s\": \"probes\" must be an object",
				   category);
	json_object_foreach(probes, name, probe)
		if (probe_parse(probe, 0, &(struct described_probe){ 0 }, &inner) < 0)
			return error_usage(error, "in probe \"%.70s\": %s", name, inner.message);
	return 0;
}

static int document_check(json_t *document, struct traceprobe_error *error)
{
	const char *provider, *category;
	json_t *categories, *value;
	json_error_t cause;

	if (json_unpack_ex(document, &cause, JSON_STRICT, "{ss so}", "provider", &provider,
			   "categories", &categories) < 0)
		return error_usage(error, "%s; a description has a provider and categories",
				   cause.text);
	if (!json_is_object(categories) || json_object_size(categories) > MOST_CATEGORIES)
		return error_usage(error,
				   "\"categories\" must be an object with %d members at most",
				   MOST_CATEGORIES);
	json_object_foreach(categories, category, value)
		if (category_check(provider, category, value, error) < 0)
			return -EINVAL;
	return 0;
}

static int document_add(struct descriptions *descriptions, const char *origin,
			struct traceprobe_text text, struct traceprobe_error *error)
{
	size_t mark = text_begins(text, TEXT(BYTE_ORDER_MARK)) ? strlen(BYTE_ORDER_MARK) : 0;
	json_error_t cause;
	json_auto_t *document =
		json_loadb(text.data + mark, text.size - mark, JSON_REJECT_DUPLICATES, &cause);
	struct traceprobe_error inner;

	if (!document)
		return error_usage(error,
				   "the description %s is not JSON (line %d: %s): correct it",
				   origin, cause.line, cause.text);
	if (document_check(document, &inner) < 0)
		return error_usage(error, "the description %s is malformed: %s", origin,
				   inner.message);
	if (!ARRAY_PUSH(descriptions->documents, document))
		return error_no_memory(error);
	json_incref(document);
	return 0;
}

int descriptions_add_file(struct descriptions *descriptions, const char *path,
			  struct traceprobe_error *error)
{
	AUTO_FREE char *text = malloc(DESCRIPTION_MAX_SIZE + 1);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	size_t size = file && text ? fread(text, 1, DESCRIPTION_MAX_SIZE + 1, file) : 0;

	if (!text)
		return error_no_memory(error);
	if (!file || ferror(file))
		return error_system(error, errno,
				    "cannot read the description %s (%s): check the path", path,
				    strerror(errno));
	if (size > DESCRIPTION_MAX_SIZE)
		return error_usage(error, "the description %s is larger than %uM: split it", path,
				   DESCRIPTION_MAX_SIZE >> 20);
	if (document_add(descriptions, path, (struct traceprobe_text){ text, size }, error) < 0)
		return -error->errnum;
	descriptions->file_count++;
	return 0;
}

static int built_in_parse(struct descriptions *descriptions, const char *provider,
			  struct traceprobe_error *error)
{
	for (size_t i = 0; i < COUNT_OF(built_in); i++) {
		if (descriptions->built_in_parsed & 1U << i ||
		    strcmp(built_in[i].provider, provider) != 0)
			continue;
		descriptions->built_in_parsed |= 1U << i;
		return document_add(descriptions, provider, text_of(built_in[i].text), error);
	}
	return 0;
}

static bool document_find(json_t *document, const char *provider, const char *probe,
			  size_t operand_count, struct described_probe *found)
{
	const char *category;
	json_t *group;

	if (strcmp(json_string_value(json_object_get(document, "provider")), provider) != 0)
		return false;
	json_object_foreach(json_object_get(document, "categories"), category, group) {
		json_t *value = json_object_get(json_object_get(group, "probes"), probe);

		if (!value)
			continue;
		*found = (struct described_probe){
			.category = category,
			.is_by_name = json_is_true(json_object_get(group, "by_name")),
		};
		return probe_parse(value, operand_count, found, &(struct traceprobe_error){ 0 }) ==
		       0;
	}
	return false;
}

int descriptions_find(struct descriptions *descriptions, const char *provider, const char *probe,
		      size_t operand_count, struct described_probe *found,
		      struct traceprobe_error *error)
{
	int result = built_in_parse(descriptions, provider, error);
	size_t files = descriptions->file_count;

	for (size_t i = 0; result == 0 && i < descriptions->documents.count; i++)
		result = document_find(descriptions->documents.items[i < files ? files - 1 - i : i],
				       provider, probe, operand_count, found);
	return result;
}

void descriptions_free(struct descriptions *descriptions)
{
	ARRAY_EACH(document, descriptions->documents)
		json_decref(*document);
	free(descriptions->documents.items);
}
