/*
 * Linked only into a static CLI. There glibc would load the host's libraries and name services, and
 * with them the host's own libc, which is safe only if that is the very same version. So we load
 * nothing. The linker's --wrap gives the functions their names.
 */
#include <nss.h>
#include <stddef.h>

void *refuse_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");
const char *explain_dlopen(void) __asm__("__wrap_dlerror");

void *refuse_dlopen(const char *path __attribute__((unused)), int flags __attribute__((unused)))
{
	return NULL;
}

const char *explain_dlopen(void)
{
	return "the self-contained traceprobe loads no library; the package and a build from source do";
}

__attribute__((constructor)) static void name_services_keep_built_in(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	__nss_configure_lookup("services", "files");
	__nss_configure_lookup("hosts", "files dns");
}
