/* Posting work. */
#include "fabric/devices/verbs/post.h"

#include "fabric/devices/verbs/traffic.h"

enum {
    KNOWN_FLAGS = IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE,
    OPCODE_LIMIT = 32,
};

int post_set_list(const struct qp *qp, struct send_request *request, const struct ibv_sge *list,
                  size_t count)
{
    if (count > qp->transport.pair.sends.max_scatter)
        return -EINVAL;
    request->length = list_copy(request->list, list, (uint32_t)count);
    return 0;
}

int post_add_inline(const struct qp *qp, struct send_request *request, const void *bytes,
                    size_t size)
{
    if (opcode_fetches(request->opcode))
        return -EINVAL;
    if (size > qp->transport.pair.sends.max_inline - request->length)
        return -ENOMEM;
    if (size)
        copy_bytes((uint8_t *)request->list + request->length, bytes, (uint32_t)size);
    request->length += (uint32_t)size;
    request->flags |= IBV_SEND_INLINE;
    return 0;
}

int post_set_address(struct send_request *request, const struct ibv_ah *address, uint32_t qpn,
                     uint32_t qkey)
{
    if (!address)
        return -EINVAL;
    request->to = CONTAINER(address, const struct address, verbs)->to;
    request->to.qpn = qpn & MULTICAST_QPN;
    request->to.qkey = qkey;
    return 0;
}

static int describe_binding(const struct ibv_send_wr *work, struct send_request *request)
{
    const struct ibv_mw *window = work->bind_mw.mw;
    const struct ibv_mw_bind_info *place = &work->bind_mw.bind_info;

    if (!window || (place->length && !place->mr))
        return -EINVAL;
    request->binding = (struct window_binding){
        .start = place->addr,
        .length = place->length,
        .window = window->handle,
        .new_key = work->bind_mw.rkey,
        .region = place->mr ? place->mr->lkey : 0,
        .rights = place->mw_access_flags,
        .kind = window->type == IBV_MW_TYPE_1 ? GRANT_WINDOW_1 : GRANT_WINDOW_2,
    };
    return 0;
}

static void describe_atomic(const struct ibv_send_wr *work, struct send_request *request)
{
    const bool swaps = work->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

    request->remote.address = work->wr.atomic.remote_addr;
    request->remote.key = work->wr.atomic.rkey;
    request->remote.operands[0] = swaps ? work->wr.atomic.swap : work->wr.atomic.compare_add;
    request->remote.operands[1] = work->wr.atomic.compare_add;
}

/* All but its data and a datagram's address. */
int post_describe(const struct qp *qp, const struct ibv_send_wr *work, struct send_request *request)
{
    if ((uint32_t)work->opcode >= OPCODE_LIMIT)
        return qp->adapter->carrier ? qp->adapter->carrier->describe_request(qp, work, request)
                                    : -EOPNOTSUPP;
    if (!(qp->opcodes >> work->opcode & 1))
        return work->opcode > IBV_WR_SEND_WITH_INV ? -EOPNOTSUPP : -EINVAL;
    if (work->send_flags & ~(uint32_t)KNOWN_FLAGS)
        return -EOPNOTSUPP;
    request->id = work->wr_id;
    request->length = 0;
    request->opcode = (uint8_t)work->opcode;
    request->flags = (uint8_t)((work->send_flags & ~(uint32_t)IBV_SEND_INLINE) | qp->always_flags);
    request->immediate = work->imm_data;
    if (work->opcode == IBV_WR_BIND_MW)
        return describe_binding(work, request);
    if (opcode_is_atomic(work->opcode)) {
        describe_atomic(work, request);
    } else {
        request->remote.address = work->wr.rdma.remote_addr;
        request->remote.key = work->wr.rdma.rkey;
    }
    return 0;
}

static int fill(const struct qp *qp, const struct ibv_send_wr *work, struct send_request *request)
{
    int error = post_describe(qp, work, request);

    if (!error && qp->verbs.qp_type == IBV_QPT_UD)
        error = post_set_address(request, work->wr.ud.ah, work->wr.ud.remote_qpn,
                                 work->wr.ud.remote_qkey);
    if (error || opcode_is_local(work->opcode))
        return error;
    if (!(work->send_flags & IBV_SEND_INLINE) || opcode_fetches(work->opcode))
        return post_set_list(qp, request, work->sg_list, (size_t)work->num_sge);
    if ((uint32_t)work->num_sge > qp->transport.pair.sends.max_scatter)
        return -EINVAL;
    for (int i = 0; !error && i < work->num_sge; i++)
        error = post_add_inline(qp, request, (const void *)(uintptr_t)work->sg_list[i].addr,
                                work->sg_list[i].length);
    return error;
}

static int check_room(const struct pair *pair, uint32_t count)
{
    if (pair->state < IBV_QPS_RTS)
        return -EINVAL;
    return send_queue_has_slot(&pair->sends, pair->sends.tail + count - 1) ? 0 : -ENOMEM;
}

static void ring_doorbell(struct qp *qp)
{
    if (qp->transport.pair.state >= IBV_QPS_SQE) {
        pair_flush(&qp->transport.pair);
        return;
    }
    if (qp->adapter->carrier) {
        qp->adapter->carrier->post(qp);
        return;
    }
    transmit(qp);
    if (qp->adapter->endpoint.sent_to_self)
        endpoint_advance(&qp->adapter->endpoint);
}

__attribute__((flatten)) static int post_send(struct ibv_qp *handle, struct ibv_send_wr *work,
                                              struct ibv_send_wr **bad)
{
    struct qp *qp = qp_of(handle);
    struct send_queue *sends = &qp->transport.pair.sends;
    int error = -EIO;

    if (adapter_enter(qp->adapter)) {
        for (error = 0; work; work = work->next, sends->tail++)
            if ((error = check_room(&qp->transport.pair, 1)) ||
                (error = fill(qp, work, send_queue_at(sends, sends->tail))))
                break;
        ring_doorbell(qp);
        adapter_leave(qp->adapter);
    }
    if (error)
        *bad = work;
    return verbs_status(error);
}

int post_requests(struct qp *qp, const uint8_t *requests, uint32_t count)
{
    struct send_queue *sends = &qp->transport.pair.sends;

    if (!adapter_enter(qp->adapter))
        return -EIO;

    const int error = check_room(&qp->transport.pair, count);

    for (uint32_t i = 0; !error && i < count; i++)
        memcpy(send_queue_at(sends, sends->tail++), requests + (size_t)i * sends->stride,
               sends->stride);
    ring_doorbell(qp);
    adapter_leave(qp->adapter);
    return error;
}

static int post_receive(struct ibv_qp *handle, struct ibv_recv_wr *work, struct ibv_recv_wr **bad)
{
    struct qp *qp = qp_of(handle);
    struct pair *pair = &qp->transport.pair;
    int error = -EIO;

    if (adapter_enter(qp->adapter)) {
        error = pair->state == IBV_QPS_RESET || handle->srq
                    ? -EINVAL
                    : receive_queue_post_all(&pair->own_receives, &work);
        if (pair->state == IBV_QPS_ERR)
            pair_flush(pair);
        adapter_leave(qp->adapter);
    }
    if (error)
        *bad = work;
    return verbs_status(error);
}

static int bind_window(struct ibv_qp *qp, struct ibv_mw *window, struct ibv_mw_bind *binding)
{
    struct ibv_send_wr *bad,
        work = {
            .wr_id = binding->wr_id,
            .opcode = IBV_WR_BIND_MW,
            .send_flags = binding->send_flags,
            .bind_mw = {window, ibv_inc_rkey(window->rkey), binding->bind_info},
        };
    const int error = post_send(qp, &work, &bad);

    if (!error)
        window->rkey = work.bind_mw.rkey;
    return error;
}

void post_add_calls(struct verbs_context *calls)
{
    calls->context.ops.post_send = post_send;
    calls->context.ops.post_recv = post_receive;
    calls->context.ops.bind_mw = bind_window;
}
