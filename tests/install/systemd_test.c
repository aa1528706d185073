/* The systemd unit. No systemd runs here, so its command and capabilities are applied by hand. */
#include <stdlib.h>
#include <unistd.h>

#include "consumer.h"

#define UNIT "\"$TREE/lib/systemd/system/traceprobe@.service\""

TEST(systemd, the_unit_passes_verify)
{
	require_program("systemd-analyze");
	install_this_build();
	assert_text(shell("sed 's|^ExecStart=|&'\"$PWD/root|\" " UNIT " >traceprobe@web.service\n"
			  "systemd-analyze verify --man=no ./traceprobe@web.service 2>&1"),
		    "");
}

static const char start_unit[] =
	"value() { sed -n \"s/^$1=//p\" " UNIT " | tr -d '\"' | sed \"s/%i/$NAME/\"; }\n"
	"capabilities=$(printf ,+%s $(value CapabilityBoundingSet) | sed s/CAP_//g)\n"
	"export \"$(value Environment)\"\n"
	"eval exec setpriv --no-new-privs --inh-caps=-all --bounding-set=-all${capabilities,,} \\\n"
	"  \"./root$(value ExecStart)\"";

/* The program is another user's alone, and starts after the unit. */
static const char run_service[] =
	"group=$(findmnt -nft cgroup2 -o TARGET)/$NAME.service\n"
	"cc -I \"$SOURCE/usdt\" \"$SOURCE/tests/install/consumer/app.c\" -o app\n"
	"chown 65534 app; chmod 700 app; chmod 711 .; mkdir \"$group\"; trap 'rmdir \"$group\"' EXIT\n"
	"(echo 0 >\"$group/cgroup.procs\"\n"
	" exec setpriv --reuid=65534 --regid=65534 --clear-groups ./app)";

TEST(systemd, its_command_records_another_users_service_with_its_capabilities)
{
	require_privileges();
	require_bpf();
	if (!*shell("findmnt -nft cgroup2 -O rw -o TARGET || true"))
		test_skip("it needs a cgroup of version 2");
	install_this_build();
	setenv("NAME", format("traceprobe-test-%d", getpid()), 1);
	struct process *recorder = record_await(shell_start(start_unit));

	shell(run_service);
	process_signal(recorder, SIGTERM);
	assert_contains(process_expect(recorder, 0)->err.text, ".tpr: 3 events, 0 lost");
}
