/* The flow rule: the router and the LIDs that a flow uses in a subnet. Clients, the SA and
 * routers each work it out alone and agree, so both directions pass the LID check (C9-54). */
#ifndef MADRMPP_FLOW_H
#define MADRMPP_FLOW_H

#include <stddef.h>
#include <stdint.h>

#include <madrmpp/address.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MADRMPP_FLOW_LABEL_MAX 0xfffff

/* Two labels that differ in this bit alone share no router, wherever there is a choice. */
#define MADRMPP_FLOW_LABEL_OPPOSITE 0x80000U

/* Picks one of count routers, at least one, and returns its index. Neither the order of the GIDs
 * nor that of the routers matters, and removing a router moves only its own flows. */
size_t madrmpp_flow_router(const struct madrmpp_gid *one, const struct madrmpp_gid *other,
                           uint32_t flow_label, const uint64_t *router_node_guids, size_t count);

/* The flow's LID on an end port and on a router's port. Label 0 gives the base LIDs. */
uint16_t madrmpp_flow_port_lid(uint32_t flow_label, uint16_t base_lid, uint8_t lmc);
uint16_t madrmpp_flow_router_lid(uint32_t flow_label, uint16_t base_lid, uint8_t lmc);

/* Changes flow_label as little as possible, so that it gives port_lid on a port with this LMC. */
uint32_t madrmpp_flow_label_for(uint32_t flow_label, uint16_t port_lid, uint8_t lmc);

/* The same for a router's LID, whatever its LMC. */
uint32_t madrmpp_flow_label_for_router(uint32_t flow_label, uint16_t router_lid);

#ifdef __cplusplus
}
#endif

#endif
