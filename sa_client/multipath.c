/* GetMulti. Its request goes by RMPP too, and PathRecords come back. */
#include <infiniband/umad_sa.h>

#include "libmadrmpp/wire/path.h"
#include "sa_client/client.h"

/* From RawTraffic to PacketLifeTime, a MultiPathRecord is a PathRecord moved to the front, in its
 * bytes and in its component bits. */
enum {
    SHARED_IN_PATH = WIRE_FIELD(44, 0, 104),
    SHARED_FIRST_COMPONENT = 6,
    SHARED_COMPONENTS = 0xffff,

    SERVICE_ID_HIGH = WIRE_FIELD(13, 0, 8),
    INDEPENDENCE = WIRE_FIELD(14, 0, 2),
    SGID_COUNT = WIRE_FIELD(15, 0, 8),
    DGID_COUNT = WIRE_FIELD(16, 0, 8),
    SERVICE_ID_LOW = WIRE_FIELD(17, 0, 56),
    GIDS_OFFSET = 24,

    SERVICE_ID_COMPONENTS = 1 << 16 | 1 << 21,
    INDEPENDENCE_COMPONENT = 1 << 17,
    COUNT_COMPONENTS = 1 << 19 | 1 << 20,
};

static size_t encode(const struct madrmpp_multipath *query, uint8_t *wire)
{
    uint8_t path[MADRMPP_PATH_WIRE_SIZE];
    uint8_t *end = wire + GIDS_OFFSET;

    madrmpp_path_encode(&query->wanted, path);
    wire_get_bytes(path, SHARED_IN_PATH, wire);
    wire_put(wire, SERVICE_ID_HIGH, query->wanted.service_id >> wire_bits(SERVICE_ID_LOW));
    wire_put(wire, SERVICE_ID_LOW, query->wanted.service_id);
    wire_put(wire, INDEPENDENCE, query->independent);
    wire_put(wire, SGID_COUNT, query->sgid_count);
    wire_put(wire, DGID_COUNT, query->dgid_count);
    end = mempcpy(end, query->sgids, query->sgid_count * sizeof *query->sgids);
    end = mempcpy(end, query->dgids, query->dgid_count * sizeof *query->dgids);
    return (size_t)(end - wire);
}

static uint64_t components_of(const struct madrmpp_multipath *query)
{
    return (query->components >> SHARED_FIRST_COMPONENT & SHARED_COMPONENTS) | COUNT_COMPONENTS |
           (query->components & MADRMPP_PATH_SERVICE_ID ? SERVICE_ID_COMPONENTS : 0) |
           (query->independent ? INDEPENDENCE_COMPONENT : 0);
}

int64_t madrmpp_sa_start_multipath(struct madrmpp_sa *sa, const struct madrmpp_multipath *query,
                                   const struct madrmpp_sa_handler *handler)
{
    const struct madrmpp_header header = {
        .method = UMAD_SA_METHOD_GET_MULTI,
        .attribute = UMAD_SA_ATTR_MULTI_PATH_REC,
        .rmpp = true,
    };
    struct sa_request *request;

    if (!query->sgid_count || !query->dgid_count)
        return -EINVAL;
    if (query->sgid_count > MADRMPP_MULTIPATH_MAX_GIDS ||
        query->dgid_count > MADRMPP_MULTIPATH_MAX_GIDS - query->sgid_count)
        return -E2BIG;
    if (!sa_layout_fits(&path_layout, &query->wanted))
        return -ERANGE;

    const int error = sa_request_new(sa, query->timeout_ms, handler, &request);
    if (error)
        return error;
    request->layout = sa_layout_of(MADRMPP_PATH_RECORD);
    return sa_request_submit(request, header, components_of(query),
                             encode(query, request->mad + SA_HEADER_END));
}
