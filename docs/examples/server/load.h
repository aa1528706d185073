/* The clients that keep the server busy. */
#ifndef LOAD_H
#define LOAD_H

#include <netinet/in.h>

/* Sends 400 requests, 4 of them for /report, and does so again until `seconds` have passed. */
void load_run(const struct sockaddr_in *address, long seconds);

#endif
