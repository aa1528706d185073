#include "store.h"

#include <stdbool.h>
#include <unistd.h>

#include <traceprobe.h>

/* The fault that the trace shows: while one query scans the table, all the others wait here. */
static void take_connection(struct store *store)
{
	if (!pthread_mutex_trylock(&store->connection))
		return;
	TP_SCOPE("db", "wait for the connection");
	pthread_mutex_lock(&store->connection);
}

static long query(struct store *store, const char *name, const char *sql, unsigned rows)
{
	take_connection(store);
	TP_BEGIN("db", TP_DYNAMIC(name), "sql", sql);
	usleep(200 + rows);
	TP_END("db", "rows", rows);
	pthread_mutex_unlock(&store->connection);
	return rows;
}

long store_get_user(struct store *store, unsigned long id)
{
	atomic_ulong *slot = &store->cached[id % (sizeof(store->cached) / sizeof(*slot))];
	bool hit = atomic_exchange(slot, id + 1) == id + 1;
	unsigned hits = atomic_fetch_add(&store->hits, hit) + hit;
	unsigned lookups = atomic_fetch_add(&store->lookups, 1) + 1;

	TP_INSTANT("cache", "lookup", "user", id, "hit", hit);
	TP_COUNTER("cache", "hit ratio", (double)hits / lookups);
	return hit ? 1 : query(store, "find user", "SELECT * FROM users WHERE id = ?", 1);
}

long store_sum_users(struct store *store)
{
	return query(store, "scan all users", "SELECT sum(orders) FROM users", 5000);
}
