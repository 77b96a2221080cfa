/* A connection's paths: on the wire, and as an address. */
#include <infiniband/umad_types.h>

#include "cm_router/engine/state.h"
#include "libmadrmpp/wire/packet.h"

static uint8_t path_bits(const struct cm_port *port, uint16_t lid)
{
    return (uint8_t)(lid & ((1U << port->lmc) - 1));
}

int cm_pkey_index(const struct cm_port *port, uint16_t pkey)
{
    int limited = -EADDRNOTAVAIL;

    for (int i = 0; i < port->pkey_count && (pkey & ~PKEY_FULL_MEMBER); i++) {
        if (port->pkeys[i] == (pkey | PKEY_FULL_MEMBER))
            return i;
        if (port->pkeys[i] == (pkey & ~PKEY_FULL_MEMBER))
            limited = i;
    }
    return limited;
}

/* The time code nearest to a round trip plus the time that the adapter takes to acknowledge. */
uint8_t ack_timeout_for(uint8_t ack_delay, uint8_t packet_life)
{
    const int trip = packet_life + 1;
    const int longer = trip > ack_delay ? trip : ack_delay;
    const int code = longer + (abs(trip - ack_delay) <= 1);

    return at_most((uint8_t)code, CM_MAX_TIME_CODE);
}

static bool has_gid_at(const struct cm_port *port, uint16_t index, const struct madrmpp_gid *gid)
{
    return index < port->gid_count && !memcmp(&port->gids[index], gid, sizeof *gid);
}

/* Prefers RoCE version 2, as Linux does. Returns the index or -1. */
static int find_gid(const struct cm_port *port, const struct madrmpp_gid *gid)
{
    int found = -1;

    for (uint16_t i = 0; i < port->gid_count; i++) {
        if (!has_gid_at(port, i, gid))
            continue;
        if (!port->gid_is_roce_v1 || !port->gid_is_roce_v1[i])
            return i;
        found = i;
    }
    return found;
}

enum path_fault path_place(const struct cm_port *port, const struct madrmpp_path *path,
                           struct placed_path *leg)
{
    const int pkey_index = cm_pkey_index(port, path->pkey);
    const int gid_index = find_gid(port, &path->sgid);

    if (gid_index < 0)
        return PATH_BAD_GID;
    /* RoCE has no LIDs. */
    if (port->base_lid && path->slid - path_bits(port, path->slid) != port->base_lid)
        return PATH_BAD_LID;
    if (pkey_index < 0)
        return PATH_BAD_PKEY;
    *leg = (struct placed_path){
        .path = *path,
        .pkey_index = (uint16_t)pkey_index,
        .gid_index = (uint8_t)gid_index,
        .ack_timeout = ack_timeout_for(port->ack_delay, path->packet_life),
    };
    return PATH_FITS;
}

enum path_fault path_from_wire(const struct cm_port *port, const struct cm_path *wire,
                               const struct madrmpp_path *common,
                               const struct madrmpp_address *from, struct placed_path *leg)
{
    struct madrmpp_path path = {
        .service_id = common->service_id,
        .dgid = wire->local_gid,
        .sgid = wire->remote_gid,
        .dlid = wire->local_lid,
        .slid = wire->remote_lid,
        .flow_label = wire->flow_label,
        .hop_limit = wire->hop_limit,
        .tclass = wire->tclass,
        .reversible = 1,
        .sl = wire->sl,
        .pkey = common->pkey,
        .mtu_selector = MADRMPP_EXACTLY,
        .mtu = common->mtu,
        .rate_selector = MADRMPP_EXACTLY,
        .rate = wire->rate,
        .packet_life_selector = MADRMPP_EXACTLY,
        .packet_life = (uint8_t)(wire->ack_timeout - (wire->ack_timeout > 0)),
    };

    /* A sender in another subnet cannot know our LIDs. Its packet shows them. */
    if (!wire->subnet_local && wire->local_lid == PERMISSIVE_LID) {
        path.dlid = from->lid;
        path.sl = from->sl;
    }
    if (!wire->subnet_local && wire->remote_lid == PERMISSIVE_LID)
        path.slid = port->base_lid | from->path_bits;
    if (port->base_lid && (!path.dlid || path.dlid >= FIRST_MULTICAST_LID))
        return PATH_BAD_LID;

    const enum path_fault fault = path_place(port, &path, leg);
    if (fault)
        return fault;
    leg->ack_timeout = wire->ack_timeout;
    /* The entry that took the packet is of the sender's RoCE version. */
    if (from->has_grh && has_gid_at(port, from->gid_index, &path.sgid))
        leg->gid_index = from->gid_index;
    return PATH_FITS;
}

struct cm_path path_to_wire(const struct placed_path *leg)
{
    const struct madrmpp_path *path = &leg->path;
    const bool local = path->hop_limit <= 1;

    return (struct cm_path){
        .local_gid = path->sgid,
        .remote_gid = path->dgid,
        .flow_label = path->flow_label,
        .local_lid = local ? path->slid : PERMISSIVE_LID,
        .remote_lid = local ? path->dlid : PERMISSIVE_LID,
        .rate = path->rate,
        .tclass = path->tclass,
        .hop_limit = path->hop_limit,
        .sl = path->sl,
        .subnet_local = local,
        .ack_timeout = leg->ack_timeout,
    };
}

struct madrmpp_address path_address(const struct cm_port *port, const struct placed_path *leg)
{
    return (struct madrmpp_address){
        .qpn = 1,
        .qkey = UMAD_QKEY,
        .lid = leg->path.dlid,
        .pkey_index = leg->pkey_index,
        .sl = leg->path.sl,
        .path_bits = path_bits(port, leg->path.slid),
        .has_grh = leg->path.hop_limit > 0,
        .gid_index = leg->gid_index,
        .hop_limit = leg->path.hop_limit,
        .tclass = leg->path.tclass,
        .flow_label = leg->path.flow_label,
        .gid = leg->path.dgid,
    };
}

struct ibv_ah_attr path_ah_attr(const struct cm_port *port, const struct placed_path *leg)
{
    const struct madrmpp_address to = path_address(port, leg);
    struct ibv_ah_attr attr = {
        .dlid = to.lid,
        .sl = to.sl,
        .src_path_bits = to.path_bits,
        .static_rate = leg->path.rate,
        .is_global = to.has_grh,
        .port_num = port->number,
    };

    if (to.has_grh) {
        memcpy(&attr.grh.dgid, &to.gid, sizeof to.gid);
        attr.grh.flow_label = to.flow_label;
        attr.grh.sgid_index = to.gid_index;
        attr.grh.hop_limit = to.hop_limit;
        attr.grh.traffic_class = to.tclass;
    }
    return attr;
}

int cm_ah_attr(const struct cm_port *port, const struct madrmpp_path *path,
               struct ibv_ah_attr *attr)
{
    struct placed_path leg;

    if (path_place(port, path, &leg))
        return -EADDRNOTAVAIL;
    *attr = path_ah_attr(port, &leg);
    return 0;
}

const struct madrmpp_path *cm_primary(const struct cm_connection *connection)
{
    return &connection->primary.path;
}

const struct madrmpp_path *cm_alternate(const struct cm_connection *connection)
{
    return connection->alternate_state ? &connection->alternate.path : NULL;
}
