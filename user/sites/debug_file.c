/* Another build's symbols would put probes inside instructions, so a debug file needs proof. */
#include "sites/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <zlib.h>

#include "sites/process.h"
#include "support/cleanup.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define LONGEST_BUILD_ID 64
#define LARGEST_SUMMED (4ULL << 30)

struct identity {
	const void *build_id;
	ssize_t build_id_size;
	GElf_Word sum;
};

static bool sum_matches(int fd, GElf_Word expected)
{
	uint8_t block[16384];
	uint64_t total = 0;
	uLong sum = 0;

	for (ssize_t got;
	     total < LARGEST_SUMMED && (got = pread(fd, block, sizeof(block), (off_t)total)) > 0;
	     total += (uint64_t)got)
		sum = crc32_z(sum, block, (size_t)got);
	return sum == expected;
}

static bool identity_matches(const struct identity *identity, Elf *elf, int fd)
{
	const void *id;

	if (identity->build_id_size <= 0)
		return sum_matches(fd, identity->sum);
	return dwelf_elf_gnu_build_id(elf, &id) == identity->build_id_size &&
	       !memcmp(id, identity->build_id, (size_t)identity->build_id_size);
}

static int path_try(const struct identity *identity, int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	AUTO_CLOSE int path_fd = root < 0
					 ? path_fd_open(path)
					 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	AUTO_CLOSE int fd = path_fd < 0 ? -1 : path_fd_reopen(path_fd);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	bool matches = elf && identity_matches(identity, elf, fd);

	elf_end(elf);
	return matches ? TAKE(fd, -1) : -1;
}

static int build_id_try(const struct identity *identity, int root)
{
	char digits[2 * LONGEST_BUILD_ID + 1], path[PATH_MAX];
	const uint8_t *id = identity->build_id;

	if (identity->build_id_size < 2 || identity->build_id_size > LONGEST_BUILD_ID)
		return -1;
	for (ssize_t i = 0; i < identity->build_id_size; i++)
		snprintf(digits + 2 * i, 3, "%02x", id[i]);
	snprintf(path, sizeof(path), DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2);
	return path_try(identity, root, path);
}

int debug_file_open(const struct elf_file *file, int root)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	int folder = (int)(basename(file->path) - file->path), fd;
	struct identity identity = { 0 };
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &identity.sum);
	char path[PATH_MAX];

	identity.build_id_size = dwelf_elf_gnu_build_id(file->elf, &identity.build_id);
	fd = build_id_try(&identity, root);
	for (size_t i = 0; fd < 0 && link && !strchr(link, '/') && i < COUNT_OF(places); i++) {
		snprintf(path, sizeof(path), "%s%.*s%s%s", places[i][0], folder, file->path,
			 places[i][1], link);
		if (strcmp(path, file->path) != 0)
			fd = path_try(&identity, root, path);
	}
	return fd < 0 && root >= 0 ? debug_file_open(file, -1) : fd;
}

int debug_file_open_shared(Dwarf *dwarf, int root)
{
	struct identity identity = { 0 };
	const char *path;
	int fd;

	identity.build_id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &identity.build_id);
	if (identity.build_id_size <= 0)
		return identity.build_id_size ? -1 : DEBUG_FILE_NOT_NEEDED;
	fd = build_id_try(&identity, root);
	if (fd < 0)
		fd = path_try(&identity, root, path);
	return fd < 0 && root >= 0 ? debug_file_open_shared(dwarf, -1) : fd;
}

struct debug_elf debug_elf_begin(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);

	if (!elf)
		cleanup_fd(&fd);
	return (struct debug_elf){ elf, fd };
}

void debug_elf_end(const struct debug_elf *debug)
{
	if (!debug->elf)
		return;
	elf_end(debug->elf);
	close(debug->fd);
}
