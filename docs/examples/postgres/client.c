/*
 * A PostgreSQL client with spans of its own, for docs/whole-stack.md.
 *
 *	cc -O2 -I usdt client.c -lpq -o client
 *
 * It connects as the PG* variables say, prints the two processes to trace, and waits for Enter.
 */
#include <postgresql/libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <traceprobe.h>

static void query(PGconn *connection, const char *step, const char *sql)
{
	TP_SCOPE("shop", TP_DYNAMIC(step));
	PGresult *result = PQexec(connection, sql);

	if (PQresultStatus(result) != PGRES_TUPLES_OK) {
		fprintf(stderr, "%s", PQerrorMessage(connection));
		exit(EXIT_FAILURE);
	}
	PQclear(result);
}

static void checkout(PGconn *connection, int order)
{
	TP_SCOPE("shop", "checkout", "order", order);

	query(connection, "price", "SELECT sum(n) FROM generate_series(1, 5000) n");
	query(connection, "reserve", "SELECT pg_sleep(0.002)");
	query(connection, "suggest",
	      "SELECT md5(n::text) FROM generate_series(1, 2000) n ORDER BY 1 LIMIT 3");
}

int main(void)
{
	PGconn *connection = PQconnectdb("");

	if (PQstatus(connection) != CONNECTION_OK) {
		fprintf(stderr, "%s", PQerrorMessage(connection));
		return EXIT_FAILURE;
	}
	printf("%d,%d\n", getpid(), PQbackendPID(connection));
	fflush(stdout);
	getchar();
	for (int order = 1; order <= 3; order++)
		checkout(connection, order);
	PQfinish(connection);
	return EXIT_SUCCESS;
}
