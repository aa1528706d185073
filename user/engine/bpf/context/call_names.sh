#!/bin/sh
# Print CALL(name) for each system call in the kernel headers of the compiler that is given.
set -eu
macros=$("$@" -E -dM -include asm/unistd.h -x c /dev/null)
echo "$macros" | sed -n -e '/__NR_syscalls /d' -e '/^#define __NR_arch_specific_syscall /d' \
	-e 's/^#define __NR_\([a-z0-9_]*\) .*/CALL(\1)/p' | sort
