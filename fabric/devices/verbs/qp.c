/* Queue pairs: making and destroying them. None of it needs a system call. */
#include <stdlib.h>

#include "fabric/devices/verbs/traffic.h"

/* These flags have a bit for each enum ibv_wr_opcode. */
enum {
    UD_OPCODES = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
    UC_OPCODES = UD_OPCODES | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
                 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW,
    RC_OPCODES = UC_OPCODES | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_SEND_WITH_INV,
    KNOWN_MEMBERS =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
};

void qp_raise(struct qp *qp, enum ibv_event_type event)
{
    events_add(&context_of(qp->verbs.context)->events,
               (struct ibv_async_event){.element.qp = &qp->verbs, .event_type = event},
               &qp->async_events);
}

static void announce(struct pair *pair, enum ibv_event_type event)
{
    struct qp *qp = CONTAINER(pair, struct qp, transport.pair);

    if (event == IBV_EVENT_PATH_MIG)
        way_forget(qp);
    qp_raise(qp, event);
}

void qp_fail(struct qp *qp)
{
    if (qp->carried)
        qp->adapter->carrier->disconnect(qp);
    transport_modify(&qp->transport, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
}

static uint32_t opcodes_of(struct ibv_context *context, enum ibv_qp_type type)
{
    const struct carrier *carrier = context_of(context)->adapter->carrier;

    if (carrier)
        return carrier->opcodes_of(type);
    if (type == IBV_QPT_RC)
        return RC_OPCODES;
    if (type == IBV_QPT_UC)
        return UC_OPCODES;
    return type == IBV_QPT_UD ? UD_OPCODES : 0;
}

static uint32_t create_flags(const struct ibv_qp_init_attr_ex *wanted)
{
    return wanted->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? wanted->create_flags : 0;
}

static int check_wanted(struct ibv_context *context, const struct ibv_qp_init_attr_ex *wanted)
{
    const uint64_t opcodes = opcodes_of(context, wanted->qp_type);
    const struct ibv_qp_cap *size = &wanted->cap;

    if (!opcodes || wanted->comp_mask & ~(uint32_t)KNOWN_MEMBERS ||
        create_flags(wanted) & ~(uint32_t)IBV_QP_CREATE_BLOCK_SELF_MCAST_LB ||
        (wanted->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS && wanted->send_ops_flags & ~opcodes))
        return -EOPNOTSUPP;
    if (!(wanted->comp_mask & IBV_QP_INIT_ATTR_PD) || !wanted->pd || !wanted->send_cq ||
        !wanted->recv_cq || size->max_send_wr > MAX_QUEUE_DEPTH ||
        size->max_send_sge > MAX_SCATTER || size->max_inline_data > MAX_INLINE ||
        (!wanted->srq && (size->max_recv_wr > MAX_QUEUE_DEPTH || size->max_recv_sge > MAX_SCATTER)))
        return -EINVAL;
    return 0;
}

static void describe(struct qp *qp, const struct ibv_qp_init_attr_ex *wanted)
{
    struct pair *pair = &qp->transport.pair;

    qp->verbs = (struct ibv_qp){
        .context = wanted->pd->context,
        .qp_context = wanted->qp_context,
        .pd = wanted->pd,
        .send_cq = wanted->send_cq,
        .recv_cq = wanted->recv_cq,
        .srq = wanted->srq,
        .qp_type = wanted->qp_type,
    };
    qp->opcodes = opcodes_of(qp->verbs.context, wanted->qp_type);
    qp->always_flags = wanted->sq_sig_all ? IBV_SEND_SIGNALED : 0;
    qp->ignores_own_multicast = create_flags(wanted);
    if (wanted->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
        batch_extend(qp);
    pair->type = wanted->qp_type;
    pair->protection = (struct protection){.keys = &qp->adapter->keys, .domain = wanted->pd};
    pair->sends.completions = &cq_of(wanted->send_cq)->queue;
    pair->receive_completions = &cq_of(wanted->recv_cq)->queue;
    pair->receives = wanted->srq ? &srq_of(wanted->srq)->queue : NULL;
    pair->tell = announce;
    transport_init(&qp->transport);
}

static bool parts_belong(const struct qp *qp)
{
    const struct ibv_qp *verbs = &qp->verbs;

    /* In a child of fork, a context holds objects of two adapters. */
    return verbs->send_cq->context == verbs->context && verbs->recv_cq->context == verbs->context &&
           cq_of(verbs->send_cq)->adapter == qp->adapter &&
           cq_of(verbs->recv_cq)->adapter == qp->adapter &&
           (!verbs->srq ||
            (verbs->srq->context == verbs->context && srq_of(verbs->srq)->adapter == qp->adapter));
}

static void count_users(const struct qp *qp, int change)
{
    cq_of(qp->verbs.send_cq)->users += (uint32_t)change;
    cq_of(qp->verbs.recv_cq)->users += (uint32_t)change;
    context_of(qp->verbs.context)->qp_count += (uint32_t)change;
    if (qp->verbs.srq)
        srq_of(qp->verbs.srq)->users += (uint32_t)change;
}

static int enlist(struct qp *qp, const struct ibv_qp_cap *size)
{
    struct adapter *adapter = qp->adapter;
    struct pair *pair = &qp->transport.pair;

    if (adapter->is_dead || !parts_belong(qp))
        return adapter->is_dead ? -EIO : -EINVAL;
    if (domain_admit(domain_of(qp->verbs.pd), OBJECT_QP))
        return -ENOMEM;
    if (pair_init(pair, size) ||
        !(qp->verbs.qp_num = numbers_take(&adapter->numbers, &adapter->endpoint, qp))) {
        pair_free(pair);
        domain_release(domain_of(qp->verbs.pd), OBJECT_QP);
        return -ENOMEM;
    }
    pair->protection.qpn = qp->verbs.handle = qp->verbs.qp_num;
    count_users(qp, 1);
    return 0;
}

static struct ibv_qp *create_extended(struct ibv_context *context,
                                      struct ibv_qp_init_attr_ex *wanted)
{
    int error = check_wanted(context, wanted);
    struct ibv_qp_attr made;

    if (error || wanted->pd->context != context)
        return verbs_null(error ? error : -EINVAL);

    struct qp *qp = calloc(1, sizeof(*qp));

    if (!qp || !(qp->adapter = domain_enter(domain_of(wanted->pd)))) {
        free(qp);
        return NULL;
    }
    describe(qp, wanted);
    error = enlist(qp, &wanted->cap);
    transport_query(&qp->transport, &made);
    adapter_leave(qp->adapter);
    if (error) {
        free(qp);
        return verbs_null(error);
    }
    wanted->cap = made.cap;
    return &qp->verbs;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted)
{
    struct ibv_qp_init_attr_ex extended = {
        .qp_context = wanted->qp_context,
        .send_cq = wanted->send_cq,
        .recv_cq = wanted->recv_cq,
        .srq = wanted->srq,
        .cap = wanted->cap,
        .qp_type = wanted->qp_type,
        .sq_sig_all = wanted->sq_sig_all,
        .comp_mask = IBV_QP_INIT_ATTR_PD,
        .pd = domain,
    };
    struct ibv_qp *qp = create_extended(domain->context, &extended);

    wanted->cap = extended.cap;
    return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *handle)
{
    struct ibv_qp_ex *extended = &qp_of(handle)->extended;

    return extended->wr_start ? extended : NULL;
}

void qp_retire(struct qp *qp)
{
    if (qp->carried)
        qp->adapter->carrier->disconnect(qp);
    qp_send_responses(qp);
    if (qp->groups)
        multicast_leave_all(qp);
    transmit_cancel(qp);
    adapter_deactivate(qp);
    numbers_return(&qp->adapter->numbers, qp->verbs.qp_num);
    events_withdraw(&context_of(qp->verbs.context)->events, &qp->async_events);
    count_users(qp, -1);
    domain_release(domain_of(qp->verbs.pd), OBJECT_QP);
    transport_free(&qp->transport);
    pair_free(&qp->transport.pair);
    free(qp->way.route);
    free(qp->batch.requests);
}

int ibv_destroy_qp(struct ibv_qp *handle)
{
    struct qp *qp = qp_of(handle);

    if (!adapter_enter(qp->adapter))
        return 0;
    if (qp->groups) {
        adapter_leave(qp->adapter);
        return verbs_status(-EBUSY);
    }
    qp_catch_up(qp);
    qp_retire(qp);
    adapter_leave(qp->adapter);
    events_await_acknowledgement(ACKNOWLEDGEMENTS(handle, events_completed), qp->async_events);
    free(qp);
    return 0;
}

void qp_add_calls(struct verbs_context *calls)
{
    calls->create_qp_ex = create_extended;
}
