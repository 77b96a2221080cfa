/* The route of the kernel's CM, through librdmacm. The QP is never the ID's own, so librdmacm
 * leaves it to the code that both routes share. */
#include <fcntl.h>

#include "cm_router/handle.h"
#include "cm_router/ip_header.h"
#include "cm_router/rdma_ids.h"

enum {
    EVENTS_PER_TURN = 64,
    LONGEST_STEP_MS = 30000,
};

struct kernel_route {
    struct rdma_event_channel *channel;
    struct timers timers;
};

struct kernel_link {
    struct timer timer; /* First, so that a timer is its link. The kernel has no deadlines. */
    struct madrmpp_connection *connection;
    struct rdma_cm_id *id;
    bool asks_for_path; /* Its only job is to fetch the kernel's path. */
};

static struct kernel_route *route_of(const struct madrmpp_cm *cm)
{
    return cm->route;
}

static struct rdma_cm_id *id_of(const struct madrmpp_connection *connection)
{
    return ((const struct kernel_link *)connection->link)->id;
}

/* The kernel refuses a call that was in order when a REJ or a DREQ has overtaken it. */
static int last_error(void)
{
    return errno == EINVAL ? -ENOTCONN : -errno;
}

/* Turns librdmacm's result into ours, and traces the message that the call has sent. */
static int sent(const struct madrmpp_connection *connection, uint16_t attribute, int result)
{
    if (result)
        return attribute == UMAD_CM_ATTR_REQ || attribute == UMAD_CM_ATTR_SIDR_REQ ? -errno
                                                                                   : last_error();
    handle_trace(connection->cm, true, attribute, NULL);
    return 0;
}

static bool is_lookup(const struct madrmpp_connection *connection)
{
    return connection->qp_type == IBV_QPT_UD;
}

static struct kernel_link *attach(struct rdma_cm_id *id, struct madrmpp_connection *connection)
{
    struct kernel_link *link = malloc(sizeof *link);

    if (!link) {
        rdma_destroy_id(id);
        return NULL;
    }
    *link = (struct kernel_link){.connection = connection, .id = id};
    id->context = link;
    connection->link = link;
    return link;
}

static void set_deadline(const struct madrmpp_connection *connection, uint64_t deadline)
{
    struct timers *timers = &route_of(connection->cm)->timers;

    if (deadline == NEVER)
        timers_cancel(timers, connection->link);
    else
        timers_set(timers, connection->link, deadline);
}

static void release(struct madrmpp_connection *connection)
{
    set_deadline(connection, NEVER);
    rdma_destroy_id(id_of(connection));
    free(connection->link);
    connection->link = NULL;
}

static int step_time(const struct madrmpp_connection *connection)
{
    const int left = clock_timeout_ms(clock_now(), connection->attempt->deadline);

    return left < 0 || left > LONGEST_STEP_MS ? LONGEST_STEP_MS : left + 1;
}

static int aim(struct madrmpp_connection *connection, bool asks_for_path)
{
    const struct attempt *attempt = connection->attempt;
    struct flow_wish wish = attempt->wish;
    struct rdma_cm_id *id;

    if (!asks_for_path)
        wish.pkey = attempt->path.pkey;

    const int error = rdma_id_aim(route_of(connection->cm)->channel, &connection->cm->port, &wish,
                                  connection->qp_type, step_time(connection), &id);
    if (error)
        return error;

    struct kernel_link *link = attach(id, connection);
    if (!link)
        return -ENOMEM;
    link->asks_for_path = asks_for_path;
    set_deadline(connection, attempt->deadline);
    return 0;
}

/* An ID that has a route takes no other, so one ID fetches the path and a second one uses it. */
static int find_path(struct madrmpp_connection *connection)
{
    return aim(connection, true);
}

static int connect_to(struct madrmpp_connection *connection)
{
    return aim(connection, false);
}

static struct rdma_conn_param param_of(const struct cm_offer *offer)
{
    return (struct rdma_conn_param){
        .private_data = offer->data.bytes,
        .private_data_len = (uint8_t)offer->data.size,
        .responder_resources = offer->responder_resources,
        .initiator_depth = offer->initiator_depth,
        .flow_control = offer->flow_control,
        .retry_count = offer->retry_count,
        .rnr_retry_count = offer->rnr_retry_count,
        .srq = offer->srq,
        .qp_num = offer->qpn,
    };
}

static int address_resolved(const struct kernel_link *link)
{
    if (link->asks_for_path)
        return rdma_resolve_route(link->id, step_time(link->connection)) ? -errno : 0;
    return rdma_id_set_path(link->id, &link->connection->attempt->path);
}

static int route_resolved(const struct kernel_link *link)
{
    struct madrmpp_connection *connection = link->connection;
    struct rdma_conn_param param = param_of(&connection->attempt->offer);
    struct madrmpp_path path;

    if (!link->asks_for_path)
        return sent(connection, is_lookup(connection) ? UMAD_CM_ATTR_SIDR_REQ : UMAD_CM_ATTR_REQ,
                    rdma_connect(link->id, &param));

    const int error = rdma_id_path(link->id, &path);
    release(connection);
    attempt_found_path(connection, error, &path);
    return 0;
}

/* The kernel has already swapped the two depths to our point of view. */
static struct cm_message message_of(const struct rdma_cm_event *event, bool lookup)
{
    const struct rdma_conn_param *conn = &event->param.conn;
    struct cm_message message = {
        .private_data = conn->private_data,
        .private_size = conn->private_data_len,
        .reason = (uint16_t)event->status,
        .status = (uint8_t)event->status,
    };

    if (lookup) {
        message.qpn = event->param.ud.qp_num;
        message.qkey = event->param.ud.qkey;
    } else {
        message.qpn = conn->qp_num;
        message.responder_resources = conn->initiator_depth;
        message.initiator_depth = conn->responder_resources;
        message.srq = conn->srq;
    }
    return message;
}

static void hear(struct madrmpp_connection *connection, enum cm_event_type type, uint16_t attribute,
                 const struct rdma_cm_event *event)
{
    const struct cm_message message = message_of(event, is_lookup(connection));

    set_deadline(connection, NEVER);
    handle_trace(connection->cm, false, attribute, NULL);
    connection_hear(connection, type, attribute ? &message : NULL);
}

static void hear_request(const struct rdma_cm_event *event)
{
    struct madrmpp_connection *connection = listener_admit(event->listen_id->context, NULL);

    if (!connection)
        rdma_destroy_id(event->id);
    else if (!attach(event->id, connection))
        madrmpp_cm_release(connection);
    else
        hear(connection, CM_EVENT_REQUEST,
             is_lookup(connection) ? UMAD_CM_ATTR_SIDR_REQ : UMAD_CM_ATTR_REQ, event);
}

static void hear_disconnect(struct madrmpp_connection *connection,
                            const struct rdma_cm_event *event)
{
    if (connection->phase != PHASE_DISCONNECTING)
        hear(connection, CM_EVENT_DISCONNECT_REQUEST, UMAD_CM_ATTR_DREQ, event);
    else
        hear(connection, CM_EVENT_DISCONNECTED, event->status ? 0 : UMAD_CM_ATTR_DREP, event);
}

/* Returns an error that ends the connection, or 0. */
static int follow(const struct kernel_link *link, const struct rdma_cm_event *event)
{
    struct madrmpp_connection *connection = link->connection;

    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        return address_resolved(link);
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        return route_resolved(link);
    case RDMA_CM_EVENT_ROUTE_ERROR:
        return event->status == -ETIMEDOUT ? MADRMPP_ERR_SA_SILENT : MADRMPP_ERR_NO_PATH;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        hear(connection, CM_EVENT_REPLY, UMAD_CM_ATTR_REP, event);
        return 0;
    case RDMA_CM_EVENT_REJECTED:
        hear(connection, CM_EVENT_REJECTED, UMAD_CM_ATTR_REJ, event);
        return 0;
    case RDMA_CM_EVENT_DISCONNECTED:
        hear_disconnect(connection, event);
        return 0;
    case RDMA_CM_EVENT_ESTABLISHED:
    case RDMA_CM_EVENT_UNREACHABLE:
        if (event->status < 0)
            hear(connection, CM_EVENT_TIMED_OUT, 0, event);
        else if (is_lookup(connection))
            hear(connection, CM_EVENT_LOOKUP_REPLY, UMAD_CM_ATTR_SIDR_REP, event);
        else
            hear(connection, CM_EVENT_ESTABLISHED, UMAD_CM_ATTR_RTU, event);
        return 0;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_CONNECT_ERROR:
        return event->status < 0 ? event->status : -EIO;
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
        return -ENODEV;
    default:
        return 0;
    }
}

/* Handling an event may destroy its ID, which waits until the event is acknowledged. */
static void take_event(const struct madrmpp_cm *cm, struct rdma_cm_event *original)
{
    struct rdma_cm_event event = *original;
    uint8_t private_data[UINT8_MAX];
    const struct madrmpp_listener *listener;

    if (event.param.conn.private_data_len > MADRMPP_CM_MAX_PRIVATE_DATA)
        event.param.conn.private_data_len = MADRMPP_CM_MAX_PRIVATE_DATA;
    if (event.param.conn.private_data_len)
        memcpy(private_data, event.param.conn.private_data, event.param.conn.private_data_len);
    event.param.conn.private_data = private_data;
    rdma_ack_cm_event(original);

    if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
        hear_request(&event);
        return;
    }
    if (event.event == RDMA_CM_EVENT_DEVICE_REMOVAL || event.event == RDMA_CM_EVENT_ADDR_CHANGE)
        DL_FOREACH (cm->listeners, listener)
            if (listener->link == event.id)
                return;

    const struct kernel_link *link = event.id->context;
    struct madrmpp_connection *connection = link->connection;
    const int error = connection->phase == PHASE_ENDED ? 0 : follow(link, &event);
    if (error) {
        release(connection);
        connection_conclude(connection, MADRMPP_CM_FAILED, error, NULL);
    }
}

static void expire(const struct kernel_link *link)
{
    struct madrmpp_connection *connection = link->connection;
    const bool asked_for_path = link->asks_for_path;

    release(connection);
    if (asked_for_path)
        connection_conclude(connection, MADRMPP_CM_FAILED, MADRMPP_ERR_SA_SILENT, NULL);
    else
        connection_hear(connection,
                        connection->phase == PHASE_DISCONNECTING ? CM_EVENT_DISCONNECTED
                                                                 : CM_EVENT_TIMED_OUT,
                        NULL);
}

static int serve(struct madrmpp_cm *cm)
{
    const struct kernel_route *route = route_of(cm);
    struct rdma_cm_event *event;

    for (int i = 0; i < EVENTS_PER_TURN; i++) {
        if (rdma_get_cm_event(route->channel, &event)) {
            if (errno != EAGAIN)
                return -errno;
            break;
        }
        take_event(cm, event);
    }
    while (route->timers.first && timers_deadline(&route->timers) <= clock_now())
        expire((const struct kernel_link *)route->timers.first);
    return 0;
}

static void close_route(struct madrmpp_cm *cm)
{
    rdma_destroy_event_channel(route_of(cm)->channel);
    free(cm->route);
}

static int route_fd(const struct madrmpp_cm *cm)
{
    return route_of(cm)->channel->fd;
}

static uint64_t route_deadline(const struct madrmpp_cm *cm)
{
    return timers_deadline(&route_of(cm)->timers);
}

static int listen_on(struct madrmpp_listener *listener, uint32_t backlog)
{
    const struct madrmpp_port *port = &listener->cm->port;
    const struct madrmpp_gid any = {0};
    struct rdma_cm_id *id;

    if (!service_is_ip(listener->service_id))
        return MADRMPP_ERR_KERNEL_PORT_SPACE;
    /* To the kernel, port 0 means any free one. */
    if (!service_port(listener->service_id))
        return -EINVAL;

    int error = rdma_id_bind(
        route_of(listener->cm)->channel, listener->service_id, listener->qp_type,
        rdma_address_of(port, port->is_ethernet ? &any : &port->gid, listener->service_id, 0), &id);
    if (error)
        return error;
    id->context = listener;
    listener->link = id;
    if (rdma_listen(id, backlog < INT_MAX ? (int)backlog : INT_MAX)) {
        error = -errno;
        rdma_destroy_id(id);
    }
    return error;
}

static void unlisten(struct madrmpp_listener *listener)
{
    rdma_destroy_id(listener->link);
}

static int accept_request(struct madrmpp_connection *connection, const struct cm_offer *offer)
{
    struct rdma_conn_param param = param_of(offer);

    if (is_lookup(connection) && offer->qkey != RDMA_UDP_QKEY)
        return MADRMPP_ERR_KERNEL_QKEY;
    return sent(connection, is_lookup(connection) ? UMAD_CM_ATTR_SIDR_REP : UMAD_CM_ATTR_REP,
                rdma_accept(id_of(connection), &param));
}

static int ready(struct madrmpp_connection *connection, struct cm_data data)
{
    if (data.size)
        return MADRMPP_ERR_KERNEL_NO_PRIVATE_DATA;
    return sent(connection, UMAD_CM_ATTR_RTU, rdma_establish(id_of(connection)));
}

static int reject(struct madrmpp_connection *connection, struct cm_data data)
{
    return sent(connection, is_lookup(connection) ? UMAD_CM_ATTR_SIDR_REP : UMAD_CM_ATTR_REJ,
                rdma_reject(id_of(connection), data.bytes, (uint8_t)data.size));
}

static int establish(struct madrmpp_connection *connection)
{
    return rdma_notify(id_of(connection), IBV_EVENT_COMM_EST) && errno != EISCONN ? -errno : 0;
}

static int disconnect(struct madrmpp_connection *connection, struct cm_data data)
{
    const bool asking = connection->phase == PHASE_DISCONNECTING;

    (void)data;
    if (asking)
        set_deadline(connection, clock_deadline(clock_now(), connection->timeout_ms));
    return sent(connection, asking ? UMAD_CM_ATTR_DREQ : UMAD_CM_ATTR_DREP,
                rdma_disconnect(id_of(connection)));
}

static int qp_attr(const struct madrmpp_connection *connection, struct ibv_qp_attr *attr, int *mask)
{
    return rdma_init_qp_attr(id_of(connection), attr, mask) ? last_error() : 0;
}

static int path_of(const struct madrmpp_connection *connection, struct madrmpp_path *path)
{
    const int error = rdma_id_path(id_of(connection), path);

    if (error)
        return error;
    /* For a routed request, Linux records only the path bits, and on Ethernet the LIDs are junk. */
    path->slid |= connection->cm->port.lid;
    if (connection->cm->port.is_ethernet)
        path->slid = path->dlid = 0;
    return 0;
}

static const struct route_calls calls = {
    .close = close_route,
    .fd = route_fd,
    .deadline = route_deadline,
    .serve = serve,
    .listen = listen_on,
    .unlisten = unlisten,
    .find_path = find_path,
    .connect = connect_to,
    .accept = accept_request,
    .ready = ready,
    .reject = reject,
    .establish = establish,
    .disconnect = disconnect,
    .release = release,
    .qp_attr = qp_attr,
    .path = path_of,
};

int kernel_route_open(struct madrmpp_cm *cm)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();

    if (!channel)
        return MADRMPP_ERR_NO_KERNEL_CM;

    struct kernel_route *route = calloc(1, sizeof *route);
    if (!route) {
        rdma_destroy_event_channel(channel);
        return -ENOMEM;
    }
    route->channel = channel;
    cm->route = route;
    cm->calls = &calls;
    return fcntl(channel->fd, F_SETFL, O_NONBLOCK) ? -errno : 0;
}
