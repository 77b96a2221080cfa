/* Typed queries, and the usual ones ready made. */
#include <infiniband/umad_sa.h>

#include "sa_client/client.h"

enum {
    DEFAULT_PKEY = 0xffff,
    FULL_MEMBER = 1,
};

static const uint8_t wire_methods[] = {
    [MADRMPP_SA_GET_TABLE] = UMAD_SA_METHOD_GET_TABLE,
    [MADRMPP_SA_GET] = UMAD_METHOD_GET,
    [MADRMPP_SA_SET] = UMAD_METHOD_SET,
    [MADRMPP_SA_DELETE] = UMAD_SA_METHOD_DELETE,
};

void madrmpp_sa_select(struct madrmpp_sa_query *query, const void *member, size_t size)
{
    const struct sa_layout *layout = sa_layout_of(query->type);
    const size_t offset = (size_t)((const char *)member - (const char *)&query->record);

    if (layout)
        query->components |= sa_layout_components(layout, offset, size);
}

/* A value that is too wide for its field would ask another question. */
static int prepare(struct madrmpp_sa *sa, const struct madrmpp_sa_query *query,
                   const struct madrmpp_sa_handler *handler, struct sa_request **request)
{
    const struct sa_layout *layout = sa_layout_of(query->type);

    if (!layout || (size_t)query->method >= sizeof wire_methods)
        return -EINVAL;
    if (!sa_layout_fits(layout->record, &query->record))
        return -ERANGE;

    const int error = sa_request_new(sa, query->timeout_ms, handler, request);
    if (error)
        return error;
    (*request)->layout = layout;
    (*request)->patient = query->patient;
    (*request)->no_records_fails = query->no_records_fails;
    wire_encode(layout->record, &query->record, (*request)->mad + SA_HEADER_END);
    if (query->type == MADRMPP_MC_MEMBER_RECORD)
        wire_put((*request)->mad + SA_HEADER_END, OPENSM_PROXY_JOIN,
                 query->record.mc_member.proxy_join);
    return 0;
}

static int64_t submit(struct sa_request *request, const struct madrmpp_sa_query *query)
{
    const struct madrmpp_header header = {
        .method = wire_methods[query->method],
        .attribute = (uint16_t)query->type,
        .modifier = query->modifier,
    };

    return sa_request_submit(request, header, query->components, UMAD_LEN_SA_DATA);
}

int64_t madrmpp_sa_start(struct madrmpp_sa *sa, const struct madrmpp_sa_query *query,
                         const struct madrmpp_sa_handler *handler)
{
    struct sa_request *request;
    const int error = prepare(sa, query, handler, &request);

    return error ? error : submit(request, query);
}

int64_t sa_start_helper(struct madrmpp_sa *sa, const struct madrmpp_sa_query *query,
                        const struct madrmpp_sa_handler *handler)
{
    struct sa_request *request;
    const int error = prepare(sa, query, handler, &request);

    if (error)
        return error;
    request->is_helper = true;
    return submit(request, query);
}

uint64_t sa_path_complete(const struct madrmpp_sa *sa, struct madrmpp_path *wanted,
                          uint64_t components)
{
    if (!(components & (MADRMPP_PATH_SGID | MADRMPP_PATH_SLID))) {
        wanted->sgid = sa->port.gid;
        components |= MADRMPP_PATH_SGID;
    }
    if (!(components & MADRMPP_PATH_REVERSIBLE))
        wanted->reversible = 1;
    return components | MADRMPP_PATH_REVERSIBLE;
}

static int keep_path(void *context, const union madrmpp_record *record)
{
    struct sa_request *request = context;

    request->path = record->path;
    return 0;
}

static void end_path(void *context, int status)
{
    const struct sa_request *request = context;

    if (status == MADRMPP_ERR_SA_NO_RECORDS || status == MADRMPP_ERR_SA_INVALID_GID)
        status = MADRMPP_ERR_NO_PATH;
    request->path_done(request->path_context, status, status ? NULL : &request->path);
}

int64_t sa_path_start(struct madrmpp_sa *sa, const struct madrmpp_path *wanted, uint64_t components,
                      int timeout_ms, bool is_helper, madrmpp_path_callback *done, void *context)
{
    struct madrmpp_sa_query query = {
        .type = MADRMPP_PATH_RECORD,
        .method = MADRMPP_SA_GET,
        .timeout_ms = timeout_ms,
        .record.path = *wanted,
    };
    struct sa_request *request;

    if (!(components & (MADRMPP_PATH_DGID | MADRMPP_PATH_DLID)))
        return -EDESTADDRREQ;
    sa_layout_clear_others(sa_layout_of(query.type), components, &query.record);
    query.components = sa_path_complete(sa, &query.record.path, components);

    const int error = prepare(sa, &query, NULL, &request);
    if (error)
        return error;
    request->handler =
        (struct madrmpp_sa_handler){.record = keep_path, .done = end_path, .context = request};
    request->path_done = done;
    request->path_context = context;
    request->is_helper = is_helper;
    return submit(request, &query);
}

int64_t madrmpp_sa_start_path(struct madrmpp_sa *sa, const struct madrmpp_path *wanted,
                              uint64_t components, int timeout_ms, madrmpp_path_callback *done,
                              void *context)
{
    return sa_path_start(sa, wanted, components, timeout_ms, false, done, context);
}

static struct madrmpp_gid or_local(const struct madrmpp_sa *sa, const struct madrmpp_gid *gid)
{
    return madrmpp_gid_guid(gid) ? *gid : sa->port.gid;
}

struct madrmpp_sa_query madrmpp_sa_service_query(const struct madrmpp_sa *sa,
                                                 enum madrmpp_sa_method method,
                                                 const struct madrmpp_service_record *service)
{
    struct madrmpp_sa_query query = {
        .type = MADRMPP_SERVICE_RECORD,
        .method = method,
        .record.service = *service,
    };

    MADRMPP_SA_SELECT(&query, service.service_id);
    MADRMPP_SA_MATCH(&query, service.gid, or_local(sa, &service->gid));
    MADRMPP_SA_MATCH(&query, service.pkey, service->pkey ? service->pkey : DEFAULT_PKEY);
    if (method == MADRMPP_SA_SET) {
        MADRMPP_SA_MATCH(&query, service.lease, service->lease ? service->lease : UINT32_MAX);
        MADRMPP_SA_SELECT(&query, service);
    }
    return query;
}

/* An SA creates a group only when it is told all of these. */
static void describe_group(struct madrmpp_sa_query *query)
{
    const struct madrmpp_mc_member_record *member = &query->record.mc_member;

    MADRMPP_SA_SELECT(query, mc_member.qkey);
    MADRMPP_SA_SELECT(query, mc_member.sl);
    MADRMPP_SA_SELECT(query, mc_member.flow_label);
    MADRMPP_SA_SELECT(query, mc_member.tclass);
    if (member->mtu) {
        MADRMPP_SA_SELECT(query, mc_member.mtu_selector);
        MADRMPP_SA_SELECT(query, mc_member.mtu);
    }
    if (member->rate) {
        MADRMPP_SA_SELECT(query, mc_member.rate_selector);
        MADRMPP_SA_SELECT(query, mc_member.rate);
    }
    if (member->hop_limit)
        MADRMPP_SA_SELECT(query, mc_member.hop_limit);
}

struct madrmpp_sa_query madrmpp_sa_multicast_query(const struct madrmpp_sa *sa,
                                                   enum madrmpp_sa_method method,
                                                   const struct madrmpp_mc_member_record *member)
{
    struct madrmpp_sa_query query = {
        .type = MADRMPP_MC_MEMBER_RECORD,
        .method = method,
        .record.mc_member = *member,
    };

    MADRMPP_SA_SELECT(&query, mc_member.mgid);
    MADRMPP_SA_MATCH(&query, mc_member.port_gid, or_local(sa, &member->port_gid));
    MADRMPP_SA_MATCH(&query, mc_member.join_state,
                     member->join_state ? member->join_state : FULL_MEMBER);
    if (method != MADRMPP_SA_SET)
        return query;
    MADRMPP_SA_MATCH(&query, mc_member.pkey, member->pkey ? member->pkey : DEFAULT_PKEY);
    if (member->qkey)
        describe_group(&query);
    return query;
}
