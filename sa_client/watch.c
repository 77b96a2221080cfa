/* Changes to the local port and its SM. Silence makes us read the port again. An SM that restarts
 * at the same LID shows only in libibverbs' events, so watchers need those. */
#include <fcntl.h>

#include <infiniband/verbs.h>
#include <utlist.h>

#include "sa_client/client.h"

/* When an SM dies, every query in flight meets silence at about the same time. */
#define LEAST_READ_INTERVAL (50 * MILLISECOND)

static bool differs(const struct madrmpp_port *one, const struct madrmpp_port *other)
{
    return one->sm_lid != other->sm_lid || one->lid != other->lid || one->lmc != other->lmc ||
           one->state != other->state || memcmp(&one->gid, &other->gid, sizeof one->gid) != 0;
}

static void read_port(struct madrmpp_sa *sa, bool has_changed)
{
    struct madrmpp_port port = sa->port;
    struct sa_watcher *watcher;

    sa->port_error = madrmpp_port_refresh(&port);
    sa->port_read_at = clock_now();
    if (!sa->port_error || sa->port_error == MADRMPP_ERR_PORT_DOWN ||
        sa->port_error == MADRMPP_ERR_NO_SM) {
        has_changed |= differs(&sa->port, &port);
        sa->port = port;
    }
    if (!has_changed)
        return;
    sa->is_redirected = false;
    DL_FOREACH (sa->watchers, watcher)
        watcher->changed(watcher->context);
}

void sa_check_port(struct madrmpp_sa *sa)
{
    if (clock_now() - sa->port_read_at >= LEAST_READ_INTERVAL)
        read_port(sa, false);
}

static int open_verbs(struct madrmpp_sa *sa)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    int error = MADRMPP_ERR_NO_DEVICE;

    for (size_t i = 0; devices && devices[i] && !sa->verbs; i++) {
        if (strcmp(ibv_get_device_name(devices[i]), sa->port.device) == 0) {
            sa->verbs = ibv_open_device(devices[i]);
            error = errno ? -errno : -EIO;
        }
    }
    if (devices)
        ibv_free_device_list(devices);
    if (!sa->verbs)
        return error;

    error = fcntl(sa->verbs->async_fd, F_SETFL, O_NONBLOCK) ? -errno
                                                            : sa_poll_also(sa, sa->verbs->async_fd);
    if (error)
        sa_watch_close(sa);
    return error;
}

int sa_watch(struct madrmpp_sa *sa, struct sa_watcher *watcher)
{
    const int error = sa->verbs ? 0 : open_verbs(sa);

    if (!error)
        DL_APPEND(sa->watchers, watcher);
    return error;
}

void sa_unwatch(struct madrmpp_sa *sa, struct sa_watcher *watcher)
{
    DL_DELETE(sa->watchers, watcher);
}

static bool concerns_port(const struct ibv_async_event *event, uint8_t port)
{
    switch (event->event_type) {
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_SM_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER:
        return event->element.port_num == port;
    default:
        return event->event_type == IBV_EVENT_DEVICE_FATAL;
    }
}

void sa_watch_process(struct madrmpp_sa *sa)
{
    struct ibv_async_event event;
    bool has_changed = false;

    while (sa->verbs && ibv_get_async_event(sa->verbs, &event) == 0) {
        has_changed |= concerns_port(&event, sa->port.number);
        ibv_ack_async_event(&event);
    }
    if (has_changed)
        read_port(sa, true);
}

void sa_watch_close(struct madrmpp_sa *sa)
{
    if (sa->verbs)
        ibv_close_device(sa->verbs);
    sa->verbs = NULL;
}
