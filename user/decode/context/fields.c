#include "decode/context/fields.h"

#include <arpa/inet.h>
#include <sys/param.h>
#include <sys/un.h>

#include "support/text.h"

/* The most by which a field's text is longer than its bytes. */
#define MOST_GROWTH 80

static const struct traceprobe_text keys[RECORD_KEYS] = {
#define KEY(name, text) [RECORD_KEY_##name] = { text, sizeof(text) - 1 }
	KEY(FD, "fd"),		 KEY(TARGET, "target"), KEY(FROM_FD, "from_fd"),
	KEY(FROM, "from"),	 KEY(PATH, "path"),	KEY(NEW_PATH, "new_path"),
	KEY(SIZE, "size"),	 KEY(OFFSET, "offset"), KEY(FLAGS, "flags"),
	KEY(ADDRESS, "address"), KEY(OP, "op"),		KEY(PID, "pid"),
	KEY(SIGNAL, "signal"),	 KEY(STATUS, "status"), KEY(TIMEOUT, "timeout_ns"),
};

/* Each of these writes its text, and returns where that ends. */

static char *path_write(char *to, struct traceprobe_text names, bool is_cut)
{
	if (is_cut)
		to = stpcpy(to, "…");
	if (!names.size)
		*to++ = '/';
	for (size_t end = names.size, start; end; end = start) {
		const char *before = memrchr(names.data, '\0', end - 1);

		start = before ? (size_t)(before + 1 - names.data) : 0;
		*to++ = '/';
		to = mempcpy(to, names.data + start, end - 1 - start);
	}
	return to;
}

/* Most calls of a server have an address, and printf would take longer than all the rest. */
static char *decimal_write(char *to, unsigned number)
{
	char digits[10], *first = digits + sizeof(digits);

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	return mempcpy(to, first, (size_t)(digits + sizeof(digits) - first));
}

static char *ipv4_write(char *to, const uint8_t *bytes, in_port_t port)
{
	for (int i = 0; i < 4; i++) {
		to = decimal_write(to, bytes[i]);
		*to++ = i < 3 ? '.' : ':';
	}
	return decimal_write(to, ntohs(port));
}

static char *ipv6_write(char *to, const struct sockaddr_in6 *address)
{
	if (IN6_IS_ADDR_V4MAPPED(&address->sin6_addr))
		return ipv4_write(to, address->sin6_addr.s6_addr + 12, address->sin6_port);
	*to++ = '[';
	to += strlen(inet_ntop(AF_INET6, &address->sin6_addr, to, INET6_ADDRSTRLEN));
	return decimal_write(stpcpy(to, "]:"), ntohs(address->sin6_port));
}

/* An abstract name begins with a NUL, which is shown as "@". */
static char *unix_write(char *to, const char *path, size_t size)
{
	if (!size || *path)
		return mempcpy(to, path, strnlen(path, size));
	*to++ = '@';
	return mempcpy(to, path + 1, strnlen(path + 1, size - 1));
}

static sa_family_t family_of(struct traceprobe_text address)
{
	sa_family_t family = AF_UNSPEC;

	memcpy(&family, address.data, MIN(address.size, sizeof(family)));
	return family;
}

/* Nothing for a family that we do not know. */
static char *address_write(char *to, struct traceprobe_text bytes)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { 0 } };
	size_t path = offsetof(struct sockaddr_un, sun_path);

	memcpy(&address, bytes.data, MIN(bytes.size, sizeof(address)));
	if (family_of(bytes) == AF_INET && bytes.size >= offsetof(struct sockaddr_in, sin_zero))
		return ipv4_write(to, (const uint8_t *)&address.v4.sin_addr, address.v4.sin_port);
	if (family_of(bytes) == AF_INET6 &&
	    bytes.size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		return ipv6_write(to, &address.v6);
	if (family_of(bytes) == AF_UNIX && bytes.size >= path)
		return unix_write(to, bytes.data + path, bytes.size - path);
	return to;
}

static const char *socket_kind(sa_family_t family, uint16_t protocol)
{
	if (family == AF_UNIX)
		return "unix";
	if (family != AF_INET && family != AF_INET6)
		return family == AF_NETLINK ? "netlink" : family == AF_PACKET ? "packet" : "socket";
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP)
		return "tcp";
	return protocol == IPPROTO_UDP ? "udp" : "ip";
}

static char *socket_write(char *to, struct traceprobe_text bytes)
{
	uint16_t protocol;
	struct traceprobe_text address = { bytes.data + sizeof(protocol),
					   bytes.size - sizeof(protocol) };
	char *end;

	memcpy(&protocol, bytes.data, sizeof(protocol));
	to = stpcpy(to, socket_kind(family_of(address), protocol));
	*to = ' ';
	end = address_write(to + 1, address);
	return end > to + 1 ? end : to;
}

/* The kernel calls a file that is in no folder "[eventfd]". */
static struct traceprobe_text brackets_drop(struct traceprobe_text name)
{
	if (name.size > 2 && name.data[0] == '[' && name.data[name.size - 1] == ']')
		return (struct traceprobe_text){ name.data + 1, name.size - 2 };
	return name;
}

static bool value_read(struct field_args *args, struct traceprobe_arg *arg,
		       struct record_field field, struct traceprobe_text bytes)
{
	char *start = args->text + args->text_size, *end;

	switch (field.form) {
	case RECORD_FORM_UNREADABLE:
		arg->type = TRACEPROBE_TYPE_UNREADABLE;
		return true;
	case RECORD_FORM_INT:
	case RECORD_FORM_POINTER:
		arg->type = field.form == RECORD_FORM_INT ? TRACEPROBE_TYPE_INT
							  : TRACEPROBE_TYPE_POINTER;
		memcpy(&arg->value.u, bytes.data, MIN(bytes.size, sizeof(arg->value.u)));
		return bytes.size == sizeof(arg->value.u);
	case RECORD_FORM_TEXT:
	case RECORD_FORM_CUT_TEXT:
		arg->type = field.form == RECORD_FORM_TEXT ? TRACEPROBE_TYPE_STRING
							   : TRACEPROBE_TYPE_CUT_STRING;
		arg->value.text = field.key < RECORD_KEY_PATH ? brackets_drop(bytes) : bytes;
		return true;
	default:
		break;
	}
	if (bytes.size + MOST_GROWTH > sizeof(args->text) - args->text_size)
		return false;
	if (field.form == RECORD_FORM_PATH || field.form == RECORD_FORM_CUT_PATH)
		end = path_write(start, bytes, field.form == RECORD_FORM_CUT_PATH);
	else if (field.form == RECORD_FORM_SOCKADDR)
		end = address_write(start, bytes);
	else if (field.form == RECORD_FORM_SOCKET && bytes.size >= sizeof(uint16_t))
		end = socket_write(start, bytes);
	else
		return false;
	arg->type = TRACEPROBE_TYPE_STRING;
	arg->value.text = (struct traceprobe_text){ start, (size_t)(end - start) };
	args->text_size += arg->value.text.size;
	return true;
}

bool fields_read(struct field_args *args, const uint8_t *at, const uint8_t *end)
{
	for (uint32_t seen = 0; at < end;) {
		struct traceprobe_arg *arg = &args->args[args->count];
		struct record_field field;

		if ((size_t)(end - at) < sizeof(field))
			return false;
		memcpy(&field, at, sizeof(field));
		at += sizeof(field);
		if (field.size > end - at || field.key >= RECORD_KEYS || seen >> field.key & 1)
			return false;
		*arg = (struct traceprobe_arg){ .key = keys[field.key] };
		if (!value_read(args, arg, field,
				(struct traceprobe_text){ (const char *)at, field.size }))
			return false;
		args->count += field.form != RECORD_FORM_SOCKADDR || arg->value.text.size;
		seen |= 1U << field.key;
		at += field.size;
	}
	return true;
}
