/* Who is at the other end of a socket. */
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "look.h"

struct known_socket {
	uint64_t inode, network, peer;
	const char *local, *remote;
	bool is_tcp, listens, is_connecting, has_unread, awaits_accept;
};

static struct known_socket *add_socket(struct look *look, struct known_socket socket)
{
	vec_push(&look->sockets, socket);
	if (socket.inode)
		int_map_set(&look->socket_of_inode, socket.inode, look->sockets.count);
	return &look->sockets.items[look->sockets.count - 1];
}

static struct known_socket *socket_of(const struct look *look, uint64_t inode)
{
	uint64_t place = int_map_get(&look->socket_of_inode, inode);
	return place ? &look->sockets.items[place - 1] : NULL;
}

/* The kernel prints each 32-bit word of an address as a number. A wildcard becomes "*". */
static const char *read_address(struct look *look, struct slice port)
{
	struct slice digits = slice_split(&port, ':');
	union {
		uint32_t words[4];
		struct in6_addr six;
	} address = {0};
	size_t count = MIN(digits.length / 8, COUNT_OF(address.words));
	for (size_t i = 0; i < count; i++) {
		uint64_t word = 0;
		parse_hex((struct slice){digits.data + 8 * i, 8}, &word);
		address.words[i] = (uint32_t)word;
	}
	bool is_six = count > 1 && !IN6_IS_ADDR_V4MAPPED(&address.six),
	     is_any = IN6_IS_ADDR_UNSPECIFIED(&address.six);
	char host[INET6_ADDRSTRLEN] = "*";
	if (!is_any)
		inet_ntop(is_six ? AF_INET6 : AF_INET, &address.words[count > 1 && !is_six ? 3 : 0],
		          host, sizeof host);
	is_six &= !is_any;
	AUTO_FREE char *text = string_format("%s%s%s:%u", is_six ? "[" : "", host,
	                                     is_six ? "]" : "", (unsigned)next_number(&port, 16));
	return look_keep(look, slice_of(text));
}

/* Loopback addresses, and wildcards, mean something else in each network namespace. */
static uint32_t *place_of_ends(struct look *look, uint64_t network, const char *local,
                               const char *remote)
{
	bool is_private = local[0] == '*' || slice_starts_with(slice_of(local), "127.") ||
	                  slice_starts_with(slice_of(local), "[::1]");
	AUTO_FREE char *key = string_format("%s %s %llu", local, remote,
	                                    is_private ? (unsigned long long)network : 0);
	return vec_slot(&look->socket_of_ends, intern(&look->ends, slice_of(key)));
}

static const struct known_socket *find_tcp(struct look *look, uint64_t network, const char *local,
                                           const char *remote)
{
	uint32_t place = *place_of_ends(look, network, local, remote);
	return place ? &look->sockets.items[place - 1] : NULL;
}

static const struct known_socket *listener_of(struct look *look, const struct known_socket *socket)
{
	return find_tcp(look, socket->network, socket->local, "*:0")
	               ?: find_tcp(look, socket->network,
	                           format_short("*%s", strrchr(socket->local, ':')).text, "*:0");
}

static void read_table(struct look *look, int folder, const char *path, uint64_t network)
{
	struct slice text = look_read(look, folder, path);
	for (slice_split(&text, '\n'); text.length; ++*look->steps) {
		struct slice line = slice_split(&text, '\n');
		struct known_socket socket = {.network = network, .is_tcp = strstr(path, "tcp")};
		next_word(&line);
		socket.local = read_address(look, next_word(&line));
		socket.remote = read_address(look, next_word(&line));
		uint64_t state = next_number(&line, 16);
		slice_split(&line, ':');
		socket.has_unread = next_number(&line, 16);
		for (int skipped = 0; skipped < 4; skipped++)
			next_word(&line);
		socket.inode = next_number(&line, 10);
		socket.listens = socket.is_tcp && state == TCP_LISTEN;
		socket.is_connecting = socket.is_tcp && state == TCP_SYN_SENT;
		socket.awaits_accept =
			!socket.inode && (state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT);
		add_socket(look, socket);
		if (socket.is_tcp)
			*place_of_ends(look, network, socket.local, socket.remote) =
				look->sockets.count;
	}
}

struct pending_calls {
	VEC(struct pending_call {
		uint32_t caller;
		uint32_t listener;
	}) list;
};

static void read_unix_socket(struct look *look, const struct nlmsghdr *header,
                             struct pending_calls *calls)
{
	const struct unix_diag_msg *message = NLMSG_DATA(header);
	struct known_socket *socket = add_socket(
		look, (struct known_socket){message->udiag_ino, .local = "", .remote = "",
	                                    .listens = message->udiag_state == TCP_LISTEN});
	int left = (int)(header->nlmsg_len - NLMSG_LENGTH(sizeof *message));
	for (struct rtattr *part = (void *)(message + 1); RTA_OK(part, left);
	     part = RTA_NEXT(part, left)) {
		const uint32_t *numbers = RTA_DATA(part);
		char *name = RTA_DATA(part);
		if (part->rta_type == UNIX_DIAG_NAME) {
			name[0] = (char)(name[0] ?: '@');
			socket->local = look_keep(look, (struct slice){name, RTA_PAYLOAD(part)});
		}
		if (part->rta_type == UNIX_DIAG_PEER)
			socket->peer = numbers[0];
		if (part->rta_type == UNIX_DIAG_RQLEN)
			socket->has_unread = numbers[0];
		for (size_t i = 0;
		     part->rta_type == UNIX_DIAG_ICONS && i < RTA_PAYLOAD(part) / sizeof *numbers;
		     i++)
			vec_push(&calls->list,
			         (struct pending_call){numbers[i], message->udiag_ino});
	}
}

/* Only the kernel's own query gives a Unix socket's peer, and only in our network namespace. */
static void read_unix_sockets(struct look *look)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req query;
	} request = {
		{.nlmsg_len = sizeof request,
	         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
	         .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
		{.sdiag_family = AF_UNIX,
	         .udiag_states = UINT32_MAX,
	         .udiag_show =
	                 UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS | UDIAG_SHOW_RQLEN},
	};
	int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (kernel < 0)
		return;
	AUTO_VEC struct pending_calls calls = {0};
	uint32_t answer[8192];
	for (bool has_more = write(kernel, &request, sizeof request) > 0; has_more;
	     ++*look->steps) {
		ssize_t left = read(kernel, answer, sizeof answer);
		has_more = left > 0;
		for (struct nlmsghdr *header = (void *)answer; has_more && NLMSG_OK(header, left);
		     header = NLMSG_NEXT(header, left))
			if ((has_more = header->nlmsg_type == SOCK_DIAG_BY_FAMILY))
				read_unix_socket(look, header, &calls);
	}
	close(kernel);
	VEC_EACH (call, &calls.list)
		if (socket_of(look, call->caller))
			socket_of(look, call->caller)->peer = call->listener;
}

void look_at_network(struct look *look, int folder)
{
	static const char *const tables[] = {"net/tcp", "net/tcp6", "net/udp", "net/udp6"};
	struct stat network;
	if (fstatat(folder, "ns/net", &network, 0) != 0 ||
	    int_map_get(&look->networks, network.st_ino))
		return;
	if (!look->networks.count)
		read_unix_sockets(look);
	int_map_set(&look->networks, network.st_ino, true);
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		read_table(look, folder, tables[i], network.st_ino);
}

void look_at_socket(struct look *look, struct snapshot_file *file)
{
	const struct known_socket *own = socket_of(look, file->inode);
	if (!own)
		return;
	const struct known_socket *peer =
		own->is_tcp ? find_tcp(look, own->network, own->remote, own->local)
			    : socket_of(look, own->peer);
	file->path = own->local;
	file->listens = own->listens;
	file->is_connecting = own->is_connecting;
	file->has_unread = own->has_unread;
	if (own->listens)
		return;
	file->remote = *own->remote || !peer ? own->remote : peer->local;
	file->was_accepted =
		own->is_tcp ? listener_of(look, own) != NULL : *own->local && peer && !*peer->local;
	file->peer_has_unread = peer && (peer->has_unread || peer->awaits_accept);
	peer = peer && peer->awaits_accept ? listener_of(look, peer) : peer;
	file->peer = peer ? peer->inode : 0;
}
