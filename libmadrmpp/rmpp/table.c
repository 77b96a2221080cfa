#include "libmadrmpp/rmpp/engine.h"

#include <stdlib.h>

/* With many transfers, each step along a chain misses the cache, so chains are kept short. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U

static inline struct transfer_key make_key(const struct madrmpp_rmpp *engine,
                                           enum transfer_kind kind,
                                           const struct madrmpp_address *peer, const uint8_t *mad)
{
    const uint64_t mgmt_class = wire_get(mad, MAD_CLASS);
    struct transfer_key key = {
        .tid = kind == REQUEST_OUT ? wire_get(mad, MAD_TID_LOW) : wire_get(mad, MAD_TID),
        .kind_class_and_qpn =
            (uint64_t)kind << 40 | mgmt_class << 32 | (kind == REQUEST_IN ? peer->qpn : 0),
    };

    if (kind == REQUEST_OUT &&
        (engine->common.options.any_responder || mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE))
        return key;
    if (peer->has_grh)
        memcpy(key.peer.gid, &peer->gid, sizeof key.peer.gid);
    /* The answer to what we send may come back through another router. */
    if (kind == REQUEST_IN || !peer->has_grh)
        key.peer.lid = peer->lid;
    return key;
}

static bool same_key(const struct transfer_key *one, const struct transfer_key *other)
{
    return one->tid == other->tid && one->kind_class_and_qpn == other->kind_class_and_qpn &&
           one->peer.lid == other->peer.lid && one->peer.gid[0] == other->peer.gid[0] &&
           one->peer.gid[1] == other->peer.gid[1];
}

struct madrmpp_transfer *table_find(struct madrmpp_rmpp *engine, enum transfer_kind kind,
                                    const struct madrmpp_address *peer, const uint8_t *mad)
{
    const struct transfer_key key = make_key(engine, kind, peer, mad);

    if (!engine->found || !same_key(&key, &engine->found->key))
        HASH_FIND(hh, engine->table, &key, sizeof key, engine->found);
    return engine->found;
}

int table_add(struct madrmpp_transfer *transfer)
{
    struct madrmpp_rmpp *engine = transfer->engine;
    struct madrmpp_transfer *old =
        table_find(engine, transfer->kind, &transfer->peer, transfer->header);

    if (old && old->phase != ENDED)
        return -EEXIST;
    if (old) {
        table_remove(old);
        transfer_settle(old);
    }
    transfer->key = make_key(engine, transfer->kind, &transfer->peer, transfer->header);
    HASH_ADD(hh, engine->table, key, sizeof transfer->key, transfer);
    transfer->in_table = transfer->hh.tbl;
    if (!transfer->in_table)
        return -ENOMEM;
    engine->found = transfer;
    return 0;
}

void table_remove(struct madrmpp_transfer *transfer)
{
    if (transfer->in_table)
        HASH_DEL(transfer->engine->table, transfer);
    if (transfer->engine->found == transfer)
        transfer->engine->found = NULL;
    transfer->in_table = false;
}

int table_join_peer(struct madrmpp_transfer *transfer)
{
    struct madrmpp_rmpp *engine = transfer->engine;
    struct peer_count *count;

    HASH_FIND(hh, engine->peers, &transfer->key.peer, sizeof count->key, count);
    if (!count) {
        if (!(count = calloc(1, sizeof *count)))
            return -ENOMEM;
        count->key = transfer->key.peer;
        HASH_ADD(hh, engine->peers, key, sizeof count->key, count);
        if (!count->hh.tbl) {
            free(count);
            return -ENOMEM;
        }
    }
    transfer->peer_count = count;
    return ++count->transfers > engine->common.options.max_peer_transfers
               ? MADRMPP_ERR_TOO_MANY_TRANSFERS
               : 0;
}

void table_leave_peer(struct madrmpp_transfer *transfer)
{
    struct peer_count *count = transfer->peer_count;

    transfer->peer_count = NULL;
    if (!count || --count->transfers)
        return;
    HASH_DEL(transfer->engine->peers, count);
    free(count);
}
