/* Shared receive queues. */
#include <stdlib.h>

#include "fabric/devices/verbs/objects.h"

static void announce_limit(struct receive_queue *queue)
{
    struct srq *srq = CONTAINER(queue, struct srq, queue);
    const struct ibv_async_event event = {.element.srq = &srq->verbs,
                                          .event_type = IBV_EVENT_SRQ_LIMIT_REACHED};

    events_add(&context_of(srq->verbs.context)->events, event, &srq->async_events);
}

static int admit_srq(struct srq *srq)
{
    struct domain *domain = domain_of(srq->verbs.pd);

    if (!(srq->adapter = domain_enter(domain)))
        return -errno;
    srq->queue.protection = (struct protection){.keys = &srq->adapter->keys, .domain = domain};

    const int error = domain_admit(domain, OBJECT_SRQ);

    adapter_leave(srq->adapter);
    return error;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *domain, struct ibv_srq_init_attr *wanted)
{
    struct ibv_srq_attr *size = &wanted->attr;

    if (!size->max_wr || size->max_wr > MAX_QUEUE_DEPTH || size->max_sge > MAX_SCATTER)
        return verbs_null(-EINVAL);

    struct srq *srq = malloc(sizeof(*srq));

    if (!srq)
        return NULL;
    *srq = (struct srq){
        .verbs = {.context = domain->context, .srq_context = wanted->srq_context, .pd = domain},
        .queue.reached = announce_limit,
    };

    int error = receive_queue_resize(&srq->queue, size->max_wr, size->max_sge);

    if (error || (error = admit_srq(srq))) {
        free(srq->queue.slots);
        free(srq);
        return verbs_null(error);
    }
    size->max_sge = srq->queue.max_scatter;
    return &srq->verbs;
}

static int change_srq(struct receive_queue *queue, const struct ibv_srq_attr *wanted, int mask)
{
    const uint32_t depth = mask & IBV_SRQ_MAX_WR ? wanted->max_wr : queue->depth;
    const uint32_t limit = mask & IBV_SRQ_LIMIT ? wanted->srq_limit : queue->limit;

    if (mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT) || !depth || depth > MAX_QUEUE_DEPTH ||
        depth < queue->tail - queue->head || limit > depth)
        return -EINVAL;
    if (depth != queue->depth && receive_queue_resize(queue, depth, queue->max_scatter))
        return -ENOMEM;
    queue->limit = limit;
    return 0;
}

int ibv_modify_srq(struct ibv_srq *handle, struct ibv_srq_attr *wanted, int mask)
{
    struct srq *srq = srq_of(handle);

    if (!adapter_enter(srq->adapter))
        return verbs_status(-EIO);

    const int error = change_srq(&srq->queue, wanted, mask);

    adapter_leave(srq->adapter);
    return verbs_status(error);
}

int ibv_query_srq(struct ibv_srq *handle, struct ibv_srq_attr *attributes)
{
    const struct srq *srq = srq_of(handle);

    if (!adapter_enter(srq->adapter))
        return verbs_status(-EIO);
    *attributes = (struct ibv_srq_attr){srq->queue.depth, srq->queue.max_scatter, srq->queue.limit};
    adapter_leave(srq->adapter);
    return 0;
}

int ibv_destroy_srq(struct ibv_srq *handle)
{
    struct srq *srq = srq_of(handle);

    if (!adapter_enter(srq->adapter))
        return 0;
    if (srq->users) {
        adapter_leave(srq->adapter);
        return verbs_status(-EBUSY);
    }
    events_withdraw(&context_of(handle->context)->events, &srq->async_events);
    domain_release(domain_of(handle->pd), OBJECT_SRQ);
    adapter_leave(srq->adapter);
    events_await_acknowledgement(ACKNOWLEDGEMENTS(handle, events_completed), srq->async_events);
    free(srq->queue.slots);
    free(srq);
    return 0;
}

static int post_shared(struct ibv_srq *handle, struct ibv_recv_wr *work, struct ibv_recv_wr **bad)
{
    struct srq *srq = srq_of(handle);
    int error = -EIO;

    if (adapter_enter(srq->adapter)) {
        error = receive_queue_post_all(&srq->queue, &work);
        adapter_leave(srq->adapter);
    }
    if (error)
        *bad = work;
    return verbs_status(error);
}

void srq_add_calls(struct verbs_context *calls)
{
    calls->context.ops.post_srq_recv = post_shared;
}
