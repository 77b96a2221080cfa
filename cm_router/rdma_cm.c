/* Our paths, for programs that stay with librdmacm. */
#include <madrmpp/rdma_cm.h>

#include <string.h>

#include <madrmpp/sa.h>

#include "cm_router/rdma_ids.h"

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
    const struct madrmpp_sa_options options = {.device = port->device, .port = port->number};
    struct madrmpp_path wanted;
    const uint64_t components = flow_query(wish, port, &wanted);
    struct madrmpp_sa *sa;
    int error = port->is_ethernet ? MADRMPP_ERR_NO_UMAD : madrmpp_sa_open(&sa, &options);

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
    int error = find_port(id, &port);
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
