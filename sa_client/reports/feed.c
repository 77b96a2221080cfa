#include "sa_client/reports/feed.h"

#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <infiniband/umad.h>

#include "sa_client/reports/relay.h"

enum {
    MEETING_TRIES = 20,
    /* A relay that takes longer to read, or to send what it has announced, is given up. */
    PATIENCE_MS = 1000,
};

/* An abstract name goes with its socket. The port's folder in sysfs tells it from all others on the
 * machine, which its GUID need not. */
static int name_meeting(const struct madrmpp_port *port, struct sockaddr_un *address)
{
    char folder[PATH_MAX];
    struct stat status;

    snprintf(folder, sizeof folder, SYS_INFINIBAND "/%s/" SYS_CA_PORTS_DIR "/%u", port->device,
             port->number);
    if (stat(folder, &status))
        return -errno;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, RELAY_SOCKET_NAME "/%jx/%jx/%ju",
             (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, (uintmax_t)geteuid());
    return 0;
}

/* Returns a socket that listens, or with *is_guest one that is connected, or -ECONNREFUSED. */
static int meet_once(const struct sockaddr_un *address, bool *is_guest)
{
    const struct sockaddr *name = (const struct sockaddr *)address;
    const socklen_t size =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    *is_guest = bind(fd, name, size) != 0;
    if (*is_guest ? connect(fd, name, size) == 0 && relay_trusts(fd) : listen(fd, SOMAXCONN) == 0)
        return fd;
    close(fd);
    return -ECONNREFUSED;
}

/* The first to come may have the name and not yet listen. */
static int meet(const struct madrmpp_port *port, bool *is_guest)
{
    const struct timespec pause = clock_timespec(MILLISECOND);
    struct sockaddr_un address;
    int fd = name_meeting(port, &address);

    if (fd)
        return fd;
    for (int tries = 1; (fd = meet_once(&address, is_guest)) == -ECONNREFUSED; tries++) {
        if (tries == MEETING_TRIES)
            break;
        nanosleep(&pause, NULL);
    }
    return fd;
}

/* If somebody else sits on the name, the relay runs without guests. */
static int connect_feed(struct feed *feed, const struct madrmpp_sa *sa)
{
    bool is_guest = false;
    const int fd = meet(&sa->port, &is_guest);

    if (fd == -ECONNREFUSED)
        return relay_start(&sa->port, -1, &feed->relay);
    return fd < 0 || is_guest ? fd : relay_start(&sa->port, fd, &feed->relay);
}

int feed_open(struct feed *feed, struct madrmpp_sa *sa)
{
    *feed = (struct feed){0};
    feed->fd = connect_feed(feed, sa);

    const int error = feed->fd < 0 ? feed->fd : sa_poll_also(sa, feed->fd);
    if (error) {
        feed_close(feed, sa);
        feed->fd = error;
    }
    return error;
}

void feed_close(struct feed *feed, const struct madrmpp_sa *sa)
{
    if (feed->fd >= 0)
        epoll_ctl(sa->epoll_fd, EPOLL_CTL_DEL, feed->fd, NULL);
    relay_hang_up(feed->fd);
    relay_free(feed->relay);
    *feed = (struct feed){.fd = -EPIPE};
}

static void await(const struct feed *feed, short events)
{
    struct pollfd polled = {.fd = feed->fd, .events = events};

    while (poll(&polled, 1, PATIENCE_MS) < 0 && errno == EINTR)
        continue;
}

int feed_read(struct feed *feed, struct relay_news *news)
{
    if (feed->fd < 0)
        return -EAGAIN;
    if (feed->is_behind)
        await(feed, POLLIN);

    const ssize_t length = recv(feed->fd, news, sizeof *news, 0);
    if (length != sizeof *news)
        return length < 0 && errno == EAGAIN && !feed->is_behind ? -EAGAIN : -EPIPE;
    feed->is_behind = news->has_more;
    return 0;
}

void feed_write(const struct feed *feed, const struct relay_request *request)
{
    if (feed->fd < 0)
        return;
    await(feed, POLLOUT);
    if (send(feed->fd, request, sizeof *request, MSG_NOSIGNAL) < 0)
        shutdown(feed->fd, SHUT_RDWR);
}
