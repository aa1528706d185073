/* What the installation tests share. They build consumer/ as a user would, outside the checkout. */
#pragma once

#include "harness.h"

/* Starts a bash script, in which $SOURCE is the checkout and $BUILD its build folder. */
struct process *shell_start(const char *script);
/* Runs one that must succeed, and returns its stdout. */
const char *shell(const char *script);

/* Makes the folder a git repository, with all its files on the branch main. */
void commit_folder(const char *folder);

/* Installs this build in the test's folder, and points $TREE, PATH, pkg-config and the loader at
 * it. */
void install_this_build(void);

/* Records consumer/app.c's program with that CLI, and expects its three events. */
void assert_traced(const char *cli, const char *app);

/* Builds both consumers with pkg-config's flags, and runs them with the installed files. */
void assert_installation_works(void);
