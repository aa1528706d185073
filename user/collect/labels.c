#include "collect/labels.h"

#include "sites/process.h"
#include "support/cleanup.h"
#include "support/clock.h"

#define LONGEST_PATH 4095
#define ID_SIZE 64

/* Every runtime names a container's cgroup after its id, with other words around it. */
static const char *container_id_in(const char *path)
{
	const char *id = NULL;

	for (size_t size; *path; path += size ? size : 1)
		if ((size = strspn(path, "0123456789abcdef")) == ID_SIZE)
			id = path;
	return id;
}

void labels_send(struct spool *spool, pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "cgroup");
	AUTO_FREE char *line = NULL;
	char id[ID_SIZE + 1] = "";
	size_t capacity = 0;
	struct {
		struct record_stamp stamp;
		char texts[LONGEST_PATH + 1 + sizeof(id)];
	} record = {
		.stamp = { .head.type = RECORD_LABELS, .pid = (uint32_t)pid, .time = clock_now() }
	};

	while (file && getline(&line, &capacity, file) > 0) {
		const char *found = container_id_in(line);

		if (found)
			memcpy(id, found, ID_SIZE);
		if (!strncmp(line, "0::", 3) && strcmp(line, "0::/\n") != 0)
			snprintf(record.texts, LONGEST_PATH + 1, "%.*s",
				 (int)strcspn(line + 3, "\n"), line + 3);
	}
	if (!*record.texts && !*id)
		return;
	record.stamp.head.size =
		(uint32_t)(stpcpy(strchr(record.texts, 0) + 1, id) + 1 - (char *)&record);
	spool_append(spool, &record.stamp.head);
}
