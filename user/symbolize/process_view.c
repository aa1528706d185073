#include "symbolize/process_view.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "sites/process.h"
#include "support/cleanup.h"

#define START_STACK_FIELD 28

/* The same folder in another mount namespace has other things mounted below it. */
static bool is_our_root(int root)
{
	const unsigned wanted = STATX_INO | STATX_MNT_ID;
	struct statx theirs, ours;

	return statx(root, "", AT_EMPTY_PATH, wanted, &theirs) == 0 &&
	       statx(AT_FDCWD, "/", 0, wanted, &ours) == 0 && theirs.stx_ino == ours.stx_ino &&
	       theirs.stx_mnt_id == ours.stx_mnt_id;
}

/* The last uid is the one that owns new files, and the last pid that of the innermost namespace. */
struct process_view process_view_read(pid_t tid)
{
	AUTO_FCLOSE FILE *status = process_open(tid, "status");
	AUTO_CLOSE int root = path_fd_open_as(tid, "/");
	struct process_view view = { .root = -1 };
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (root >= 0 && status && getline(&line, &capacity, status) > 0) {
		const char *last = strrchr(line, '\t');

		if (last && !strncmp(line, "Uid:", 4))
			view.uid = (uid_t)strtoul(last, NULL, 10);
		else if (last && (!strncmp(line, "Tgid:", 5) || !strncmp(line, "NStgid:", 7)))
			view.pid = (pid_t)strtol(last, NULL, 10);
	}
	if (view.pid && !is_our_root(root))
		view.root = TAKE(root, -1);
	return view;
}

uint64_t process_start_stack(pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "stat");
	char line[1024] = "";
	/* The second field is the name, which may hold anything. */
	const char *at = file && fread(line, 1, sizeof(line) - 1, file) ? strrchr(line, ')') : NULL;

	for (int field = 2; at && field < START_STACK_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}
