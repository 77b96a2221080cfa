#include "fabric/topology/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <zlib.h>

enum {
    BUFFER_SIZE = 1 << 16,
    MAX_FILE_MIB = 1024
};

struct line_reader {
    gzFile file;
    struct report *report;
    line_handler *handler;
    void *context;
    struct line line;
    size_t used;
    char buffer[BUFFER_SIZE];
};

static struct place next_place(const struct line_reader *reader)
{
    return (struct place){reader->line.place.file, reader->line.place.line + 1};
}

static bool deliver(struct line_reader *reader, struct span text)
{
    while (text.end > text.start && text.end[-1] == '\r')
        text.end--;
    reader->line.text = text;
    reader->line.place.line++;
    return reader->handler(reader->context, &reader->line);
}

/* Keeps the start of the last line for the next round. */
static bool deliver_whole_lines(struct line_reader *reader)
{
    struct span rest = {reader->buffer, reader->buffer + reader->used};
    const char *end;

    while ((end = memchr(rest.start, '\n', span_length(rest)))) {
        if (!deliver(reader, (struct span){rest.start, end}))
            return false;
        rest.start = end + 1;
    }
    reader->used = span_length(rest);
    memmove(reader->buffer, rest.start, reader->used);
    if (reader->used == BUFFER_SIZE)
        return report_error(reader->report, next_place(reader),
                            "the line is over %d bytes long; this is not a topology file",
                            BUFFER_SIZE);
    return true;
}

static bool check_end(struct line_reader *reader)
{
    int status;

    gzerror(reader->file, &status);
    if (status == Z_OK)
        return true;
    if (status == Z_ERRNO)
        return report_error(reader->report, (struct place){reader->line.place.file, 0}, "%s",
                            strerror(errno));
    return report_error(reader->report, next_place(reader), "the gzip data is %s",
                        status == Z_BUF_ERROR ? "cut off" : "damaged");
}

static bool deliver_all(struct line_reader *reader)
{
    int length;

    while ((length = gzread(reader->file, reader->buffer + reader->used,
                            (unsigned)(BUFFER_SIZE - reader->used))) > 0) {
        reader->used += (size_t)length;
        if (gztell(reader->file) >> 20 >= MAX_FILE_MIB)
            return report_error(reader->report, next_place(reader), "the file is over %d MiB",
                                MAX_FILE_MIB);
        if (!deliver_whole_lines(reader))
            return false;
    }
    if (!check_end(reader))
        return false;
    reader->line.is_unterminated = true;
    return !reader->used ||
           deliver(reader, (struct span){reader->buffer, reader->buffer + reader->used});
}

bool read_lines(const char *path, const char *name, struct report *report, line_handler *handler,
                void *context)
{
    struct line_reader reader = {
        .report = report, .handler = handler, .context = context, .line.place.file = name};
    const int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return report_error(report, reader.line.place, "%s", strerror(errno));
    reader.file = gzdopen(descriptor, "rb");
    if (!reader.file) {
        close(descriptor);
        return report_no_memory(report);
    }

    const bool delivered = deliver_all(&reader);
    gzclose(reader.file);
    return delivered;
}
