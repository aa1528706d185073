/* SPDX-License-Identifier: MIT */
/*
 * The environment that brings the agent into a program. The collector makes it for the command, and
 * the agent for each program that the process runs, perhaps in a vfork child. So it calls nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

#define ENVIRONMENT_MOST_ITEMS (AGENT_SLOTS + 3)

/* Something that a variable's list must have. Several may name one variable. */
struct environment_item {
	const char *name; /* with its = */
	const char *text;
	size_t size;
	char separator; /* 0 if the text replaces the value */
};

/* What follows `prefix` in the text, or NULL. */
static inline const char *text_after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

static inline size_t text_length(const char *text)
{
	size_t size = 0;

	while (text[size])
		size++;
	return size;
}

/* The items that load the agent. Returns their number. */
static inline size_t environment_of_library(struct environment_item *items, const char *path)
{
	items[0] = (struct environment_item){ "LD_PRELOAD=", path, text_length(path), ':' };
	items[1] = (struct environment_item){ "ASAN_OPTIONS=", AGENT_ASAN_OPTION,
					      sizeof(AGENT_ASAN_OPTION) - 1, ':' };
	return 2;
}

static inline struct environment_item environment_of_session(const struct agent_session *session)
{
	return (struct environment_item){ AGENT_SESSIONS_VARIABLE "=", session->invitation,
					  AGENT_INVITATION_SIZE, ',' };
}

static inline const char *environment_find(char *const *environment, const char *name)
{
	const char *value = NULL;

	while (environment && *environment && !value)
		value = text_after(*environment++, name);
	return value;
}

static inline bool environment_has(char *const *environment, const struct environment_item *item)
{
	const char *value = environment_find(environment, item->name);

	for (const char *at = value; at && *at; at++) {
		size_t same = 0;

		while (same < item->size && at[same] == item->text[same])
			same++;
		if (same == item->size && (item->separator || (at == value && !at[same])))
			return true;
	}
	return false;
}

/* The words of memory that environment_extend needs. */
static inline size_t environment_size(char *const *environment,
				      const struct environment_item *items, size_t count)
{
	size_t variables = count + 1, added = 0, bytes = 0;

	for (char *const *variable = environment; variable && *variable; variable++)
		variables++;
	for (size_t i = 0; i < count; i++) {
		added += items[i].size + 1;
		bytes += text_length(items[i].name) + added +
			 text_length(environment_find(environment, items[i].name) ?: "") + 1;
	}
	return variables + bytes / sizeof(char *) + 1;
}

static inline char *text_put(char *to, const char *text, size_t size)
{
	while (size--)
		*to++ = *text++;
	return to;
}

/* Fills `to` with a copy that has each item, at the end of its list. The texts follow the table. */
static inline char **environment_extend(char **to, char *const *environment,
					const struct environment_item *items, size_t count)
{
	size_t variables = 0;
	char *text;

	for (; environment && environment[variables]; variables++)
		to[variables] = environment[variables];
	to[variables] = NULL;
	text = (char *)(to + variables + count + 1);
	for (const struct environment_item *item = items; item < items + count; item++) {
		const char *value = "";
		size_t index = 0;

		if (environment_has(to, item))
			continue;
		while (to[index] && !text_after(to[index], item->name))
			index++;
		if (!to[index])
			to[index + 1] = NULL;
		else if (item->separator)
			value = text_after(to[index], item->name);
		to[index] = text;
		text = text_put(text, item->name, text_length(item->name));
		text = text_put(text, value, text_length(value));
		text = text_put(text, &item->separator, *value != '\0');
		text = text_put(text, item->text, item->size);
		*text++ = '\0';
	}
	return to;
}
