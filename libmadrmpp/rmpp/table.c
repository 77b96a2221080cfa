#include "libmadrmpp/rmpp/engine.h"

#include <stdlib.h>

static void make_key(struct transfer_key *key, const struct madrmpp_rmpp *engine,
                     enum transfer_kind kind, const struct madrmpp_address *peer,
                     const uint8_t *mad)
{
    memset(key, 0, sizeof *key);
    key->kind = (uint8_t)kind;
    key->mgmt_class = wire_get8(mad, MAD_CLASS);
    key->tid = kind == REQUEST_OUT ? wire_get(mad, MAD_TID_LOW) : wire_get(mad, MAD_TID);
    if (kind == REQUEST_OUT &&
        (engine->common.options.any_responder || key->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE))
        return;
    if (peer->has_grh)
        key->peer.gid = peer->gid;
    /* The answer to what we send may come back through another router. */
    if (kind == REQUEST_IN || !peer->has_grh)
        key->peer.lid = peer->lid;
    if (kind == REQUEST_IN)
        key->qpn = peer->qpn;
}

struct madrmpp_transfer *table_find(const struct madrmpp_rmpp *engine, enum transfer_kind kind,
                                    const struct madrmpp_address *peer, const uint8_t *mad)
{
    struct madrmpp_transfer *found;
    struct transfer_key key;

    make_key(&key, engine, kind, peer, mad);
    HASH_FIND(hh, engine->table, &key, sizeof key, found);
    return found;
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
    make_key(&transfer->key, engine, transfer->kind, &transfer->peer, transfer->header);
    HASH_ADD(hh, engine->table, key, sizeof transfer->key, transfer);
    transfer->in_table = transfer->hh.tbl;
    return transfer->in_table ? 0 : -ENOMEM;
}

void table_remove(struct madrmpp_transfer *transfer)
{
    if (transfer->in_table)
        HASH_DEL(transfer->engine->table, transfer);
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
