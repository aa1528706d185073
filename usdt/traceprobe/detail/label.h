/* SPDX-License-Identifier: MIT */
/* Names and ids that other tracers' macros give in parts. */
#ifndef TRACEPROBE_DETAIL_LABEL_H
#define TRACEPROBE_DETAIL_LABEL_H

#define TRACEPROBE_LABEL_SIZE_ 256

struct traceprobe_label_ {
	size_t size;
	char text[TRACEPROBE_LABEL_SIZE_ + 32];
};

/* Text that does not fit is cut short, and leaves room for an id after it. */
TRACEPROBE_INLINE_ void traceprobe_label_add_(struct traceprobe_label_ *label, const char *text)
{
	while (text && *text && label->size < TRACEPROBE_LABEL_SIZE_)
		label->text[label->size++] = *text++;
}

/* An id that is large enough to be an address is in hex. */
TRACEPROBE_INLINE_ void traceprobe_label_add_id_(struct traceprobe_label_ *label, uint64_t id)
{
	const unsigned base = id >> 32 ? 16 : 10;
	uint64_t unit = 1;

	label->text[label->size++] = '[';
	if (base == 16) {
		label->text[label->size++] = '0';
		label->text[label->size++] = 'x';
	}
	while (id / unit >= base)
		unit *= base;
	for (; unit; unit /= base)
		label->text[label->size++] = "0123456789abcdef"[id / unit % base];
	label->text[label->size++] = ']';
}

/* NAME.PART[ID], of which the last two may be missing. */
TRACEPROBE_INLINE_ struct traceprobe_sized_ traceprobe_series_name_(struct traceprobe_label_ *label,
								    const char *name, int has_id,
								    uint64_t id, const char *part)
{
	label->size = 0;
	traceprobe_label_add_(label, name);
	traceprobe_label_add_(label, part ? "." : part);
	traceprobe_label_add_(label, part);
	if (has_id)
		traceprobe_label_add_id_(label, id);
	return traceprobe_str_(label->text, label->size);
}

/* An id that differs for each text and number. It is FNV-1a, begun from the number. */
TRACEPROBE_INLINE_ uint64_t traceprobe_id_in_(const char *scope, uint64_t id)
{
	uint64_t hash = (id ^ 0xcbf29ce484222325U) * 0x9e3779b97f4a7c15U;

	for (hash ^= hash >> 32; scope && *scope; scope++)
		hash = (hash ^ TRACEPROBE_CAST_(unsigned char, *scope)) * 0x100000001b3U;
	return hash;
}

#endif
