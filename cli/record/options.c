#include "record/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "control/protocol.h"
#include "message.h"
#include "must.h"
#include "option.h"

static const char help[] =
	"Usage: traceprobe record [options] -- COMMAND [ARG...]\n"
	"       traceprobe record [options] -p PID[,PID...]\n"
	"       traceprobe record [options] (--comm GLOB | --cgroup PATH | --unit NAME)...\n"
	"Traces a command from its first instruction, or running processes until Ctrl-C.\n"
	"\n"
	"What to record:\n"
	"  -p, --pid PID[,PID...]      running processes\n"
	"      --comm GLOB             every process of that name, now and later; may be repeated\n"
	"      --cgroup PATH           every process below that cgroup, likewise\n"
	"      --unit NAME             every process of that systemd unit, likewise\n"
	"  -c, --categories FILTER     such as 'http,db.*,-db.pool'; may be repeated (default '*')\n"
	"  -d, --duration TIME         stop after 250us, 10ms, 1.5s, 2m...\n"
	"      --follow, --no-follow   include descendants (default: on for a command, off for -p)\n"
	"      --min-duration TIME     keep only spans at least this long\n"
	"      --sample N              keep one request in N, whole\n"
	"      --function [FILE:]GLOB  spans for functions that have no probe; may be repeated\n"
	"      --args 'KEY=VALUE,...'  arguments of the --function before it, or '*' for all\n"
	"      --description FILE      names and types for stock probes; may be repeated\n"
	"      --stack-rate HZ         stack samples a second, for -c kernel.cpu\n"
	"      --min-wait TIME         the shortest wait that -c kernel.wait records (default 1ms)\n"
	"      --max-overhead PERCENT  switch off the hottest sites of a thread that pays more\n"
	"      --engine ENGINE         auto (default), bpf, or agent, which needs no privileges\n"
	"      --max-string SIZE       longest text copied (default 1K)\n"
	"      --buffer-size SIZE      the ring's size, such as 64M; raise it if events are lost\n"
	"\n"
	"Where it goes:\n"
	"  -o, --output OUT            a path, -, unix:PATH, tcp:HOST:PORT or a URL; may be repeated\n"
	"                              (default trace-{pid}-{rotation}.json)\n"
	"      --format FORMAT         json, tpr, perfetto, ctf, text, ndjson, pprof, rows or otlp\n"
	"                              (default: by extension; for a URL, otlp)\n"
	"      --slow-requests TIME    keep only requests that failed or lasted this long, whole\n"
	"      --redact GLOB           leave out the values of such arguments; may be repeated\n"
	"      --service NAME          the service's name in rows and otlp\n"
	"      --reconnect             a socket connects again, and starts a new trace there\n"
	"      --user USER             runs the command and owns the files (default: who ran sudo)\n"
	"      --metrics [HOST:]PORT   serve Prometheus metrics; with no -o, write no file\n"
	"      --by KEY[,KEY...]       label them by these arguments, thread or process\n"
	"      --normalize             in those labels, numbers, ids and quoted literals become ?\n"
	"\n"
	"Long recordings, for outputs with {rotation} in their name:\n"
	"      --rotate-size SIZE      start a new file at this size\n"
	"      --rotate-time TIME      start a new file this often\n"
	"      --keep N                delete all but the latest N files\n"
	"      --resume                go on after the files that are there, and count them too\n"
	"      --flight-recorder SIZE  keep the latest SIZE in memory, and write it on a trigger,\n"
	"                              SIGUSR1, \"ctl snapshot\", a crash or the end\n"
	"      --trigger 'NAME[>TIME]' an event of that name, lasting that long; may be repeated\n"
	"\n"
	"Control:\n"
	"      --name NAME             let \"traceprobe ctl NAME\" change the session\n"
	"      --paused                start paused, until \"ctl NAME resume\"\n"
	"\n"
	"Examples:\n"
	"  traceprobe record -o trace.json -- ./server --port 8080\n"
	"  traceprobe record -c http -d 10s -p 1234\n"
	"  traceprobe record --min-duration 50ms --format text -o - -p 1234\n"
	"  traceprobe record --flight-recorder 64M --trigger 'handle>50ms' -p 1234\n"
	"  traceprobe record --name web --rotate-size 100M --keep 5 -p 1234\n";

static const char *command_name;

enum {
	OPTION_FORMAT = OPTION_FIRST_LONG,
	OPTION_BUFFER_SIZE,
	OPTION_MAX_STRING,
	OPTION_FOLLOW,
	OPTION_NO_FOLLOW,
	OPTION_NAME,
	OPTION_PAUSED,
	OPTION_ROTATE_SIZE,
	OPTION_ROTATE_TIME,
	OPTION_KEEP,
	OPTION_MIN_DURATION,
	OPTION_SAMPLE,
	OPTION_FLIGHT_RECORDER,
	OPTION_TRIGGER,
	OPTION_FUNCTION,
	OPTION_USER,
	OPTION_DESCRIPTION,
	OPTION_STACK_RATE,
	OPTION_ENGINE,
	OPTION_ARGS,
	OPTION_MIN_WAIT,
	OPTION_MAX_OVERHEAD,
	OPTION_COMM,
	OPTION_CGROUP,
	OPTION_UNIT,
	OPTION_SLOW_REQUESTS,
	OPTION_REDACT,
	OPTION_SERVICE,
	OPTION_RECONNECT,
	OPTION_RESUME,
	OPTION_METRICS,
	OPTION_BY,
	OPTION_NORMALIZE,
	OPTION_SORT,
	OPTION_WINDOW,
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "categories", required_argument, NULL, 'c' },
	{ "output", required_argument, NULL, 'o' },
	{ "duration", required_argument, NULL, 'd' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "max-string", required_argument, NULL, OPTION_MAX_STRING },
	{ "follow", no_argument, NULL, OPTION_FOLLOW },
	{ "no-follow", no_argument, NULL, OPTION_NO_FOLLOW },
	{ "name", required_argument, NULL, OPTION_NAME },
	{ "paused", no_argument, NULL, OPTION_PAUSED },
	{ "rotate-size", required_argument, NULL, OPTION_ROTATE_SIZE },
	{ "rotate-time", required_argument, NULL, OPTION_ROTATE_TIME },
	{ "keep", required_argument, NULL, OPTION_KEEP },
	{ "min-duration", required_argument, NULL, OPTION_MIN_DURATION },
	{ "sample", required_argument, NULL, OPTION_SAMPLE },
	{ "flight-recorder", required_argument, NULL, OPTION_FLIGHT_RECORDER },
	{ "trigger", required_argument, NULL, OPTION_TRIGGER },
	{ "function", required_argument, NULL, OPTION_FUNCTION },
	{ "user", required_argument, NULL, OPTION_USER },
	{ "description", required_argument, NULL, OPTION_DESCRIPTION },
	{ "stack-rate", required_argument, NULL, OPTION_STACK_RATE },
	{ "engine", required_argument, NULL, OPTION_ENGINE },
	{ "args", required_argument, NULL, OPTION_ARGS },
	{ "min-wait", required_argument, NULL, OPTION_MIN_WAIT },
	{ "max-overhead", required_argument, NULL, OPTION_MAX_OVERHEAD },
	{ "comm", required_argument, NULL, OPTION_COMM },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "unit", required_argument, NULL, OPTION_UNIT },
	{ "slow-requests", required_argument, NULL, OPTION_SLOW_REQUESTS },
	{ "redact", required_argument, NULL, OPTION_REDACT },
	{ "service", required_argument, NULL, OPTION_SERVICE },
	{ "reconnect", no_argument, NULL, OPTION_RECONNECT },
	{ "resume", no_argument, NULL, OPTION_RESUME },
	{ "metrics", required_argument, NULL, OPTION_METRICS },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "normalize", no_argument, NULL, OPTION_NORMALIZE },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "window", required_argument, NULL, OPTION_WINDOW },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const char *name_of(int option)
{
	const struct option *known = long_options;

	while (known->val != option)
		known++;
	return known->name;
}

/* To the library zero means "the default", so it is refused here unless that is what it says. */
static int take_quantity(int option,
			 int (*parse)(const char *, uint64_t *, struct traceprobe_error *),
			 uint64_t *value)
{
	struct traceprobe_error error;

	if (parse(optarg, value, &error) < 0) {
		message_print("--%s: %s", name_of(option), error.message);
		return EXIT_USAGE;
	}
	if (!*value && option != OPTION_MIN_DURATION)
		return message_usage(command_name, "--%s must be more than 0", name_of(option));
	return RECORD_GO_ON;
}

static int take_count(int option, uint64_t *value)
{
	if (option_parse_count(optarg, value))
		return RECORD_GO_ON;
	return message_usage(command_name, "--%s takes a whole number from 1, not \"%s\"",
			     name_of(option), optarg);
}

/* Spaces and newlines separate too, as pidof and pgrep print them. */
static int take_pids(struct record_options *options)
{
	size_t *count = &options->session.pid_count, before = *count;
	char *copy = must_format("%s", optarg), *rest = copy, *word;
	bool valid = true;

	while (valid && (word = strtok_r(rest, ", \t\r\n", &rest))) {
		options->pids = must_have(reallocarray(options->pids, *count + 1, sizeof(pid_t)));
		valid = option_parse_pid(word, &options->pids[(*count)++]);
	}
	free(copy);
	if (valid && *count > before)
		return RECORD_GO_ON;
	return message_usage(command_name,
			     "-p takes process ids, such as 1234 or 1234,1240, not \"%s\"", optarg);
}

static int take_engine(enum traceprobe_engine *engine)
{
	static const char *const names[] = { "auto", "bpf", "agent", NULL };

	for (*engine = 0; names[*engine]; ++*engine)
		if (!strcasecmp(optarg, names[*engine]))
			return RECORD_GO_ON;
	return message_usage(command_name, "--engine takes auto, bpf or agent, not \"%s\"", optarg);
}

static int take_percentage(int option, double *value)
{
	char *end;

	*value = strtod(optarg, &end);
	if (*value > 0 && *value < 100 && !end[strspn(end, " %")])
		return RECORD_GO_ON;
	return message_usage(command_name, "--%s takes a percentage between 0 and 100, not \"%s\"",
			     name_of(option), optarg);
}

static int take_args(struct words *args)
{
	if (!args->count || *args->items[args->count - 1])
		return message_usage(command_name,
				     "--args is for the --function before it: give one "
				     "--args, with commas, after each");
	args->items[args->count - 1] = optarg;
	return RECORD_GO_ON;
}

static int take_number(struct record_options *options, int option, char **argv)
{
	struct traceprobe_session_options *session = &options->session;
	struct traceprobe_output_options *series = &options->series;

	switch (option) {
	case 'p':
		return take_pids(options);
	case 'd':
		return take_quantity(option, traceprobe_parse_time, &options->duration_ns);
	case OPTION_MIN_DURATION:
		return take_quantity(option, traceprobe_parse_time, &session->min_duration_ns);
	case OPTION_MIN_WAIT:
		return take_quantity(option, traceprobe_parse_time, &session->min_wait_ns);
	case OPTION_SLOW_REQUESTS:
		return take_quantity(option, traceprobe_parse_time,
				     &options->every.slow_requests_ns);
	case OPTION_MAX_OVERHEAD:
		return take_percentage(option, &session->max_overhead);
	case OPTION_ROTATE_TIME:
		return take_quantity(option, traceprobe_parse_time, &series->rotate_time_ns);
	case OPTION_BUFFER_SIZE:
		return take_quantity(option, traceprobe_parse_size, &session->buffer_size);
	case OPTION_MAX_STRING:
		return take_quantity(option, traceprobe_parse_size, &session->max_string);
	case OPTION_ROTATE_SIZE:
		return take_quantity(option, traceprobe_parse_size, &series->rotate_size);
	case OPTION_FLIGHT_RECORDER:
		return take_quantity(option, traceprobe_parse_size, &series->flight_recorder_size);
	case OPTION_KEEP:
		return take_count(option, &series->keep);
	case OPTION_SAMPLE:
		return take_count(option, &session->sample);
	case OPTION_STACK_RATE:
		return take_count(option, &session->stack_hz);
	default:
		return option_refuse(option, argv);
	}
}

static int take_view_option(struct record_options *options, int option, char **argv)
{
	struct traceprobe_error error;

	switch (option) {
	case OPTION_METRICS:
		options->metrics = optarg;
		return RECORD_GO_ON;
	case OPTION_BY:
		return group_keys_add(&options->by, optarg, &error) < 0 ? message_failure(&error)
									: RECORD_GO_ON;
	case OPTION_NORMALIZE:
		options->normalize = true;
		return RECORD_GO_ON;
	case OPTION_SORT:
		options->sort = optarg;
		return RECORD_GO_ON;
	case OPTION_WINDOW:
		return take_quantity(option, traceprobe_parse_time, &options->window_ns);
	default:
		return take_number(options, option, argv);
	}
}

static bool is_for_outputs(int option)
{
	static const int all[] = {
		'o',	       OPTION_FORMAT,	       OPTION_ROTATE_SIZE, OPTION_ROTATE_TIME,
		OPTION_KEEP,   OPTION_FLIGHT_RECORDER, OPTION_TRIGGER,	   OPTION_SLOW_REQUESTS,
		OPTION_REDACT, OPTION_SERVICE,	       OPTION_RECONNECT,   OPTION_RESUME,
	};

	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i] == option)
			return true;
	return false;
}

/* `for_outputs` is an option that only an output can take, if one was given. */
static int check_views(const struct record_options *options, int for_outputs)
{
	if (options->top_help && (for_outputs || options->metrics))
		return message_usage("top", "--%s is for \"traceprobe record\"",
				     name_of(for_outputs ?: OPTION_METRICS));
	if (!options->top_help && (options->sort || options->window_ns))
		return message_usage("record", "--sort and --window are for \"traceprobe top\"");
	if (options->metrics && for_outputs && !options->targets.count)
		return message_usage("record", "--%s is for an output, not for --metrics: add -o",
				     name_of(for_outputs));
	if (options->by.count && !options->top_help && !options->metrics)
		return message_usage("record", "--by labels the series of --metrics: add that, or "
					       "use \"traceprobe report --by\" on the trace");
	if (options->normalize && !options->by.count)
		return message_usage(command_name,
				     "--normalize changes the values of --by: add that");
	return RECORD_GO_ON;
}

static int take_option(struct record_options *options, int option, char **argv)
{
	switch (option) {
	case 'c':
		option_join(&options->filter, optarg);
		break;
	case 'o':
		words_add(&options->targets, optarg);
		break;
	case OPTION_FORMAT:
		words_add(&options->formats, optarg);
		break;
	case OPTION_TRIGGER:
		words_add(&options->triggers, optarg);
		break;
	case OPTION_FUNCTION:
		words_add(&options->functions, optarg);
		words_add(&options->function_args, "");
		break;
	case OPTION_ARGS:
		return take_args(&options->function_args);
	case OPTION_ENGINE:
		return take_engine(&options->session.engine);
	case OPTION_COMM:
		words_add(&options->comms, optarg);
		break;
	case OPTION_CGROUP:
		words_add(&options->cgroups, optarg);
		break;
	case OPTION_UNIT:
		words_add(&options->units, optarg);
		break;
	case OPTION_REDACT:
		words_add(&options->redact, optarg);
		break;
	case OPTION_SERVICE:
		options->every.service = optarg;
		break;
	case OPTION_RECONNECT:
		options->every.reconnect = true;
		break;
	case OPTION_RESUME:
		options->series.resume = true;
		break;
	case OPTION_DESCRIPTION:
		words_add(&options->descriptions, optarg);
		break;
	case OPTION_FOLLOW:
		options->session.follow = TRACEPROBE_FOLLOW_ON;
		break;
	case OPTION_NO_FOLLOW:
		options->session.follow = TRACEPROBE_FOLLOW_OFF;
		break;
	case OPTION_NAME:
		options->name = optarg;
		return control_address_of(optarg, &(struct control_address){ 0 }) ? RECORD_GO_ON
										  : EXIT_USAGE;
	case OPTION_PAUSED:
		options->session.paused = true;
		break;
	case OPTION_USER:
		options->session.user = optarg;
		break;
	case 'h':
		return option_show_help(options->top_help ?: help);
	default:
		return take_view_option(options, option, argv);
	}
	return RECORD_GO_ON;
}

static int complete(struct record_options *options, char **command)
{
	struct traceprobe_session_options *session = &options->session;
	const char *sudo_uid = getenv("SUDO_UID");
	bool selects = options->comms.count || options->cgroups.count || options->units.count;

	if (!*command && !session->pid_count && !selects)
		return message_usage(
			command_name,
			"nothing to trace: give -- COMMAND or -p PID, or --comm, --cgroup or --unit");
	if (*command && selects)
		return message_usage(
			command_name,
			"give a command or --comm, --cgroup and --unit, not both: \"%s\" follows the options",
			*command);
	if (*command && session->pid_count && option_parse_pid(*command, &(pid_t){ 0 }))
		return message_usage(command_name,
				     "-p takes one word: join the process ids with commas");
	if (*command && session->pid_count)
		return message_usage(command_name,
				     "give a command or -p, not both: \"%s\" follows the options",
				     *command);
	if (session->paused && !options->name)
		return message_usage(command_name,
				     "--paused needs --name, or nothing could resume it");
	if (!session->user && geteuid() == 0 && sudo_uid && *sudo_uid)
		session->user = sudo_uid;
	session->command = *command ? (const char *const *)command : NULL;
	session->pids = options->pids;
	session->filter = options->filter;
	session->functions = options->functions.items;
	session->descriptions = options->descriptions.items;
	session->function_args = options->function_args.items;
	session->comms = options->comms.items;
	session->cgroups = options->cgroups.items;
	session->units = options->units.items;
	options->every.redact = options->redact.items;
	options->series.triggers = options->triggers.items;
	if ((options->top_help || options->metrics) && !options->targets.count)
		return RECORD_GO_ON;
	return record_outputs_plan(options);
}

int record_options_parse(struct record_options *options, const char *top_help, int argc,
			 char **argv)
{
	int option, for_outputs = 0, status = RECORD_GO_ON;

	*options = (struct record_options){ .session = { .size = sizeof(options->session) },
					    .top_help = top_help };
	command_name = argv[0];
	/* The '+' leaves the command's own options alone, even with no "--". */
	while (status == RECORD_GO_ON &&
	       (option = getopt_long(argc, argv, "+:p:c:o:d:h", long_options, NULL)) != -1) {
		status = take_option(options, option, argv);
		for_outputs = is_for_outputs(option) ? option : for_outputs;
	}
	if (status == RECORD_GO_ON)
		status = check_views(options, for_outputs);
	return status == RECORD_GO_ON ? complete(options, argv + optind) : status;
}

void record_options_free(struct record_options *options)
{
	free(options->outputs);
	free(options->targets.items);
	free(options->formats.items);
	free(options->triggers.items);
	free(options->functions.items);
	free(options->descriptions.items);
	free(options->function_args.items);
	free(options->comms.items);
	free(options->cgroups.items);
	free(options->units.items);
	free(options->redact.items);
	free(options->filter);
	free(options->default_target);
	free(options->pids);
}
