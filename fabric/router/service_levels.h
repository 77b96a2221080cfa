/* Routers ask each subnet's SA which SL every TClass has there: when the fabric starts, and after
 * each sweep that visits them. */
#ifndef FABRIC_ROUTER_SERVICE_LEVELS_H
#define FABRIC_ROUTER_SERVICE_LEVELS_H

#include "fabric/link/inbox.h"

/* For the keeper. Starts a thread that lasts as long as the process, and waits for the first
 * answers of the subnets that are up. Returns 0 or -errno. */
int service_levels_start(struct fabric *fabric);

/* A subnet manager has looked at this port. */
static inline void service_levels_note_sweep(const struct fabric *fabric, uint32_t port)
{
    const uint32_t subnet = fabric->topology.ports[port].subnet;
    const endpoint_id asker = atomic_load(&fabric->header->router_endpoint);

    if (fabric_node_of(fabric, port)->type != NODE_ROUTER || subnet == NO_INDEX || !asker)
        return;
    atomic_store(&fabric->subnets[subnet].routers_were_swept, true);
    inbox_wake(inbox_of(fabric, asker), SLEEPERS);
}

#endif
