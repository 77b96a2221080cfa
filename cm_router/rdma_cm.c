/* Our paths, for programs that stay with librdmacm. */
#include <madrmpp/rdma_cm.h>

#include <stdio.h>
#include <string.h>

#include <madrmpp/sa.h>

#include "cm_router/rdma_ids.h"
#include "libmadrmpp/wire/packet.h"
#include "sa_client/client.h"

static int as_librdmacm(int error)
{
    if (!error)
        return 0;
    if (error == MADRMPP_ERR_SA_SILENT || error == MADRMPP_ERR_SA_BUSY)
        errno = ETIMEDOUT;
    else if (error == MADRMPP_ERR_NO_DEVICE || error == MADRMPP_ERR_NO_PORT)
        errno = ENODEV;
    else if (error == MADRMPP_ERR_PORT_DOWN || error == MADRMPP_ERR_NO_SM)
        errno = ENETDOWN;
    else
        errno = error > MADRMPP_ERR_NO_DEVICE ? -error : EHOSTUNREACH;
    return -1;
}

static int find_port(const struct rdma_cm_id *id, struct madrmpp_port *port)
{
    return madrmpp_port_find(id->verbs ? ibv_get_device_name(id->verbs->device) : NULL,
                             id->port_num, port);
}

/* Reading the whole port takes a file for each P_Key, and far longer than the SA's answer. So the
 * usual case asks verbs, and reads the table only as far as the default partition. */
static int read_port(const struct rdma_cm_id *id, struct madrmpp_port *port)
{
    struct ibv_port_attr attr;
    union ibv_gid gid;
    __be16 pkey;

    if (ibv_query_port(id->verbs, id->port_num, &attr) || attr.state != IBV_PORT_ACTIVE ||
        !attr.sm_lid || ibv_query_gid(id->verbs, id->port_num, 0, &gid))
        return find_port(id, port);
    *port = (struct madrmpp_port){
        .number = id->port_num,
        .state = MADRMPP_PORT_ACTIVE,
        .lid = attr.lid,
        .lmc = attr.lmc,
        .sm_sl = attr.sm_sl,
        .sm_lid = attr.sm_lid,
    };
    memcpy(&port->gid, &gid, sizeof gid);
    snprintf(port->device, sizeof port->device, "%s", ibv_get_device_name(id->verbs->device));
    while (madrmpp_port_pkey_index(port, DEFAULT_PKEY) < 0 &&
           port->pkey_count < MADRMPP_MAX_PKEYS &&
           !ibv_query_pkey(id->verbs, id->port_num, port->pkey_count, &pkey))
        port->pkeys[port->pkey_count++] = be16toh(pkey);
    return 0;
}

static uint64_t service_of(const struct rdma_cm_id *id, uint16_t port)
{
    return (uint64_t)id->ps << 16 | port;
}

static struct flow_wish wish_of(struct rdma_cm_id *id)
{
    const struct rdma_ib_addr *ends = &id->route.addr.addr.ibaddr;
    const uint16_t source_port = be16toh(rdma_get_src_port(id));
    const uint16_t destination_port = be16toh(rdma_get_dst_port(id));
    struct flow_wish wish = {
        .service_id = service_of(id, destination_port),
        .pkey = be16toh(ends->pkey),
    };

    memcpy(&wish.sgid, &ends->sgid, sizeof wish.sgid);
    memcpy(&wish.dgid, &ends->dgid, sizeof wish.dgid);
    wish.flow_label =
        flow_label_of(&wish.sgid, &wish.dgid, (uint32_t)destination_port << 16 | source_port);
    return wish;
}

static int ask_sa(const struct madrmpp_port *port, const struct flow_wish *wish, int timeout_ms,
                  struct madrmpp_path *path)
{
    struct madrmpp_path wanted;
    const uint64_t components = flow_query(wish, port, &wanted);
    struct madrmpp_sa *sa;
    int error = port->is_ethernet ? MADRMPP_ERR_NO_UMAD : sa_open_on(port, NULL, &sa);

    if (error)
        return error;
    error = madrmpp_sa_path(sa, &wanted, components, timeout_ms, path);
    madrmpp_sa_close(sa);
    return error;
}

/* An ID that has a route takes no other, so a spare one fetches the kernel's. */
static int ask_kernel(const struct madrmpp_port *port, const struct flow_wish *wish,
                      enum ibv_qp_type qp_type, int timeout_ms, struct madrmpp_path *path)
{
    struct rdma_cm_id *spare;
    int error = rdma_id_aim(NULL, port, wish, qp_type, timeout_ms, &spare);

    if (error)
        return error;
    error = rdma_resolve_route(spare, timeout_ms) ? -errno : rdma_id_path(spare, path);
    rdma_destroy_id(spare);
    return error;
}

/* Only a synchronous ID holds an event, the one from resolving its address. rdma_set_option leaves
 * it the next one to take. */
static int take_event(struct rdma_cm_id *id)
{
    if (!id->event)
        return 0;
    rdma_ack_cm_event(id->event);
    id->event = NULL;
    return rdma_get_cm_event(id->channel, &id->event) ? -errno : id->event->status;
}

int madrmpp_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
    struct madrmpp_port port;
    struct madrmpp_path path;

    if (!id->verbs)
        return as_librdmacm(-EINVAL);
    if (id->verbs->device->transport_type != IBV_TRANSPORT_IB)
        return rdma_resolve_route(id, timeout_ms);

    const struct flow_wish wish = wish_of(id);
    int error = read_port(id, &port);
    if (!error)
        error = ask_sa(&port, &wish, timeout_ms, &path);
    if (error == MADRMPP_ERR_NO_UMAD_ACCESS || error == MADRMPP_ERR_NO_UMAD)
        error = ask_kernel(&port, &wish, id->qp_type, timeout_ms, &path);
    if (error)
        return as_librdmacm(error);

    flow_adopt(&wish, &port, &path);
    error = rdma_id_set_path(id, &path);
    return as_librdmacm(error ? error : take_event(id));
}

int madrmpp_resolve_gid(struct rdma_cm_id *id, const struct madrmpp_gid *gid, uint16_t port,
                        int timeout_ms)
{
    struct madrmpp_port local;
    const int error = find_port(id, &local);

    if (error)
        return as_librdmacm(error);

    union rdma_address source = rdma_address_of(&local, &local.gid, service_of(id, 0), 0);
    union rdma_address destination = rdma_address_of(&local, gid, service_of(id, port), 0);
    return rdma_resolve_addr(id, id->verbs || local.is_ethernet ? NULL : &source.any,
                             &destination.any, timeout_ms);
}
