/* What the installation tests share. They build consumer/ as a user would, outside the checkout. */
#pragma once

#include "harness.h"

/*
 * Runs a bash script that must succeed, and returns its stdout. In it, $SOURCE is the checkout and
 * $BUILD its build folder.
 */
const char *shell(const char *script);

/* Points $TREE, PATH, pkg-config and the loader at an installation of `prefix` below `root`. */
void use_installation(const char *root, const char *prefix);

/* The same for a fresh `meson install` of this build. */
void install_this_build(void);

/* Records consumer/app.c's program with that CLI, and expects its three events. */
void assert_traced(const char *cli, const char *app);

/* Builds both consumers with pkg-config's flags, and runs them with the installed files. */
void assert_installation_works(void);
