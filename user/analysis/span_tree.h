/* Spans as trees by their parents: the slowest requests, and the commands that ran. */
#pragma once

#include "analysis/causes.h"

/* Past these, the shortest spans, the deepest, and a node's smallest children are left out. */
#define TREE_MOST_SPANS 200000
#define TREE_MOST_LEVELS 64
#define TREE_MOST_NODES 2000 /* of one request */

/* The spans of one row under one node. A command has a node to itself. */
struct node {
	struct node *children, *next; /* in the order in which they began */
	struct kept_span slowest;
	uint64_t count, unfinished, failed;
	uint64_t begin_ns, end_ns; /* from the first one's begin to the last one's end */
	uint64_t reach_ns;	   /* the last end of all below it too */
	uint64_t total_ns, self_ns;
	/*
	 * The critical path goes back from the request's end, through the child that ended last at
	 * each point. Shortening any other span would not shorten the request.
	 */
	bool is_critical;
	uint64_t critical_ns;	/* of that path, the time that is in no child */
	uint64_t more_children; /* spans that were left out right below it */
	struct causes causes;
};

struct span_tree {
	struct node *roots; /* the slowest first, from its begin to its reach */
	uint64_t least_ns;  /* shorter spans were left out; usually 0 */
};

/* The tally has details and arguments. Adds the periods that will explain the nodes. */
void span_tree_of_requests(struct tally *tally, size_t count, struct span_tree *tree,
			   struct periods *periods);
void span_tree_of_commands(struct tally *tally, struct span_tree *tree);
