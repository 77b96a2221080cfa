/* The public calls that ask the SA, each followed by its peer. The argument is another host's LID,
 * or for librdmacm its IP address. */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <madrmpp/cm.h>
#include <madrmpp/explain.h>
#include <madrmpp/rdma_cm.h>

#include "tests/bench/calls.h"

enum {
    TIMEOUT_MS = 10000,
    MAX_TABLE = 8 << 20,
    LID_COMPONENT = 1,
    JOIN_COMPONENTS = 1 | 1 << 1 | 1 << 7 | 1 << 16, /* MGID, port GID, P_Key and join state. */
    DEFAULT_PKEY = 0xffff,
};

static struct madrmpp_gid broadcast = {
    {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [12] = 0xff, 0xff, 0xff, 0xff}};

static struct madrmpp_sa *sa(void)
{
    static struct madrmpp_sa *handle;

    if (!handle && madrmpp_sa_open(&handle, NULL))
        errx(1, "no SA");
    return handle;
}

static struct ibmad_port *open_libibmad(void)
{
    return mad_rpc_open_port(NULL, 0, (int[]){IB_SA_CLASS}, 1);
}

static struct ibmad_port *libibmad(void)
{
    static struct ibmad_port *port;

    if (!port && !(port = open_libibmad()))
        errx(1, "no port");
    return port;
}

static const struct madrmpp_port *local_port(void)
{
    static struct madrmpp_port port;

    if (!port.lid && madrmpp_port_find(NULL, 0, &port))
        errx(1, "no port");
    return &port;
}

static bool call_libibmad(unsigned method, unsigned attribute, uint64_t mask, uint8_t *record)
{
    ib_sa_call_t call = {.method = method, .attrid = attribute, .mask = mask};

    return sa_rpc_call(libibmad(), record, &(ib_portid_t){.lid = local_port()->sm_lid}, &call, 0);
}

static bool open_sa(void)
{
    struct madrmpp_sa *handle;

    if (madrmpp_sa_open(&handle, NULL))
        return false;
    madrmpp_sa_close(handle);
    return true;
}

/* A client of libibmad must also find the SM. */
static bool open_sa_peer(void)
{
    struct ibmad_port *port = open_libibmad();
    umad_port_t found;

    if (!port || umad_get_port(NULL, 0, &found))
        return false;
    mad_rpc_close_port(port);
    return !umad_release_port(&found);
}

static bool node(void)
{
    struct madrmpp_sa_query query = {.type = MADRMPP_NODE_RECORD, .method = MADRMPP_SA_GET};
    union madrmpp_record record;

    MADRMPP_SA_MATCH(&query, node.lid, number);
    return !madrmpp_sa_one(sa(), &query, &record) && record.node.port_guid;
}

static bool node_peer(void)
{
    uint8_t record[IB_SA_DATA_SIZE] = {0};

    mad_set_field(record, 0, IB_SA_NR_LID_F, number);
    return call_libibmad(IB_MAD_METHOD_GET, IB_SA_ATTR_NODERECORD, LID_COMPONENT, record) &&
           mad_get_field64(record, 0, IB_SA_NR_PORT_GUID_F);
}

static bool table(void)
{
    struct madrmpp_sa_table nodes;

    if (madrmpp_sa_collect(sa(), &(struct madrmpp_sa_query){.type = MADRMPP_NODE_RECORD}, &nodes))
        return false;
    free(nodes.records);
    return nodes.count >= number;
}

/* libibmad reads no table, so this takes the whole reply from umad, and decodes none of it. */
static bool table_peer(void)
{
    static uint8_t umad[MAX_TABLE];
    ib_rpc_t rpc = {.mgtclass = IB_SA_CLASS,
                    .method = IB_MAD_METHOD_GET_TABLE,
                    .attr.id = IB_SA_ATTR_NODERECORD,
                    .timeout = TIMEOUT_MS};
    ib_portid_t sm = {.lid = local_port()->sm_lid, .qp = 1, .qkey = IB_DEFAULT_QP1_QKEY};
    const int port = mad_rpc_portid(libibmad());
    int length = MAX_TABLE - (int)umad_size();

    memset(umad, 0, umad_size() + IB_MAD_SIZE);
    return mad_build_pkt(umad, &rpc, &sm, NULL, NULL) > 0 &&
           !umad_send(port, mad_rpc_class_agent(libibmad(), IB_SA_CLASS), umad, IB_MAD_SIZE,
                      TIMEOUT_MS, 0) &&
           umad_recv(port, umad, &length, TIMEOUT_MS) >= 0 && length >= number * IB_SA_NR_RECSZ;
}

static bool join(void)
{
    const struct madrmpp_mc_member_record member = {.mgid = broadcast};
    const struct madrmpp_sa_query in = madrmpp_sa_multicast_query(sa(), MADRMPP_SA_SET, &member);
    const struct madrmpp_sa_query out =
        madrmpp_sa_multicast_query(sa(), MADRMPP_SA_DELETE, &member);

    return !madrmpp_sa_one(sa(), &in, NULL) && !madrmpp_sa_one(sa(), &out, NULL);
}

static bool change_membership(unsigned method)
{
    struct madrmpp_gid gid = local_port()->gid;
    uint8_t record[IB_SA_DATA_SIZE] = {0};

    mad_set_array(record, 0, IB_SA_MCM_MGID_F, broadcast.raw);
    mad_set_array(record, 0, IB_SA_MCM_PORTGID_F, gid.raw);
    mad_set_field(record, 0, IB_SA_MCM_PKEY_F, DEFAULT_PKEY);
    mad_set_field(record, 0, IB_SA_MCM_JOIN_STATE_F, 1);
    return call_libibmad(method, IB_SA_ATTR_MCRECORD, JOIN_COMPONENTS, record);
}

static bool join_peer(void)
{
    return change_membership(IB_MAD_METHOD_SET) && change_membership(IB_MAD_METHOD_DELETE);
}

static bool trace(void)
{
    static struct madrmpp_trace hops;
    const struct madrmpp_path path = {.slid = local_port()->lid, .dlid = number};

    return !madrmpp_sa_trace(sa(), &path, 0, &hops) && hops.count > 2;
}

static bool diagnose(void)
{
    const struct madrmpp_path wanted = {.dlid = number, .pkey = 0x1234};
    struct madrmpp_diagnosis diagnosis;

    return !madrmpp_sa_diagnose(sa(), &wanted, MADRMPP_PATH_DLID | MADRMPP_PATH_PKEY, 0,
                                &diagnosis) &&
           diagnosis.causes;
}

static bool open_cm(void)
{
    struct madrmpp_cm *cm;

    if (madrmpp_cm_open(&cm, NULL))
        return false;
    madrmpp_cm_close(cm);
    return true;
}

static bool resolve_with(int (*resolve_route)(struct rdma_cm_id *id, int timeout_ms))
{
    struct sockaddr_in address = {AF_INET, htons(1), {inet_addr(argument)}, {0}};
    struct rdma_cm_id *id;

    return !rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) &&
           !rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, TIMEOUT_MS) &&
           !resolve_route(id, TIMEOUT_MS) && id->route.path_rec->dlid && !rdma_destroy_id(id);
}

static bool route(void)
{
    return resolve_with(madrmpp_resolve_route);
}

static bool route_peer(void)
{
    return resolve_with(rdma_resolve_route);
}

const struct call remote_calls[] = {
    {"open", open_sa},    {"open-peer", open_sa_peer},
    {"node", node},       {"node-peer", node_peer},
    {"table", table},     {"table-peer", table_peer},
    {"join", join},       {"join-peer", join_peer},
    {"route", route},     {"route-peer", route_peer},
    {"trace", trace},     {"diagnose", diagnose},
    {"open-cm", open_cm}, {NULL, NULL},
};
