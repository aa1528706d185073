#include "decode/hit.h"

#include <jansson.h>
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

/* An optional number that is there is copied as a string: its word, and then its type. */
static void optional_read(struct traceprobe_arg *arg, const uint8_t *at, size_t size)
{
	uint64_t word;

	if (size != sizeof(word) + 1 || TRACEPROBE_VALUE_IS_STRING(at[sizeof(word)]) ||
	    !shape_type_name(at[sizeof(word)])) {
		arg->type =
			arg->type == TRACEPROBE_TYPE_NULL ? arg->type : TRACEPROBE_TYPE_UNREADABLE;
		return;
	}
	memcpy(&word, at, sizeof(word));
	number_read(arg, at[sizeof(word)], word);
}

static const uint8_t *string_read(struct traceprobe_arg *arg, unsigned type, uint32_t size_word,
				  const uint8_t *at, const uint8_t *end, uint64_t max_string)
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
	if (type == TRACEPROBE_VALUE_OPTIONAL)
		optional_read(arg, at, size);
	return at + size;
}

/* A value at its own size. The reorder buffer has eight readable bytes after any record. */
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
		return string_read(arg, type, (uint32_t)word, at + size, end, max_string);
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

uint32_t hit_name_hash(const struct hit *hit)
{
	return hit->name.data == hit->site->name.data
		       ? hit->site->name_hash
		       : site_pair(hit->site->category, hit->name, 0);
}

/* Writers copy such a value as it is, so it must be JSON, and on one line. */
static bool is_json(struct traceprobe_text text)
{
	json_t *value = memchr(text.data, '\n', text.size) || memchr(text.data, '\r', text.size)
				? NULL
				: json_loadb(text.data, text.size,
					     JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);

	json_decref(value);
	return value;
}

static void reserved_take(struct hit *hit, const struct traceprobe_arg *arg)
{
	if (arg_has_text(arg) && text_equal(arg->key, TEXT(TRACEPROBE_KEY_TRACK))) {
		hit->track = arg->value.text;
		hit->traits |= HIT_TRACK;
	} else if (arg_has_text(arg) && text_equal(arg->key, TEXT(TRACEPROBE_KEY_THREAD))) {
		hit->thread_name = arg->value.text;
		hit->traits |= HIT_THREAD_NAME;
	} else if (arg_has_text(arg) && text_equal(arg->key, TEXT(TRACEPROBE_KEY_PROCESS))) {
		hit->process_name = arg->value.text;
		hit->traits |= HIT_PROCESS_NAME;
	} else if (arg->type > TRACEPROBE_TYPE_UINT) {
		return;
	} else if (text_equal(arg->key, TEXT(TRACEPROBE_KEY_TIME))) {
		hit->at = arg->value.u;
		hit->traits |= HIT_AT;
	} else if (text_equal(arg->key, TEXT(TRACEPROBE_KEY_END))) {
		hit->until = arg->value.u;
		hit->traits |= hit->kind == TRACEPROBE_KIND_SPAN ? HIT_WHOLE : 0;
	} else if (text_equal(arg->key, TEXT(TRACEPROBE_KEY_TRACK_ID)) &&
		   (hit->kind == TRACEPROBE_KIND_BEGIN || hit->kind == TRACEPROBE_KIND_END)) {
		hit->id = arg->value.u;
		hit->traits |= HIT_TRACK_ID;
	}
}

static bool inline_arg_add(struct hit *hit, const struct traceprobe_arg *arg)
{
	size_t at = 0;

	if (shape_key_is_reserved(arg->key.data, arg->key.size)) {
		reserved_take(hit, arg);
		return true;
	}
	while (at < hit->arg_count && !text_equal(hit->args[at].key, arg->key))
		at++;
	if (at == HIT_MAX_ARGS)
		return false;
	hit->arg_count += at == hit->arg_count;
	hit->args[at] = *arg;
	return true;
}

static bool inline_args_read(struct hit *hit, const uint8_t *at, const uint8_t *end,
			     uint64_t max_string)
{
	for (hit->arg_count = 0; at && at < end;) {
		struct traceprobe_arg key, arg;
		bool claims_json;

		at = value_read(&key, TRACEPROBE_VALUE_STRING, at, end, UINT32_MAX);
		if (!at || at == end)
			return false;
		claims_json = *at == TRACEPROBE_VALUE_JSON;
		if (!claims_json && !shape_type_name(*at))
			return false;
		arg.key = key.value.text;
		at = value_read(&arg, *at, at + 1, end, max_string);
		if (at && claims_json && arg.type == TRACEPROBE_TYPE_STRING &&
		    is_json(arg.value.text))
			arg.type = TRACEPROBE_TYPE_JSON;
		if (at && !inline_arg_add(hit, &arg))
			return false;
	}
	return at;
}

static const uint8_t *bytes_read(void *to, size_t size, const uint8_t *at, const uint8_t *end)
{
	if (!at || (size_t)(end - at) < size)
		return NULL;
	memcpy(to, at, size);
	return at + size;
}

/* Reads what the flags say comes between an inline event's name and its arguments. */
static const uint8_t *inline_fields_read(struct hit *hit, unsigned flags, const uint8_t *at,
					 const uint8_t *end)
{
	if (flags & TRACEPROBE_INLINE_SCOPE_ID && hit->kind <= TRACEPROBE_KIND_SCOPE_END)
		hit->traits |= HIT_ROAMS;
	if (flags & TRACEPROBE_INLINE_ANY_FLOW)
		hit->traits |= HIT_ANY_FLOW;
	if (shape_has_id(hit->kind) || hit->traits & HIT_ROAMS)
		at = bytes_read(&hit->id, sizeof(hit->id), at, end);
	if (flags & TRACEPROBE_INLINE_TIMED) {
		uint64_t times[2] = { 0 };

		at = bytes_read(times, sizeof(times), at, end);
		hit->at = times[0];
		hit->until = times[0] + times[1];
		hit->traits |= HIT_AT | (hit->kind == TRACEPROBE_KIND_ASYNC_BEGIN ? HIT_WHOLE : 0);
	}
	if (flags & TRACEPROBE_INLINE_CONTEXT) {
		at = bytes_read(&hit->context, offsetof(struct span_ids, depth), at, end);
		hit->context.flags = flags & TRACEPROBE_INLINE_REMOTE_PARENT
					     ? TRACEPROBE_EVENT_REMOTE_PARENT
					     : 0;
		hit->traits |= HIT_CONTEXT;
	}
	return at;
}

/* The event of a run-time category, which abi.h describes. */
static bool inline_read(struct hit *hit, struct traceprobe_text bytes, uint64_t max_string)
{
	const uint8_t *start = (const uint8_t *)bytes.data, *end = start + bytes.size, *at;
	struct traceprobe_arg name;

	if (bytes.size < 2 || !start[0] ||
	    (start[0] > TRACEPROBE_KIND_FLOW_END && start[0] != TRACEPROBE_KIND_SPAN))
		return false;
	hit->kind = start[0];
	hit->traits = HIT_LINKS;
	hit->is_regular = false;
	at = value_read(&name, TRACEPROBE_VALUE_STRING, start + 2, end, max_string);
	if (!inline_args_read(hit, inline_fields_read(hit, start[1], at, end), end, max_string))
		return false;
	hit->name = name_of(hit, &name);
	if (hit->kind <= TRACEPROBE_KIND_END) {
		bool is_scope = hit->kind <= TRACEPROBE_KIND_SCOPE_END;

		hit->pair = site_pair(hit->site->category,
				      is_scope && !(hit->traits & HIT_ROAMS) ? hit->name : TEXT(""),
				      is_scope);
	}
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
	bool has_scope_id = site->flags & TRACEPROBE_SITE_SCOPE_ID;

	if (site->flags & RECORD_SITE_INLINE)
		return hit->args[0].type == TRACEPROBE_TYPE_STRING &&
		       inline_read(hit, hit->args[0].value.text, max_string);
	if (site->flags & TRACEPROBE_SITE_DYNAMIC_NAME) {
		hit->name = name_of(hit, &hit->args[has_scope_id]);
		hit->is_regular = false;
	}
	if (site->lead)
		hit->id = hit->args[has_scope_id ? 0 : site->lead - 1].value.u;
	hit->arg_count = 0;
	for (size_t i = site->lead; i < site->value_count; i++) {
		if (site->hidden >> i & 1)
			reserved_take(hit, &hit->args[i]);
		else
			hit->args[hit->arg_count++] = hit->args[i];
	}
	if (site->flags & RECORD_SITE_RESULT)
		errno_add(hit);
	return hit->kind != TRACEPROBE_KIND_COUNTER || hit->arg_count == 1;
}

static inline bool hit_finish(struct hit *hit, uint64_t max_string)
{
	if (!hit->site->is_plain)
		return hit_arrange(hit, max_string);
	hit_take_scope_id(hit);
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
	if (site->numbers && !(record->head.flags & ~RECORD_MOVED)) {
		hit_read_numbers(hit, site, (const uint8_t *)values, false);
		return at;
	}
	hit_begin(hit, site, hit->own_args);
	hit->traits |= record->head.flags & RECORD_HIT_SAMPLED ? HIT_SAMPLED : 0;
	for (size_t i = 0; i < site->value_count; i++) {
		struct traceprobe_arg *arg = &hit->args[i];

		arg->key = site->keys[i];
		if (!TRACEPROBE_VALUE_IS_STRING(site->types[i]))
			number_read(arg, site->types[i], values[i]);
		else if (!(at = string_read(arg, site->types[i], (uint32_t)values[i], at, end,
					    max_string)))
			return NULL;
		if (record->head.flags >> i & 1)
			arg->type = TRACEPROBE_TYPE_UNREADABLE;
	}
	return hit_finish(hit, max_string) ? at : NULL;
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
	return hit_finish(hit, max_string) ? at : NULL;
}
