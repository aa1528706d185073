#include "consumer.h"

#include <stdlib.h>

struct process *shell_start(const char *script)
{
	setenv("SOURCE", source_path("."), 1);
	setenv("BUILD", BUILD_ROOT, 1);
	return START("bash", "-euo", "pipefail", "-c", script);
}

const char *shell(const char *script)
{
	struct process *process = process_finish(shell_start(script));

	cr_assert_eq(process->status, 0, "%s\n%s%s", script, process->out.text, process->err.text);
	return process->out.text;
}

void commit_folder(const char *folder)
{
	shell(format("cd %s; git init -b main; git add .\n"
		     "git -c user.name=test -c user.email=test@localhost commit -m test",
		     folder));
}

void install_this_build(void)
{
	const char *root = scratch_path("root");

	setenv("TREE", format("%s%s", root, PREFIX), 1);
	shell("meson install -C \"$BUILD\" --no-rebuild --destdir \"$PWD/root\"");
	const char *libdir = shell("find \"$TREE\" -name libtraceprobe.so -printf %h");

	setenv("LIBDIR", libdir, 1);
	setenv("LD_LIBRARY_PATH", libdir, 1);
	setenv("PKG_CONFIG_PATH", format("%s/pkgconfig", libdir), 1);
	setenv("PKG_CONFIG_SYSROOT_DIR", root, 1);
	setenv("PATH", format("%s%s/bin:%s", root, PREFIX, getenv("PATH")), 1);
}

void assert_traced(const char *cli, const char *app)
{
	struct trace *trace =
		record_finish(START(cli, "record", "-o", "t.json", "--", app), "t.json");

	assert_totals(trace, 3, 0);
	assert_sequence(trace_select(trace, "I", "tick"), 0, 3);
}

void assert_installation_works(void)
{
	shell("cp \"$SOURCE\"/tests/install/consumer/*.c .\n"
	      "cc app.c -o app $(pkg-config --cflags --libs traceprobe)\n"
	      "cc lister.c -o lister $(pkg-config --cflags --libs libtraceprobe)");
	cr_assert_str_eq(shell("./lister app"), "app tick\n");
	cr_assert_eq(text_count(shell("readelf -d app"), "traceprobe"), 0);
	assert_contains(shell("readelf -d lister"), "[libtraceprobe.so.0]");
	assert_traced(format("%s/bin/traceprobe", getenv("TREE")), "./app");
}
