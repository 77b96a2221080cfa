/* A query's life: its number, its turn among those in flight, its deadline and its end. */
#include <stdlib.h>

#include <infiniband/umad_sa.h>
#include <utlist.h>

#include "sa_client/client.h"

enum {
    MAX_REQUESTS = 1 << 20
};

int sa_request_new(struct madrmpp_sa *sa, int timeout_ms, const struct madrmpp_sa_handler *handler,
                   struct sa_request **created)
{
    if (sa->is_closing)
        return -ECANCELED;
    if (HASH_COUNT(sa->requests) >= MAX_REQUESTS)
        return -ENOBUFS;

    struct sa_request *request = calloc(1, sizeof *request);
    if (!request)
        return -ENOMEM;
    request->sa = sa;
    request->number = ++sa->last_number;
    request->timeout_ms = timeout_ms;
    request->deadline = sa_deadline(clock_now(), timeout_ms);
    if (handler)
        request->handler = *handler;
    HASH_ADD(hh, sa->requests, number, sizeof request->number, request);
    if (!request->hh.tbl) {
        free(request);
        return -ENOMEM;
    }
    timers_set(&sa->timers, &request->timer, request->deadline);
    *created = request;
    return 0;
}

struct sa_request *sa_request_find(const struct madrmpp_sa *sa, int64_t number)
{
    struct sa_request *request;

    HASH_FIND(hh, sa->requests, &number, sizeof number, request);
    return request;
}

static void fill_places(struct madrmpp_sa *sa)
{
    while (sa->queue && sa->in_flight < sa->options.max_in_flight) {
        struct sa_request *request = sa->queue;

        DL_DELETE(sa->queue, request);
        sa->in_flight++;
        sa_exchange_send_anew(request);
    }
}

int64_t sa_request_submit(struct sa_request *request, struct madrmpp_header header,
                          uint64_t components, size_t data_length)
{
    struct madrmpp_sa *sa = request->sa;

    header.mgmt_class = UMAD_CLASS_SUBN_ADM;
    header.class_version = UMAD_SA_CLASS_VERSION;
    request->length = madrmpp_header_encode(&header, request->mad) + data_length;
    wire_put(request->mad, SA_SM_KEY, sa->options.sm_key);
    wire_put(request->mad, SA_COMPONENT_MASK, components);
    if (header.rmpp)
        wire_put(request->mad, SA_ATTRIBUTE_OFFSET, data_length / 8);

    if (request->is_helper) {
        /* It cannot wait for a place: those in flight may be waiting for it. */
        sa->in_flight++;
        sa_exchange_send_anew(request);
    } else {
        request->state = REQUEST_QUEUED;
        DL_APPEND(sa->queue, request);
        fill_places(sa);
    }
    return request->number;
}

/* NOLINTNEXTLINE(misc-no-recursion): a helper has no helper. */
void sa_request_end(struct sa_request *request, int status)
{
    struct madrmpp_sa *sa = request->sa;

    if (request->state == REQUEST_ENDED)
        return;
    if (request->state == REQUEST_QUEUED)
        DL_DELETE(sa->queue, request);
    else if (request->state != REQUEST_PASSIVE)
        sa->in_flight--;
    if (request->transfer)
        madrmpp_transfer_cancel(request->transfer);
    request->state = REQUEST_ENDED;
    timers_cancel(&sa->timers, &request->timer);
    HASH_DELETE(hh, sa->requests, request);
    LL_PREPEND(sa->ended, request);

    struct sa_request *helper = request->helper ? sa_request_find(sa, request->helper) : NULL;
    if (helper)
        sa_request_end(helper, -ECANCELED);
    if (request->handler.done)
        request->handler.done(request->handler.context, status);
}

void sa_request_await_helper(struct sa_request *request, int64_t helper)
{
    request->helper = helper;
    if (helper < 0)
        sa_request_end(request, (int)helper);
}

int madrmpp_sa_cancel(struct madrmpp_sa *sa, int64_t query)
{
    struct sa_request *request = sa_request_find(sa, query);

    if (!request)
        return -ENOENT;
    sa_request_end(request, -ECANCELED);
    return 0;
}

void sa_requests_end_all(struct madrmpp_sa *sa, int status)
{
    sa->is_closing = true;
    while (sa->requests)
        sa_request_end(sa->requests, status);
    sa->is_closing = false;
}

static void expire(struct sa_request *request)
{
    const int trouble = request->trouble ? request->trouble : request->sa->trouble;

    sa_request_end(request, trouble ? trouble : -ETIMEDOUT);
}

void sa_requests_advance(struct madrmpp_sa *sa)
{
    const uint64_t now = clock_now();
    struct sa_request *request;

    while (timers_deadline(&sa->timers) <= now) {
        request = (struct sa_request *)sa->timers.first;
        if (request->deadline <= now)
            expire(request);
        else
            sa_exchange_send_anew(request);
    }
    fill_places(sa);
    while ((request = sa->ended)) {
        sa->ended = request->next;
        free(request);
    }
}
