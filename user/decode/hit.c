#include "decode/hit.h"

#include <sys/param.h>
#include <unistr.h>

#include "sites/shape.h"
#include "sites/site.h"
#include "support/text.h"

#define LARGEST_ERRNO 4095

/* Only a value's own bytes count: a register's upper ones hold anything. */
static inline void number_read(struct traceprobe_arg *arg, unsigned type, uint64_t word)
{
	unsigned unused_bits = 64 - 8 * TRACEPROBE_VALUE_SIZE(type);
	float narrow;

	word <<= unused_bits;
	arg->type = number_type(type);
	arg->value.u = word >> unused_bits;
	if (arg->type == TRACEPROBE_TYPE_INT) {
		arg->value.i = (int64_t)word >> unused_bits;
	} else if (arg->type == TRACEPROBE_TYPE_BOOL) {
		arg->value.u = word != 0;
	} else if (arg->type == TRACEPROBE_TYPE_FLOAT) {
		memcpy(&narrow, &arg->value.u, sizeof(narrow));
		arg->value.d = narrow;
	}
}

static const uint8_t *string_read(struct traceprobe_arg *arg, uint32_t size_word, const uint8_t *at,
				  const uint8_t *end, uint64_t max_string)
{
	static const enum traceprobe_type types[] = { TRACEPROBE_TYPE_STRING,
						      TRACEPROBE_TYPE_CUT_STRING,
						      TRACEPROBE_TYPE_NULL,
						      TRACEPROBE_TYPE_UNREADABLE };
	size_t size = size_word & TRACEPROBE_STRING_SIZE_MASK;

	if (size > (size_t)(end - at))
		return NULL;
	arg->type = size > max_string ? TRACEPROBE_TYPE_CUT_STRING : types[size_word >> 30];
	arg->value.text =
		(struct traceprobe_text){ (const char *)at, size > max_string ? max_string : size };
	return at + size;
}

/* A value at its own size. The window has eight readable bytes after any record. */
static inline const uint8_t *value_read(struct traceprobe_arg *arg, unsigned type,
					const uint8_t *at, const uint8_t *end, uint64_t max_string)
{
	bool is_string = TRACEPROBE_VALUE_IS_STRING(type);
	size_t size = is_string ? sizeof(uint32_t) : TRACEPROBE_VALUE_SIZE(type);
	uint64_t word;

	if (size > (size_t)(end - at))
		return NULL;
	memcpy(&word, at, sizeof(word));
	if (is_string)
		return string_read(arg, (uint32_t)word, at + size, end, max_string);
	number_read(arg, type, word);
	return at + size;
}

/* A name has no type to say that it is cut, so it gets an ellipsis, after a whole character. */
static struct traceprobe_text name_cut(struct hit *hit, struct traceprobe_text text)
{
	const uint8_t *bytes = (const uint8_t *)text.data;
	size_t size = MIN(text.size, sizeof(hit->cut_name) - sizeof("…")), last = size;

	while (last && size - last < 3 && (bytes[last - 1] & 0xc0) == 0x80)
		last--;
	if (last && u8_mblen(bytes + last - 1, size - last + 1) < 0)
		size = last - 1;
	memcpy(mempcpy(hit->cut_name, bytes, size), "…", sizeof("…"));
	return (struct traceprobe_text){ hit->cut_name, size + strlen("…") };
}

static struct traceprobe_text name_of(struct hit *hit, const struct traceprobe_arg *arg)
{
	if (arg->type == TRACEPROBE_TYPE_CUT_STRING)
		return name_cut(hit, arg->value.text);
	if (arg_has_text(arg))
		return arg->value.text;
	return arg->type == TRACEPROBE_TYPE_NULL ? TEXT("null") : TEXT("<unreadable>");
}

static const uint8_t *inline_args_read(struct hit *hit, const uint8_t *at, const uint8_t *end,
				       uint64_t max_string)
{
	for (hit->arg_count = 0; at && at < end;) {
		struct traceprobe_arg key, *arg = hit->args;

		at = value_read(&key, TRACEPROBE_VALUE_STRING, at, end, UINT32_MAX);
		if (!at || at == end || !shape_type_name(*at))
			return NULL;
		while (arg < hit->args + hit->arg_count && !text_equal(arg->key, key.value.text))
			arg++;
		if (arg == hit->args + HIT_MAX_ARGS)
			return NULL;
		hit->arg_count += arg == hit->args + hit->arg_count;
		arg->key = key.value.text;
		at = value_read(arg, *at, at + 1, end, max_string);
	}
	return at;
}

static const uint8_t *word_read(uint64_t *word, const uint8_t *at, const uint8_t *end)
{
	if (!at || end - at < (ptrdiff_t)sizeof(*word))
		return NULL;
	memcpy(word, at, sizeof(*word));
	return at + sizeof(*word);
}

/* The event of a run-time category, which abi.h describes. */
static bool inline_read(struct hit *hit, struct traceprobe_text bytes, uint64_t max_string)
{
	const uint8_t *at = (const uint8_t *)bytes.data, *end = at + bytes.size;
	struct traceprobe_arg name;

	if (bytes.size < 2 || !at[0] || at[0] > TRACEPROBE_KIND_FLOW_END)
		return false;
	hit->kind = at[0];
	hit->is_timed = at[1] & TRACEPROBE_INLINE_TIMED;
	hit->is_regular = false;
	at = value_read(&name, TRACEPROBE_VALUE_STRING, at + 2, end, max_string);
	if (shape_has_id(hit->kind))
		at = word_read(&hit->id, at, end);
	if (hit->is_timed)
		at = word_read(&hit->duration, word_read(&hit->time, at, end), end);
	if (!at || !inline_args_read(hit, at, end, max_string))
		return false;
	hit->name = name_of(hit, &name);
	if (hit->kind <= TRACEPROBE_KIND_END)
		hit->pair = site_pair(hit->site->category,
				      hit->kind <= TRACEPROBE_KIND_SCOPE_END ? hit->name : TEXT(""),
				      hit->kind <= TRACEPROBE_KIND_SCOPE_END);
	return hit->kind != TRACEPROBE_KIND_COUNTER ||
	       (hit->arg_count == 1 && hit->args[0].type <= TRACEPROBE_TYPE_DOUBLE);
}

/* A call that a signal interrupts ends with one of the kernel's own, from 512 on. */
static const char *errno_name(int number)
{
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						NULL, "ERESTART_RESTARTBLOCK" };

	return (size_t)number - 512 < COUNT_OF(restarts) ? restarts[number - 512]
							 : strerrorname_np(number);
}

static void errno_add(struct hit *hit)
{
	int64_t result = hit->arg_count ? hit->args[hit->arg_count - 1].value.i : 0;
	const char *name = result < 0 && result >= -LARGEST_ERRNO ? errno_name((int)-result) : NULL;

	if (!name)
		return;
	hit->args[hit->arg_count++] =
		(struct traceprobe_arg){ TEXT("errno"), TRACEPROBE_TYPE_STRING,
					 .value.text = text_of(name) };
	hit->is_regular = false;
}

/* Takes the values that are not arguments out of the list. */
static bool hit_arrange(struct hit *hit, uint64_t max_string)
{
	const struct known_site *site = hit->site;

	if (site->flags & RECORD_SITE_INLINE)
		return hit->args[0].type == TRACEPROBE_TYPE_STRING &&
		       inline_read(hit, hit->args[0].value.text, max_string);
	if (site->flags & TRACEPROBE_SITE_DYNAMIC_NAME) {
		hit->name = name_of(hit, &hit->args[0]);
		hit->is_regular = false;
	}
	if (site->lead)
		hit->id = hit->args[site->lead - 1].value.u;
	hit->arg_count = 0;
	for (size_t i = site->lead; i < site->value_count; i++)
		if (!(site->repeats >> i & 1))
			hit->args[hit->arg_count++] = hit->args[i];
	if (site->flags & RECORD_SITE_RESULT)
		errno_add(hit);
	return true;
}

const uint8_t *hit_read_direct(struct hit *hit, const struct known_site *site,
			       const struct record_stamp *record, uint64_t max_string)
{
	const __u64 *values = (const __u64 *)(record + 1);
	const uint8_t *at = (const uint8_t *)(values + site->value_count);
	const uint8_t *end = (const uint8_t *)record + record->head.size;

	if (record->head.size < sizeof(*record) + site->value_count * sizeof(*values))
		return NULL;
	if (site->numbers && !record->head.flags) {
		hit_read_numbers(hit, site, (const uint8_t *)values, false);
		return at;
	}
	hit_begin(hit, site, hit->own_args);
	hit->is_sampled = record->head.flags & RECORD_HIT_SAMPLED;
	for (size_t i = 0; i < site->value_count; i++) {
		struct traceprobe_arg *arg = &hit->args[i];

		arg->key = site->keys[i];
		if (!TRACEPROBE_VALUE_IS_STRING(site->types[i]))
			number_read(arg, site->types[i], values[i]);
		else if (!(at = string_read(arg, (uint32_t)values[i], at, end, max_string)))
			return NULL;
		if (record->head.flags >> i & 1)
			arg->type = TRACEPROBE_TYPE_UNREADABLE;
	}
	return site->is_plain || hit_arrange(hit, max_string) ? at : NULL;
}

const uint8_t *hit_read_buffered(struct hit *hit, const struct known_site *site, const uint8_t *at,
				 const uint8_t *end, uint64_t max_string)
{
	uint64_t longest = site->flags & RECORD_SITE_INLINE ? UINT32_MAX : max_string;

	hit_begin(hit, site, hit->own_args);
	for (size_t i = 0; i < site->value_count; i++) {
		hit->args[i].key = site->keys[i];
		at = value_read(&hit->args[i], site->types[i], at, end, longest);
		if (!at)
			return NULL;
	}
	return site->is_plain || hit_arrange(hit, max_string) ? at : NULL;
}
