#include "support/account.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "support/cleanup.h"
#include "support/error.h"

#define PASSWD_BUFFER_SIZE 16384
#define UNCHANGED (-1)

static bool parse_uid(const char *text, uid_t *uid)
{
	unsigned long long number = strtoull(text, NULL, 10);

	*uid = (uid_t)number;
	return *text && !text[strspn(text, "0123456789")] && number < UINT32_MAX;
}

static bool fill(struct account *account, const struct passwd *entry, bool listed)
{
	account->uid = entry->pw_uid;
	account->gid = entry->pw_gid;
	account->name = strdup(entry->pw_name);
	account->home = strdup(entry->pw_dir);
	account->groups = calloc(NGROUPS_MAX, sizeof(gid_t));
	if (!account->name || !account->home || !account->groups)
		return false;
	if (!listed)
		return true;
	account->group_count = NGROUPS_MAX;
	return getgrouplist(entry->pw_name, entry->pw_gid, account->groups,
			    &account->group_count) >= 0;
}

struct account *account_find(const char *user, struct traceprobe_error *error)
{
	char buffer[PASSWD_BUFFER_SIZE];
	struct passwd entry, *found = NULL;
	struct account *account;
	uid_t uid;

	getpwnam_r(user, &entry, buffer, sizeof(buffer), &found);
	if (!found && !parse_uid(user, &uid)) {
		error_usage(error, "there is no user \"%s\": give a user's name or uid", user);
		return NULL;
	}
	if (!found)
		getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
	/* In containers a uid often has no entry. */
	if (!found)
		entry = (struct passwd){
			.pw_name = (char *)user, .pw_uid = uid, .pw_gid = uid, .pw_dir = "/"
		};
	account = calloc(1, sizeof(*account));
	if (account && fill(account, &entry, found))
		return account;
	account_free(account);
	error_no_memory(error);
	return NULL;
}

void account_free(struct account *account)
{
	if (!account)
		return;
	free(account->groups);
	free(account->name);
	free(account->home);
	free(account);
}

static long capabilities_call(long number, struct __user_cap_data_struct *sets)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };

	return syscall(number, &header, sets);
}

static bool remember(struct own_rights *own)
{
	own->uid = geteuid();
	own->gid = getegid();
	own->group_count = getgroups(0, NULL);
	own->groups = calloc((size_t)own->group_count + 1, sizeof(gid_t));
	return own->groups && getgroups(own->group_count, own->groups) >= 0 &&
	       capabilities_call(SYS_capget, own->capabilities) == 0;
}

/* These are raw system calls because libc's wrappers would change every thread. */
static bool assume(const struct account *account, const struct own_rights *own)
{
	struct __user_cap_data_struct powerless[_LINUX_CAPABILITY_U32S_3];

	memcpy(powerless, own->capabilities, sizeof(powerless));
	for (size_t i = 0; account->uid && i < _LINUX_CAPABILITY_U32S_3; i++)
		powerless[i].effective = 0;
	return syscall(SYS_setgroups, account->group_count, account->groups) == 0 &&
	       syscall(SYS_setresgid, UNCHANGED, account->gid, UNCHANGED) == 0 &&
	       syscall(SYS_setresuid, UNCHANGED, account->uid, UNCHANGED) == 0 &&
	       capabilities_call(SYS_capset, powerless) == 0;
}

int account_enter(const struct account *account, struct own_rights *own,
		  struct traceprobe_error *error)
{
	if (!account || account->uid == geteuid())
		return 0;
	own->changed = remember(own);
	if (own->changed && assume(account, own))
		return 0;
	return error_system(error, errno, "cannot act as user %s: %m (it takes root)",
			    account->name);
}

void account_leave(struct own_rights *own)
{
	int saved = errno;

	/* The real and saved ids and the permitted set never changed, so this is always allowed. */
	if (own->changed) {
		syscall(SYS_setresuid, UNCHANGED, own->uid, UNCHANGED);
		capabilities_call(SYS_capset, own->capabilities);
		syscall(SYS_setresgid, UNCHANGED, own->gid, UNCHANGED);
		syscall(SYS_setgroups, own->group_count, own->groups);
	}
	free(own->groups);
	*own = (struct own_rights){ 0 };
	errno = saved;
}
