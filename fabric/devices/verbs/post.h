/* What ibv_post_send and the ibv_wr_ calls share. */
#ifndef FABRIC_DEVICES_VERBS_POST_H
#define FABRIC_DEVICES_VERBS_POST_H

#include "fabric/devices/verbs/objects.h"

/* They fill in a request, and return 0 or -errno. */
int post_describe(const struct qp *qp, const struct ibv_send_wr *work,
                  struct send_request *request);
int post_set_list(const struct qp *qp, struct send_request *request, const struct ibv_sge *list,
                  size_t count);
int post_add_inline(const struct qp *qp, struct send_request *request, const void *bytes,
                    size_t size);
int post_set_address(struct send_request *request, const struct ibv_ah *address, uint32_t qpn,
                     uint32_t qkey);

/* Posts requests that are filled in already, all or none. Takes the lock. */
int post_requests(struct qp *qp, const uint8_t *requests, uint32_t count);

#endif
