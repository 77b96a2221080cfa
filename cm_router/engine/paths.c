/* A connection's paths: on the wire, as a MAD's address, and as a QP's attributes. */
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

    return (uint8_t)(code < CM_MAX_TIME_CODE ? code : CM_MAX_TIME_CODE);
}

enum path_fault path_place(const struct cm_port *port, const struct madrmpp_path *path,
                           struct placed_path *leg)
{
    const int pkey_index = cm_pkey_index(port, path->pkey);
    uint16_t gid_index = 0;

    while (gid_index < port->gid_count &&
           memcmp(&port->gids[gid_index], &path->sgid, sizeof path->sgid) != 0)
        gid_index++;
    if (gid_index == port->gid_count)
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
    if (!fault)
        leg->ack_timeout = wire->ack_timeout;
    return fault;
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

static struct ibv_ah_attr path_ah_attr(const struct cm_port *port, const struct placed_path *leg)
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

/* The passive side's timeout came in the REQ; the active side learns the peer's delay last. */
static uint8_t qp_timeout(const struct cm_connection *connection, const struct placed_path *leg)
{
    return connection->active ? ack_timeout_for(connection->peer_ack_delay, leg->path.packet_life)
                              : leg->ack_timeout;
}

static int fill_init(const struct cm_connection *connection, struct ibv_qp_attr *attr)
{
    attr->pkey_index = connection->primary.pkey_index;
    attr->port_num = connection->engine->config.port->number;
    attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    if (connection->qp_type == IBV_QPT_RC && connection->responder_resources)
        attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    return IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
}

static int fill_alternate(const struct cm_connection *connection, struct ibv_qp_attr *attr)
{
    const struct cm_port *port = connection->engine->config.port;

    attr->alt_ah_attr = path_ah_attr(port, &connection->alternate);
    attr->alt_pkey_index = connection->alternate.pkey_index;
    attr->alt_port_num = port->number;
    attr->alt_timeout = qp_timeout(connection, &connection->alternate);
    return IBV_QP_ALT_PATH;
}

static int fill_rtr(const struct cm_connection *connection, struct ibv_qp_attr *attr)
{
    int mask = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;

    attr->ah_attr = path_ah_attr(connection->engine->config.port, &connection->primary);
    attr->path_mtu = connection->primary.path.mtu;
    attr->dest_qp_num = connection->peer_qp.number;
    attr->rq_psn = connection->receive_psn;
    if (connection->qp_type == IBV_QPT_RC) {
        attr->max_dest_rd_atomic = connection->responder_resources;
        attr->min_rnr_timer = CM_RNR_DELAY;
        mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    }
    return connection->alternate_state ? mask | fill_alternate(connection, attr) : mask;
}

static int fill_rts(const struct cm_connection *connection, struct ibv_qp_attr *attr)
{
    int mask = IBV_QP_SQ_PSN;

    attr->sq_psn = connection->send_psn;
    if (connection->qp_type == IBV_QPT_RC) {
        attr->timeout = qp_timeout(connection, &connection->primary);
        attr->retry_cnt = connection->retry_count;
        attr->rnr_retry = connection->rnr_retry_count;
        attr->max_rd_atomic = connection->initiator_depth;
        mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }
    if (connection->alternate_state) {
        attr->path_mig_state = IBV_MIG_REARM;
        mask |= IBV_QP_PATH_MIG_STATE;
    }
    return mask;
}

int cm_qp_attr(const struct cm_connection *connection, struct ibv_qp_attr *attr, int *mask)
{
    const enum ibv_qp_state state = attr->qp_state;

    if (connection->qp_type == IBV_QPT_UD || connection->state > CM_ESTABLISHED ||
        (state != IBV_QPS_INIT && !connection->has_peer))
        return -EINVAL;

    *attr = (struct ibv_qp_attr){.qp_state = state};
    switch (state) {
    case IBV_QPS_INIT:
        *mask = IBV_QP_STATE | fill_init(connection, attr);
        return 0;
    case IBV_QPS_RTR:
        *mask = IBV_QP_STATE | fill_rtr(connection, attr);
        return 0;
    case IBV_QPS_RTS:
        *mask = IBV_QP_STATE | fill_rts(connection, attr);
        return 0;
    default:
        return -EINVAL;
    }
}

int cm_alternate_attr(const struct cm_connection *connection, struct ibv_qp_attr *attr, int *mask)
{
    if (connection->state != CM_ESTABLISHED || !connection->alternate_state)
        return -EINVAL;
    *attr = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .path_mig_state = IBV_MIG_REARM};
    *mask = IBV_QP_STATE | IBV_QP_PATH_MIG_STATE | fill_alternate(connection, attr);
    return 0;
}
