/* A redirection holds for the whole handle, until its target falls silent or the SM changes. */
#include "sa_client/client.h"

enum {
    MAX_REDIRECTS = 4,
    DEFAULT_HOP_LIMIT = 255,
};

static void resume(struct sa_request *request)
{
    request->sa->redirection = request->redirection;
    request->sa->is_redirected = true;
    sa_exchange_send_anew(request);
}

static void on_path(void *context, int status, const struct madrmpp_path *path)
{
    struct sa_request *request = context;

    if (request->state == REQUEST_ENDED)
        return;
    if (status) {
        sa_request_end(request, MADRMPP_ERR_SA_BAD_REDIRECT);
        return;
    }
    request->redirection.lid = path->dlid;
    request->redirection.sl = path->sl;
    resume(request);
}

/* The handle's copy of the table may be old, or cut short. */
static int find_pkey(struct madrmpp_sa *sa, uint16_t pkey)
{
    struct madrmpp_port port = sa->port;

    if (madrmpp_port_pkey_index(&port, pkey) < 0)
        madrmpp_port_refresh(&port);
    return madrmpp_port_pkey_index(&port, pkey);
}

static int read_target(struct sa_request *request, const struct madrmpp_event *event)
{
    const struct wire_record *layout = sa_layout_of(MADRMPP_CLASS_PORT_INFO)->record;
    struct madrmpp_class_port_info info;

    if (request->is_helper || request->redirects++ == MAX_REDIRECTS ||
        event->data_length < layout->wire_size)
        return MADRMPP_ERR_SA_BAD_REDIRECT;
    wire_decode(layout, event->data, &info);

    const int pkey_index =
        info.redirect_pkey ? find_pkey(request->sa, info.redirect_pkey) : event->peer.pkey_index;
    request->redirection = (struct madrmpp_address){
        .qpn = info.redirect_qpn,
        .qkey = info.redirect_qkey,
        .lid = info.redirect_lid,
        .pkey_index = (uint16_t)pkey_index,
        .sl = info.redirect_sl,
        .has_grh = madrmpp_gid_guid(&info.redirect_gid) != 0,
        .hop_limit = DEFAULT_HOP_LIMIT,
        .tclass = info.redirect_tclass,
        .flow_label = info.redirect_flow_label,
        .gid = info.redirect_gid,
    };
    if (pkey_index < 0 || !info.redirect_qpn ||
        (!info.redirect_lid && !request->redirection.has_grh))
        return MADRMPP_ERR_SA_BAD_REDIRECT;
    return 0;
}

void sa_redirect_follow(struct sa_request *request, const struct madrmpp_event *event)
{
    const int error = read_target(request, event);

    if (error) {
        request->sa->is_redirected = false;
        sa_request_end(request, error);
    } else if (request->redirection.lid) {
        resume(request);
    } else {
        const struct madrmpp_path wanted = {.dgid = request->redirection.gid};

        sa_request_await_helper(request, sa_path_start(request->sa, &wanted, MADRMPP_PATH_DGID, -1,
                                                       true, on_path, request));
    }
}
