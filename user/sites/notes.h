/* Reads the notes that our macros leave. docs/probe-abi.md has their layout. */
#pragma once

#include "sites/elf_file.h"
#include "sites/site.h"

int notes_read(struct object *object, const struct elf_file *file, const struct warnings *warnings,
	       struct traceprobe_error *error);

/* The file offset of the nop at `address`, or 0 if no nop is there, in executable code. */
uint64_t nop_offset(const struct elf_file *file, uint64_t address);

/* The file offset of `count` semaphores at `address`, or 0 if they are not in writable data. */
uint64_t semaphore_offset(const struct elf_file *file, uint64_t address, size_t count);

/* The note of a discarded function has a small number for its address, and is harmless. */
bool address_is_discarded(const struct elf_file *file, uint64_t address);
