#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <madrmpp/flow.h>

#include "cmd/madrmpp/cm/cm.h"

/* A GID needs no SA, and so no access to umad. */
static int find_destination(struct cm_session *session)
{
    struct endpoint endpoint;
    struct madrmpp_sa *sa;

    if (!madrmpp_gid_parse(session->destination, &session->target.gid))
        return EXIT_SUCCESS;

    const int error = madrmpp_sa_open(&sa, &session->local);
    if (error)
        return cli_fail("cannot look up '%s': %s%s", session->destination, madrmpp_strerror(error),
                        error == MADRMPP_ERR_NO_UMAD_ACCESS ? "; give its GID" : "");

    const int status = find_endpoint(sa, session->destination, &endpoint);
    madrmpp_sa_close(sa);
    if (!status)
        session->target.gid = endpoint.gid;
    return status;
}

static int open_input(const char *path)
{
    const int fd =
        !path || !strcmp(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) || !S_ISDIR(status.st_mode))
        return fd;
    close(fd);
    errno = EISDIR;
    return -1;
}

static int send_input(struct cm_session *session, int input)
{
    const struct madrmpp_port *port = madrmpp_cm_port(session->cm);
    const struct stream_calls calls = session_calls(session);
    struct madrmpp_cm_target targets[MAX_CONNECTIONS];

    for (uint32_t i = 0; i < session->count; i++) {
        targets[i] = session->target;
        targets[i].flow_label = (session->target.flow_label + i) & MADRMPP_FLOW_LABEL_MAX;
        if (session->count > 1)
            targets[i].source_lid =
                madrmpp_flow_port_lid(targets[i].flow_label, port->lid, port->lmc);
    }
    return stream_send(session->cm, targets, session->count, input, session->target.timeout_ms,
                       &calls);
}

int cm_run_connect(struct cm_session *session)
{
    const int input = open_input(session->file);

    if (input < 0)
        return cli_fail("cannot read %s: %s", session->file ? session->file : "the input",
                        strerror(errno));

    int status = find_destination(session);
    if (!status && !(status = session_open(session)))
        status = session_close(session, send_input(session, input));
    close(input);
    return status;
}
