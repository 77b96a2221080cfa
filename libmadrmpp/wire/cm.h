/* The connection manager's messages. Attributes have libibumad's names (UMAD_CM_ATTR_REQ). */
#ifndef LIBMADRMPP_WIRE_CM_H
#define LIBMADRMPP_WIRE_CM_H

#include <infiniband/umad_cm.h>

#include <madrmpp/address.h>

#include "libmadrmpp/wire/mad.h"
#include "libmadrmpp/wire/record.h"

enum {
    CM_CLASS_VERSION = 2,
    CM_BODY_SIZE = MAD_SIZE - MAD_HEADER_SIZE,
    CM_INFO_SIZE = 72,
};

/* What an MRA or a REJ answers. */
enum cm_subject {
    CM_SUBJECT_REQ,
    CM_SUBJECT_REP,
    CM_SUBJECT_OTHER,
};

/* In a message, "local" is the sender's end and "remote" the receiver's. */
struct cm_path {
    struct madrmpp_gid local_gid;
    struct madrmpp_gid remote_gid;
    uint32_t flow_label;
    uint16_t local_lid;
    uint16_t remote_lid;
    uint8_t rate;
    uint8_t tclass;
    uint8_t hop_limit;
    uint8_t sl;
    uint8_t subnet_local;
    uint8_t ack_timeout;
};

/* Any message. Its layout says which members it has; decoding leaves the others zero. */
struct cm_message {
    uint64_t tid;
    uint64_t service_id;
    uint64_t ca_guid;
    uint32_t local_id;
    uint32_t remote_id; /* A SIDR_REP's request ID. */
    uint32_t qkey;
    uint32_t qpn; /* The sender's, in a REQ, REP or SIDR_REP. */
    uint32_t remote_qpn;
    uint32_t start_psn;
    uint16_t attribute;
    uint16_t pkey;
    uint16_t reason;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t remote_cm_timeout;
    uint8_t local_cm_timeout;
    uint8_t service_timeout;
    uint8_t max_cm_retries;
    uint8_t transport;
    uint8_t extended_transport;
    uint8_t flow_control;
    uint8_t retry_count;
    uint8_t rnr_retry_count;
    uint8_t mtu;
    uint8_t srq;
    uint8_t target_ack_delay;
    uint8_t failover;
    uint8_t subject;
    uint8_t status;
    uint8_t info_length;
    struct cm_path primary;
    struct cm_path alternate;
    uint8_t info[CM_INFO_SIZE];
    const uint8_t *private_data; /* Decoding points this into the MAD. */
    size_t private_size;
};

struct cm_layout {
    const char *name;          /* Such as "REQ". */
    struct wire_record fields; /* Of struct cm_message. Private data fills the rest of the MAD. */
};

/* NULL for an attribute that is no CM message. */
const struct cm_layout *cm_layout_of(uint16_t attribute);

/* The most private data that a message of this attribute carries. */
size_t cm_private_limit(uint16_t attribute);

/* Returns false unless the MAD is a CM message of a version that we speak. */
bool cm_decode(const uint8_t mad[MAD_SIZE], struct cm_message *message);

/* Writes the whole MAD. The attribute is a CM message's, and the private data fits. */
void cm_encode(const struct cm_message *message, uint8_t mad[MAD_SIZE]);

/* A REJ's reason, an APR's status and a SIDR_REP's status, in words. Never NULL. */
const char *cm_reject_text(uint16_t reason);
const char *cm_apr_text(uint8_t status);
const char *cm_sidr_text(uint8_t status);

#endif
