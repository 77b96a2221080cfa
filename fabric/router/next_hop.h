/* A router's choice of the next leg. */
#ifndef FABRIC_ROUTER_NEXT_HOP_H
#define FABRIC_ROUTER_NEXT_HOP_H

#include "fabric/router/route.h"

enum {
    MAX_ROUTERS_PER_HOP = 256
};

/* Fills in each subnet's distances, from the topology. */
void next_hop_survey(const struct fabric *fabric);

/* Whether the router with this port is cabled to a subnet nearer to the target than the port's. */
bool next_hop_leads_to(const struct fabric *fabric, uint32_t router_port, uint32_t target_subnet);

/* Chooses the port and the LIDs by which the router that has entry_port sends the route on. */
bool next_hop_choose(const struct fabric *fabric, const struct route *route, uint32_t entry_port,
                     struct leg *leg);

#endif
