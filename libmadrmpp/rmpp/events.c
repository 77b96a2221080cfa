/* What the caller is told. */
#include "libmadrmpp/rmpp/engine.h"

static void lend_data(struct madrmpp_transfer *transfer, struct madrmpp_event *event)
{
    struct madrmpp_rmpp *engine = transfer->engine;

    engine->lent = receiver_hand_over(&transfer->receiver, &engine->common);
    memcpy(engine->lent.bytes, transfer->header, event->length);
    event->data = engine->lent.bytes + event->length;
    event->data_length = engine->lent.used - event->length;
    event->mad = engine->lent.bytes;
    event->length = engine->lent.used;
    event->total_bytes = transfer->receiver.total;
}

static void report(struct madrmpp_transfer *transfer, struct madrmpp_event *event)
{
    const size_t header_size = madrmpp_header_size(wire_get8(transfer->header, MAD_CLASS));

    *event = (struct madrmpp_event){
        .type = transfer->phase == SENDING     ? MADRMPP_EVENT_WRITABLE
                : transfer->phase == RECEIVING ? MADRMPP_EVENT_DATA
                                               : transfer->outcome,
        .error = transfer->error,
        .outgoing = transfer->kind != REQUEST_IN,
        .transfer = transfer,
        .context = transfer->context,
        .peer = transfer->peer,
        .mad = transfer->header,
        .length = header_size,
        .data = transfer->header + header_size,
        .total_bytes = MADRMPP_LENGTH_UNKNOWN,
    };
    if (transfer->receiver.buffer.bytes)
        lend_data(transfer, event);
    transfer->wants_room = false;
    transfer->reports = transfer->phase != ENDED;
    /* Behind the others, so that a busy stream starves none. */
    transfer_enqueue(transfer, QUEUE_EVENTS, false);
    transfer_settle(transfer);
}

static bool next_event(struct madrmpp_rmpp *engine, struct madrmpp_transfer *transfer,
                       struct madrmpp_event *event)
{
    if (engine->lent.bytes)
        receiver_recycle(&engine->common, &engine->lent);
    if (engine->reporter && engine->reporter->paused && !engine->reporter->reports)
        madrmpp_transfer_pause(engine->reporter, false);
    transfer_hold(&engine->reporter, transfer);
    if (transfer)
        report(transfer, event);
    return transfer;
}

bool madrmpp_rmpp_event(struct madrmpp_rmpp *engine, struct madrmpp_event *event)
{
    return next_event(engine, TAILQ_FIRST(&engine->queues[QUEUE_EVENTS]), event);
}

bool madrmpp_transfer_event(struct madrmpp_transfer *transfer, struct madrmpp_event *event)
{
    return next_event(transfer->engine, transfer_has_event(transfer) ? transfer : NULL, event);
}

void madrmpp_transfer_pause(struct madrmpp_transfer *transfer, bool paused)
{
    transfer->paused = paused;
    if (!transfer->reports && transfer_can_be_refused(transfer)) {
        transfer->receiver.holds_last_ack = paused;
        transfer->receiver.acks_due = !paused;
    }
    transfer_settle(transfer);
}

void madrmpp_transfer_set_context(struct madrmpp_transfer *transfer, void *context)
{
    transfer->context = context;
}
