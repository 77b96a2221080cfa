/* The queue of events, and the waiting that fills it. */
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "cm_router/handle.h"

enum source {
    FROM_ROUTE,
    FROM_SA,
    FROM_VERBS,
    SOURCES
};

/* A busy route is served this often for each look at the other sources, which costs a poll. */
enum {
    ROUNDS_PER_POLL = 32
};

/* About what it costs to wake a sleeping core, and longer than a peer takes to answer. */
#define SPIN_TIME (40 * MICROSECOND)

/* A yield that takes longer than this has let another thread run. */
#define LONE_YIELD_TIME (5 * MICROSECOND / 2)

/* With a core to ourselves, a yield only delays the answer, so it is tried no more often. */
#define YIELD_INTERVAL (10 * MICROSECOND)

static struct queued_event *allocate(struct madrmpp_cm *cm)
{
    struct queued_event *queued = malloc(sizeof *queued);

    if (!queued)
        cm->failure = -ENOMEM;
    return queued;
}

struct queued_event *event_make(struct madrmpp_connection *connection,
                                enum madrmpp_cm_event_type type, int error,
                                const struct cm_message *message)
{
    struct queued_event *queued = allocate(connection->cm);

    if (!queued)
        return NULL;

    struct madrmpp_cm_event *event = &queued->event;
    *event = (struct madrmpp_cm_event){
        .type = type, .error = error, .connection = connection, .qp_type = connection->qp_type};
    if (!message)
        return queued;
    event->qpn = message->qpn;
    event->qkey = message->qkey;
    event->responder_resources = message->responder_resources;
    event->initiator_depth = message->initiator_depth;
    event->srq = message->srq;
    event->private_size = message->private_size;
    if (message->private_size)
        memcpy(event->private_data, message->private_data, message->private_size);
    return queued;
}

void event_post(struct queued_event *event)
{
    if (!event)
        return;
    event->event.connection->queued++;
    DL_APPEND(event->event.connection->cm->events, event);
}

void event_report(struct madrmpp_connection *connection, enum madrmpp_cm_event_type type, int error,
                  const struct cm_message *message)
{
    event_post(event_make(connection, type, error, message));
}

static void take(struct madrmpp_cm *cm, struct queued_event *queued, struct madrmpp_cm_event *event)
{
    struct madrmpp_connection *connection = queued->event.connection;

    *event = queued->event;
    if (connection) {
        event->context = connection->context;
        connection->queued--;
        connection->listener = NULL;
    }
    DL_DELETE(cm->events, queued);
    free(queued);
}

static bool take_for(struct madrmpp_connection *connection, struct madrmpp_cm_event *event)
{
    struct queued_event *queued = connection->queued ? connection->cm->events : NULL;

    while (queued && queued->event.connection != connection)
        queued = queued->next;
    if (queued)
        take(connection->cm, queued, event);
    return queued != NULL;
}

void events_drop(struct madrmpp_connection *connection)
{
    struct madrmpp_cm_event unwanted;

    while (take_for(connection, &unwanted))
        ;
}

static void serve_verbs(struct madrmpp_cm *cm)
{
    struct ibv_async_event async;

    while (!ibv_get_async_event(cm->verbs, &async)) {
        struct queued_event *queued = qp_take_event(cm, &async) ? NULL : allocate(cm);

        ibv_ack_async_event(&async);
        if (!queued)
            continue;
        queued->event = (struct madrmpp_cm_event){.type = MADRMPP_CM_ASYNC, .async = async};
        DL_APPEND(cm->events, queued);
        if (async.event_type == IBV_EVENT_PORT_ACTIVE || async.event_type == IBV_EVENT_LID_CHANGE ||
            async.event_type == IBV_EVENT_PKEY_CHANGE || async.event_type == IBV_EVENT_GID_CHANGE) {
            madrmpp_port_refresh(&cm->port);
            handle_read_port(cm);
        }
    }
}

static void list_sources(const struct madrmpp_cm *cm, struct pollfd sources[SOURCES])
{
    sources[FROM_ROUTE] = (struct pollfd){cm->calls->fd(cm), POLLIN, 0};
    sources[FROM_SA] = (struct pollfd){cm->sa ? madrmpp_sa_fd(cm->sa) : -1, POLLIN, 0};
    sources[FROM_VERBS] = (struct pollfd){cm->verbs->async_fd, POLLIN, 0};
}

static int sleep_limit(const struct madrmpp_cm *cm, uint64_t deadline)
{
    const uint64_t now = clock_now();
    const uint64_t sa = clock_deadline(now, cm->sa ? madrmpp_sa_timeout(cm->sa) : -1);

    return clock_timeout_ms(now,
                            clock_earlier(clock_earlier(deadline, sa), cm->calls->deadline(cm)));
}

static bool has_news(const struct madrmpp_cm *cm, const struct queued_event *last)
{
    return cm->failure || (cm->events && cm->events->prev != last);
}

/* Yields, since the peer or the SA may need this very core. */
static int serve_eagerly(struct madrmpp_cm *cm, const struct queued_event *last, uint64_t deadline)
{
    uint64_t until = 0, next_yield = 0;

    for (;;) {
        const uint32_t lookups = cm->open_lookups;
        int error = lookups ? madrmpp_sa_process(cm->sa) : 0;

        if (error || (error = cm->calls->serve(cm)) || has_news(cm, last))
            return error;

        const uint64_t now = clock_now();
        if (!until || cm->open_lookups != lookups)
            until = clock_earlier(now + SPIN_TIME, deadline);
        if (now >= until)
            return 0;
        if (!next_yield)
            next_yield = now + YIELD_INTERVAL;
        if (cm->shares_core || lookups || now >= next_yield) {
            sched_yield();
            cm->shares_core = clock_now() - now > LONE_YIELD_TIME;
            next_yield = now + YIELD_INTERVAL;
        }
    }
}

/* One turn, which sleeps no later than the deadline. */
static int gather(struct madrmpp_cm *cm, uint64_t deadline)
{
    const struct queued_event *last = cm->events ? cm->events->prev : NULL;
    const bool is_only_a_look = ++cm->rounds % ROUNDS_PER_POLL == 0;
    struct pollfd sources[SOURCES];
    int error;

    lookup_start_caching(cm);
    if (!is_only_a_look) {
        error = serve_eagerly(cm, last, deadline);
        if (error || has_news(cm, last))
            return error ? error : cm->failure;
    }
    list_sources(cm, sources);
    if (poll(sources, SOURCES,
             is_only_a_look || has_news(cm, last) ? 0 : sleep_limit(cm, deadline)) < 0)
        return -errno;
    if (sources[FROM_SA].revents || (cm->sa && !madrmpp_sa_timeout(cm->sa)))
        if ((error = madrmpp_sa_process(cm->sa)))
            return error;
    if (sources[FROM_VERBS].revents)
        serve_verbs(cm);
    error = cm->calls->serve(cm);
    return error ? error : cm->failure;
}

int madrmpp_cm_wait(struct madrmpp_cm *cm, struct madrmpp_cm_event *event, int timeout_ms)
{
    const uint64_t deadline = cm->events ? NEVER : clock_deadline(clock_now(), timeout_ms);

    while (!cm->events) {
        const int error = gather(cm, deadline);

        if (error)
            return error;
        if (!cm->events && clock_now() >= deadline)
            return -EAGAIN;
    }
    take(cm, cm->events, event);
    return 0;
}

int madrmpp_cm_process(struct madrmpp_cm *cm, struct madrmpp_cm_event *event)
{
    return madrmpp_cm_wait(cm, event, 0);
}

int madrmpp_cm_await(struct madrmpp_connection *connection, struct madrmpp_cm_event *event)
{
    struct madrmpp_cm_event unwanted;

    if (!event)
        event = &unwanted;
    for (;;) {
        while (take_for(connection, event))
            if (event->type != MADRMPP_CM_DELAYED)
                return event->error;

        const int error =
            connection->phase == PHASE_ENDED ? -ENOTCONN : gather(connection->cm, NEVER);
        if (error)
            return error;
    }
}

int madrmpp_cm_timeout(const struct madrmpp_cm *cm)
{
    return cm->events ? 0 : sleep_limit(cm, NEVER);
}

int madrmpp_cm_fd(struct madrmpp_cm *cm)
{
    struct pollfd sources[SOURCES];
    struct epoll_event readable = {.events = EPOLLIN};

    if (cm->epoll_fd >= 0)
        return cm->epoll_fd;

    const int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return -errno;
    list_sources(cm, sources);
    for (size_t i = 0; i < SOURCES; i++) {
        if (sources[i].fd >= 0 && epoll_ctl(fd, EPOLL_CTL_ADD, sources[i].fd, &readable)) {
            const int error = -errno;
            close(fd);
            return error;
        }
    }
    return cm->epoll_fd = fd;
}
