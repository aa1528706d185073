/*
 * While top has the screen, what its command and its own messages would write to the terminal goes
 * to a file, and is shown afterwards. Not to a pipe, which would kill the command if we died first.
 */
#pragma once

#include <stdbool.h>

/* Diverts those of stdin, stdout and stderr that are terminals. Prints why it returns false. */
bool console_open(bool has_command);

/* Gives one of them back to us, but not to a command that has been forked. */
void console_restore(int fd);

/* The last line that was written, which the caller frees. It also keeps the file small. */
char *console_last_line(void);

/* Restores them all, and copies to the terminal what has not yet been shown. So does exit. */
void console_replay(void);
