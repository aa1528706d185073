/* traceprobe open: the UI runs in the browser, and fetches the trace from us over loopback. */
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>

#include "command.h"
#include "http/server.h"
#include "message.h"
#include "must.h"
#include "open/browser.h"
#include "open/viewable.h"
#include "quote.h"
#include "reading.h"
#include "support/cleanup.h"

/* The UI's content security policy lets it fetch from no other port of loopback. */
#define UI_PORT 9001
#define TURN_MS 100

enum {
	OPTION_NO_BROWSER = READING_FIRST_FREE_OPTION,
	OPTION_PORT,
	OPTION_UI,
};

struct settings {
	struct traceprobe_trace_options options;
	struct http_address address;
	const char *ui;
	bool no_browser, selects;
};

static const char help[] =
	"Usage: traceprobe open [options] INPUT...\n"
	"\n"
	"Shows a trace in Perfetto's UI, which fetches it from a loopback server that then ends.\n"
	"Nothing is uploaded. With no browser, it prints the URL and the ssh command that reaches it.\n"
	"\n"
	"Options:\n" READING_HELP "      --no-browser         only print the URL\n"
	"      --port PORT          listen there if 9001 is taken, to be reached through ssh\n"
	"      --ui URL             your own copy of the UI (default https://ui.perfetto.dev)\n"
	"\n"
	"Examples:\n"
	"  traceprobe open trace.tpr\n"
	"  traceprobe open --from 2s --to 2.5s server.tpr node.json\n";

/* Other users of the machine can connect too, so the path cannot be guessed. */
static char *make_path(const char *const *inputs)
{
	const char *name = inputs[1] || !strcmp(*inputs, "-") ? "trace" : basename(*inputs);
	uint64_t secret[2];
	char *path;

	if (getrandom(secret, sizeof(secret), 0) != sizeof(secret)) {
		message_print("cannot get random bytes: %m");
		return NULL;
	}
	path = must_format("/%016" PRIx64 "%016" PRIx64 "/%s", secret[0], secret[1], name);
	for (char *at = strrchr(path, '/') + 1; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".-", *at))
			*at = '_';
	return path;
}

/* As a browser spells it. */
static char *origin_of(const char *url)
{
	const char *host = strstr(url, "://") + strlen("://");
	char *origin = must_format("%.*s", (int)(host - url + strcspn(host, "/?#")), url);

	for (char *at = origin; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return origin;
}

static void tell_of_ssh(uint16_t port)
{
	const struct passwd *account = getpwuid(getuid());
	const char *user = getenv("SUDO_USER") ?: account ? account->pw_name : NULL;
	AUTO_FREE char *login = NULL, *word = NULL;
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	login = must_format("%s%s%s", user ?: "", user ? "@" : "", host);
	word = quote_for_shell(login);
	message_print("open that URL in a browser; if it is on another machine, first run there:");
	message_print("  ssh -N -L %d:127.0.0.1:%u %s", UI_PORT, port, word);
}

static void serve(struct http_server *server, const struct settings *settings, const char *path)
{
	const char *ui = settings->ui;
	bool is_bare = !strchr(strstr(ui, "://") + strlen("://"), '/');
	AUTO_FREE char *url = must_format("%s%s#!/?url=http://127.0.0.1:%d%s", ui,
					  is_bare ? "/" : "", UI_PORT, path);
	uint16_t port = settings->address.port;
	pid_t browser = settings->no_browser || port != UI_PORT ? 0 : browser_open(url);

	signal(SIGPIPE, SIG_IGN);
	puts(url);
	fflush(stdout);
	if (!browser)
		tell_of_ssh(port);
	message_print("serving http://127.0.0.1:%u%s until it is fetched; Ctrl-C stops", port,
		      path);
	while (!http_server_sent(server)) {
		http_server_serve(server, TURN_MS);
		reading_honour_signal();
		if (browser_has_failed(&browser)) {
			message_print("the browser did not start");
			tell_of_ssh(port);
		}
	}
	message_print("the trace has been fetched");
}

static int run(struct settings *settings)
{
	AUTO_FREE char *path = make_path(settings->options.inputs);
	AUTO_FREE char *origin = origin_of(settings->ui);
	const struct http_resource resource = { path, "application/octet-stream",
						.origin = origin };
	struct http_server *server = NULL;
	struct viewable viewable;
	int status;

	if (path)
		server = http_server_open(
			&settings->address, &resource,
			"end the other \"traceprobe open\" or trace_processor, or give --port");
	if (!server)
		return EXIT_FAILURE;
	status = viewable_open(&viewable, &settings->options, !settings->selects);
	if (!status) {
		http_server_set_file(server, viewable.fd, viewable.size);
		serve(server, settings, path);
	}
	http_server_close(server);
	return status;
}

static int take_option(struct settings *settings, int option, char *const *argv)
{
	switch (option) {
	case OPTION_NO_BROWSER:
		settings->no_browser = true;
		return 0;
	case OPTION_PORT:
		if (!strchr(optarg, ':') && http_address_parse(&settings->address, optarg))
			return 0;
		return message_usage("open", "--port takes a number up to 65535, not \"%s\"",
				     optarg);
	case OPTION_UI:
		settings->ui = optarg;
		if ((!strncasecmp(optarg, "http://", strlen("http://")) ||
		     !strncasecmp(optarg, "https://", strlen("https://"))) &&
		    !strpbrk(optarg, "# \t\r\n"))
			return 0;
		return message_usage("open",
				     "--ui takes a URL such as https://ui.perfetto.dev, not \"%s\"",
				     optarg);
	default:
		settings->selects = true;
		return reading_take_option(&settings->options, option, argv);
	}
}

static void free_settings(struct settings *settings)
{
	reading_free(&settings->options);
}

int open_main(int argc, char **argv)
{
	static const struct option known[] = {
		READING_LONG_OPTIONS,
		{ "no-browser", no_argument, NULL, OPTION_NO_BROWSER },
		{ "port", required_argument, NULL, OPTION_PORT },
		{ "ui", required_argument, NULL, OPTION_UI },
		{ 0 },
	};
	struct settings settings __attribute__((cleanup(free_settings))) = {
		.options = reading_options(),
		.address = { "127.0.0.1", UI_PORT },
		.ui = "https://ui.perfetto.dev",
	};
	int option, status = 0;

	while (!status && (option = getopt_long(argc, argv, ":c:h", known, NULL)) != -1) {
		if (option == 'h')
			return option_show_help(help);
		status = take_option(&settings, option, argv);
	}
	if (status)
		return status;
	if (optind == argc)
		return message_usage("open", "no input: name a trace");
	settings.options.inputs = (const char *const *)argv + optind;
	return run(&settings);
}
