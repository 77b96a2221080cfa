/* Linux gives a port's Reports to one agent, and the SA keeps one subscription to a trap for the
 * whole port. So one handle runs a relay for all: a thread that holds both, and goes on while that
 * handle's program is busy elsewhere. Its readers are that handle, the owner, and its guests. */
#ifndef SA_CLIENT_REPORTS_RELAY_H
#define SA_CLIENT_REPORTS_RELAY_H

#include <madrmpp/port.h>

struct relay;

/* Takes over the listening socket, even if it fails; that may be -1. Returns the owner's socket, or
 * an error. */
int relay_start(const struct madrmpp_port *port, int listener, struct relay **relay);

/* After the owner has hung up. Takes NULL too. */
void relay_free(struct relay *relay);

/* Closes a socket so that its peer sees the end, even if a child of fork shares it. */
void relay_hang_up(int fd);

/* Whether the process at the other end has our user. */
bool relay_trusts(int fd);

#endif
