/* The rest of libibverbs' calls that take our objects. Its own would take them for the kernel's. */
#include "fabric/devices/verbs/objects.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter): libibverbs' prototypes.

struct ibv_context *ibv_import_device(int fd)
{
    return verbs_null(-EOPNOTSUPP);
}

struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
    return verbs_null(-EOPNOTSUPP);
}

struct ibv_mr *ibv_import_mr(struct ibv_pd *domain, uint32_t handle)
{
    return verbs_null(-EOPNOTSUPP);
}

struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t handle)
{
    return verbs_null(-EOPNOTSUPP);
}

/* Nothing was imported, so these have nothing to release. */
void ibv_unimport_pd(struct ibv_pd *domain)
{
}

void ibv_unimport_mr(struct ibv_mr *region)
{
}

void ibv_unimport_dm(struct ibv_dm *memory)
{
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *domain, uint64_t offset, size_t length,
                                 uint64_t start, int fd, int access)
{
    return verbs_null(-EOPNOTSUPP);
}

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    return verbs_status(-EOPNOTSUPP);
}

int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece)
{
    return verbs_status(-EOPNOTSUPP);
}

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context, struct ibv_ah_attr *attributes,
                                uint8_t mac[ETHERNET_LL_SIZE], uint16_t *vlan)
{
    return -verbs_status(-EOPNOTSUPP);
}

/* Only the end of a Write is sure to be written last. */
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags)
{
    return 0;
}

// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
