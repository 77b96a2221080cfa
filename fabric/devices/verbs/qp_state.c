/* Changing a queue pair's state and attributes, with the checks that Linux makes for any adapter.
 */
#include "fabric/devices/verbs/traffic.h"

static bool names_what_exists(struct ibv_context *context, const struct ibv_qp_attr *wanted,
                              int mask)
{
    return !((mask & IBV_QP_PORT && context_port(context, wanted->port_num) == NO_INDEX) ||
             (mask & IBV_QP_PKEY_INDEX && wanted->pkey_index >= PKEY_TABLE_SIZE) ||
             (mask & IBV_QP_ALT_PATH && wanted->alt_pkey_index >= PKEY_TABLE_SIZE));
}

static bool leaves_by(const struct qp *qp, const struct ibv_ah_attr *path, uint8_t port_number)
{
    return address_is_valid(qp->verbs.context, path) && path->port_num == port_number;
}

static bool has_valid_paths(const struct qp *qp, const struct ibv_qp_attr *wanted, int mask)
{
    const uint8_t port_number =
        mask & IBV_QP_PORT ? wanted->port_num : qp->transport.attributes.port_num;

    return (!(mask & IBV_QP_AV) || leaves_by(qp, &wanted->ah_attr, port_number)) &&
           (!(mask & IBV_QP_ALT_PATH) || leaves_by(qp, &wanted->alt_ah_attr, wanted->alt_port_num));
}

void qp_send_responses(struct qp *qp)
{
    if (transport_has_responses(&qp->transport) || qp->adapter->holding == qp)
        transmit(qp);
}

void qp_catch_up(struct qp *qp)
{
    if (pair_can_receive(&qp->transport.pair))
        poll_adapter(qp->adapter);
    qp_send_responses(qp);
}

static int change(struct qp *qp, const struct ibv_qp_attr *wanted, int mask)
{
    const bool ends = mask & IBV_QP_STATE &&
                      (wanted->qp_state == IBV_QPS_ERR || wanted->qp_state == IBV_QPS_RESET);

    if (!names_what_exists(qp->verbs.context, wanted, mask))
        return -EINVAL;
    if (qp->adapter->carrier)
        return qp->adapter->carrier->modify(qp, wanted, mask);
    if (mask & (IBV_QP_RATE_LIMIT | IBV_QP_CAP))
        return -EOPNOTSUPP;
    if (!has_valid_paths(qp, wanted, mask))
        return -EINVAL;
    /* Linux keeps these for root, as it does umad. */
    if (mask & IBV_QP_QKEY && wanted->qkey & CONTROLLED_QKEY && qp->adapter->host->umad_forbidden)
        return -EPERM;
    if (qp->adapter->is_dead && !ends)
        return -EIO;
    if (ends)
        qp_catch_up(qp);
    qp_send_responses(qp);

    const int error = transport_modify(&qp->transport, wanted, (uint32_t)mask);

    if (error)
        return error;
    way_forget(qp);
    qp->verbs.state = qp->transport.pair.state;
    if (transport_has_requests(&qp->transport))
        transmit(qp);
    return 0;
}

int ibv_modify_qp(struct ibv_qp *handle, struct ibv_qp_attr *wanted, int mask)
{
    struct qp *qp = qp_of(handle);
    struct ibv_qp_attr completed = *wanted;

    /* As in Linux, a new address for a drained queue pair brings its port along. */
    if ((mask & (IBV_QP_AV | IBV_QP_PORT)) == IBV_QP_AV &&
        !(mask & IBV_QP_STATE && wanted->qp_state == IBV_QPS_RTR)) {
        completed.port_num = wanted->ah_attr.port_num;
        mask |= IBV_QP_PORT;
    }
    if (!adapter_enter(qp->adapter))
        return verbs_status(-EIO);

    const int error = change(qp, &completed, mask);

    adapter_leave(qp->adapter);
    return verbs_status(error);
}

int ibv_query_qp(struct ibv_qp *handle, struct ibv_qp_attr *attributes, int mask,
                 struct ibv_qp_init_attr *made)
{
    struct qp *qp = qp_of(handle);

    if (!adapter_enter(qp->adapter))
        return verbs_status(-EIO);
    transport_query(&qp->transport, attributes);
    adapter_leave(qp->adapter);
    if (mask & IBV_QP_STATE)
        handle->state = attributes->qp_state;
    *made = (struct ibv_qp_init_attr){
        .qp_context = handle->qp_context,
        .send_cq = handle->send_cq,
        .recv_cq = handle->recv_cq,
        .srq = handle->srq,
        .cap = attributes->cap,
        .qp_type = handle->qp_type,
        .sq_sig_all = qp->always_flags != 0,
    };
    return 0;
}
