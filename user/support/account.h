/* The user on whose behalf a privileged session runs its command and opens its outputs. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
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

/* What a thread had before it took on an account's rights. */
struct own_rights {
	bool changed;
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
};

/* Gives the calling thread alone the account's rights and no others. NULL changes nothing. */
int account_enter(const struct account *account, struct own_rights *own,
		  struct traceprobe_error *error);
void account_leave(struct own_rights *own);

/* Declares what account_enter fills in. The thread has its own rights back at the block's end. */
#define OWN_RIGHTS(name) struct own_rights name __attribute__((cleanup(account_leave))) = { 0 }
