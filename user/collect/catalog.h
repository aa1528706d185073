/*
 * The session's categories and site ids, which the engines and the record stream must agree on.
 *
 * An engine lets a category through from a little before its switch until a little after. The
 * decoder cuts at the switch's own time, so that a change takes effect at one instant for every
 * site.
 */
#pragma once

#include "collect/spool.h"
#include "select/subscriptions.h"
#include "sites/site.h"
#include "support/table.h"

struct category {
	uint32_t id;
	bool is_wanted;
	bool is_on;	  /* in the stream */
	bool is_built_in; /* ours, and not the target's */
	UT_hash_handle hh;
	char access; /* an enum filter_access; with the text, the key */
	char text[];
};

struct catalog {
	pthread_mutex_t lock; /* over this and the engines' targets; taken before the spool's */
	struct spool *spool;
	struct subscriptions selection;
	struct category *categories;
	uint32_t sites_defined, pools;
	bool is_recording;
};

/* A new category is wanted if the selection says so, and then on as soon as it is switched. */
struct category *catalog_category(struct catalog *catalog, const char *text,
				  enum filter_access access, struct traceprobe_error *error);

/* Tells the stream of a site. Returns its id, or 0. */
uint32_t catalog_define(struct catalog *catalog, const struct site *site, const char *object_path,
			uint32_t pool, pid_t pid, struct traceprobe_error *error);

/* Works out which categories are wanted now. */
void catalog_choose(struct catalog *catalog);

/* Switches on what is wanted, and off what is not, at one instant. */
void catalog_switch(struct catalog *catalog);

/* Warns of each of the filter's patterns that matches no category met so far. */
void catalog_check(const struct catalog *catalog, const struct filter *filter,
		   const struct warnings *warnings);

void catalog_free(struct catalog *catalog);
