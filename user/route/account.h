/* The user on whose behalf a privileged session runs its command and opens its outputs. */
#pragma once

#include <sys/types.h>

#include <traceprobe/error.h>

struct account {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	char *name;
	char *home;
};

/* `user` is a name or a uid. */
struct account *account_find(const char *user, struct traceprobe_error *error);
void account_free(struct account *account);
