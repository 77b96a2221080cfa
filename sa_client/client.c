/* The handle, and its place in an event loop. */
#include "sa_client/client.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <infiniband/umad_sa.h>

enum {
    DEFAULT_IN_FLIGHT = 32,
    /* A Linux sender repeats itself every two seconds. */
    TRANSFER_IDLE_MS = 5000,
    /* Fewer ACKs and waits, and two tables at once still fit Linux's 512 receive buffers. */
    TABLE_WINDOW = 256,
};

uint64_t sa_deadline(uint64_t now, int timeout_ms)
{
    return clock_deadline(now, timeout_ms ? timeout_ms : MADRMPP_SA_DEFAULT_TIMEOUT_MS);
}

int sa_time_left(uint64_t deadline)
{
    const int left_ms = clock_timeout_ms(clock_now(), deadline);

    return left_ms ? left_ms : 1;
}

int sa_poll_also(struct madrmpp_sa *sa, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};

    return epoll_ctl(sa->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int sa_open_agent(const struct madrmpp_sa *sa, uint64_t methods, struct madrmpp_agent **agent)
{
    struct madrmpp_rmpp_options rmpp = madrmpp_rmpp_defaults();
    const struct madrmpp_agent_options options = {
        .mgmt_class = UMAD_CLASS_SUBN_ADM,
        .class_version = UMAD_SA_CLASS_VERSION,
        .methods = {methods},
        .kernel_rmpp = sa->options.kernel_rmpp,
        .rmpp = &rmpp,
    };

    rmpp.window = TABLE_WINDOW;
    rmpp.idle_timeout_ms = TRANSFER_IDLE_MS;
    if (rmpp.max_transfers < sa->options.max_in_flight)
        rmpp.max_transfers = sa->options.max_in_flight;
    return madrmpp_agent_open(&sa->port, &options, agent);
}

static int connect_handle(struct madrmpp_sa *sa)
{
    const int error = sa_open_agent(sa, 0, &sa->agent);

    if (error)
        return error;
    sa->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    return sa->epoll_fd < 0 ? -errno : sa_poll_also(sa, madrmpp_agent_fd(sa->agent));
}

int sa_open_on(const struct madrmpp_port *port, const struct madrmpp_sa_options *options,
               struct madrmpp_sa **handle)
{
    struct madrmpp_sa *sa = calloc(1, sizeof *sa);

    if (!sa)
        return -ENOMEM;
    sa->port = *port;
    if (options)
        sa->options = *options;
    if (!sa->options.max_in_flight)
        sa->options.max_in_flight = DEFAULT_IN_FLIGHT;
    sa->epoll_fd = -1;
    sa->listen_at = NEVER;

    const int error = connect_handle(sa);
    if (error) {
        madrmpp_sa_close(sa);
        return error;
    }
    sa->options.device = sa->port.device;
    sa->port_read_at = clock_now();
    sa->backoff.seed = (unsigned int)(sa->port_read_at ^ madrmpp_gid_guid(&sa->port.gid));
    *handle = sa;
    return 0;
}

int madrmpp_sa_open(struct madrmpp_sa **handle, const struct madrmpp_sa_options *options)
{
    struct madrmpp_port port = {0};
    const int error =
        madrmpp_port_find(options ? options->device : NULL, options ? options->port : 0, &port);

    *handle = NULL;
    if (port.is_ethernet)
        return MADRMPP_ERR_NO_SA;
    return error ? error : sa_open_on(&port, options, handle);
}

void madrmpp_sa_close(struct madrmpp_sa *sa)
{
    if (!sa)
        return;
    sa_requests_end_all(sa, -ECANCELED);
    if (sa->listener)
        sa->listener->close(sa);
    sa_requests_advance(sa);
    madrmpp_agent_close(sa->agent);
    if (sa->epoll_fd >= 0)
        close(sa->epoll_fd);
    free(sa);
}

const struct madrmpp_port *madrmpp_sa_port(const struct madrmpp_sa *sa)
{
    return &sa->port;
}

int madrmpp_sa_fd(const struct madrmpp_sa *sa)
{
    return sa->epoll_fd;
}

static int sooner(int one_ms, int other_ms)
{
    return (unsigned int)one_ms < (unsigned int)other_ms ? one_ms : other_ms;
}

static int own_timeout(const struct madrmpp_sa *sa)
{
    if (sa->queue && sa->in_flight < sa->options.max_in_flight)
        return 0;
    return clock_timeout_ms(clock_now(),
                            clock_earlier(timers_deadline(&sa->timers), sa->listen_at));
}

int madrmpp_sa_timeout(const struct madrmpp_sa *sa)
{
    return sooner(own_timeout(sa), madrmpp_agent_timeout(sa->agent));
}

static int finish_turn(struct madrmpp_sa *sa, int error)
{
    struct madrmpp_event event;

    while (madrmpp_agent_event(sa->agent, &event))
        sa_exchange_event(&event);
    if (error)
        sa_requests_end_all(sa, error);
    sa_requests_advance(sa);
    return error;
}

void sa_listen(struct madrmpp_sa *sa)
{
    if (!sa->listener || sa->is_listening)
        return;
    sa->is_listening = true;
    sa->listener->listen(sa);
    sa->is_listening = false;
}

/* News comes before answers, which it may make stale. */
int madrmpp_sa_process(struct madrmpp_sa *sa)
{
    sa_listen(sa);
    return finish_turn(sa, madrmpp_agent_process(sa->agent));
}

int madrmpp_sa_wait(struct madrmpp_sa *sa, int timeout_ms)
{
    struct madrmpp_event event;

    if (sa->listener) {
        struct pollfd all = {.fd = sa->epoll_fd, .events = POLLIN};

        if (poll(&all, 1, sooner(timeout_ms, madrmpp_sa_timeout(sa))) < 0)
            return -errno;
        return madrmpp_sa_process(sa);
    }

    /* With nothing else to watch, the agent's own wait takes fewer system calls. */
    const int error =
        madrmpp_agent_wait(sa->agent, NULL, &event, sooner(timeout_ms, own_timeout(sa)));
    if (error == -EINTR)
        return error;
    if (!error)
        sa_exchange_event(&event);
    return finish_turn(sa, error == -EAGAIN ? 0 : error);
}
