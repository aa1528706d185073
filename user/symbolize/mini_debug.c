#include "symbolize/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>

#include "support/cleanup.h"

#define LARGEST_INFLATED (128U << 20)

int mini_debug_open(const struct elf_file *file)
{
	AUTO_FREE uint8_t *packed = NULL, *plain = NULL;
	uint64_t decoder_memory = LARGEST_INFLATED;
	size_t used = 0, size = 0;
	AUTO_CLOSE int fd = -1;
	GElf_Shdr section;

	if (!elf_file_section(file, ".gnu_debugdata", &section) ||
	    section.sh_size > LARGEST_INFLATED)
		return -1;
	packed = malloc(section.sh_size);
	plain = malloc(LARGEST_INFLATED); /* only what is used becomes resident */
	if (!packed || !plain || !elf_file_read(file, section.sh_offset, packed, section.sh_size) ||
	    lzma_stream_buffer_decode(&decoder_memory, 0, NULL, packed, &used, section.sh_size,
				      plain, &size, LARGEST_INFLATED) != LZMA_OK)
		return -1;
	fd = memfd_create("symbols", MFD_CLOEXEC);
	return write(fd, plain, size) == (ssize_t)size ? TAKE(fd, -1) : -1;
}
