#include "fabric/state/qpn.h"

uint32_t qpn_claim_block(const struct fabric *fabric, endpoint_id owner)
{
    /* Blocks are taken in turn, so that a late packet seldom finds a new QP at its number. */
    for (uint32_t tries = 0; tries < 2 * MAX_QPN_BLOCKS; tries++) {
        const uint32_t block =
            atomic_fetch_add(&fabric->header->next_qpn_block, 1) % MAX_QPN_BLOCKS;
        endpoint_id nobody = 0;

        /* Block 0 holds QP0 and QP1. */
        if (block && atomic_compare_exchange_strong(&fabric->qpn_blocks[block], &nobody, owner))
            return block * QPN_BLOCK_SIZE;
    }
    return 0;
}

void qpn_release_blocks(const struct fabric *fabric, endpoint_id owner)
{
    const uint32_t used = atomic_load(&fabric->header->next_qpn_block);

    for (uint32_t block = 0; block < MAX_QPN_BLOCKS && block < used; block++)
        if (atomic_load(&fabric->qpn_blocks[block]) == owner)
            atomic_store(&fabric->qpn_blocks[block], 0);
}
