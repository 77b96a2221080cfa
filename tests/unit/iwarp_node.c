#include "tests/unit/iwarp_node.h"

#include <stdlib.h>

const struct terms plain_terms = {.has_crc = true, .ird = 4, .ord = 4};

static void note_event(struct pair *pair, enum ibv_event_type event)
{
    ((struct node *)pair)->event = (int)event;
}

static void note_solicitation(struct completion_queue *queue, enum completion_news news)
{
    ck_assert_int_eq(news, NEWS_COMPLETION);
    ((struct node *)((char *)queue - offsetof(struct node, received)))->solicitations++;
    queue->arming = ARMED_FOR_SOLICITED;
}

static uint32_t draw_key(void)
{
    static uint64_t seed;

    return (uint32_t)next_random(&seed);
}

uint32_t node_register(struct node *node, const void *domain, uint32_t rights)
{
    const uint32_t key = memory_add(&node->keys, GRANT_REGION, domain);
    struct grant *grant = memory_grant(&node->keys, key);

    grant->rights = rights | RIGHT_LOCAL_READ;
    grant->start = BASE;
    grant->length = MEMORY_SIZE;
    grant->bytes = node->memory;
    return key;
}

void node_start(struct node *node, struct terms terms)
{
    *node = (struct node){
        .pair = {.type = IBV_QPT_RC,
                 .protection = {&node->keys, node, 7},
                 .remote_rights = REMOTE_RIGHTS,
                 .sends.completions = &node->sent,
                 .receive_completions = &node->received,
                 .tell = note_event},
        .keys.draw = draw_key,
        .received = {.arming = ARMED_FOR_SOLICITED, .tell = note_solicitation},
        .memory = calloc(1, MEMORY_SIZE),
        .event = NO_EVENT,
    };
    ck_assert(!completion_resize(&node->sent, 64) && !completion_resize(&node->received, 64));
    ck_assert(!pair_init(&node->pair, &(struct ibv_qp_cap){32, 32, 2, 2, 0}));
    node->key = node_register(node, node, ALL_RIGHTS);
    stream_start(&node->stream, &node->pair, &terms, true);
}

void node_free(struct node *node)
{
    pair_free(&node->pair);
    completion_free(&node->sent);
    completion_free(&node->received);
    memory_free(&node->keys);
    free(node->memory);
    free(node->output);
}

static void split(const struct node *node, uint32_t offset, uint32_t length, struct ibv_sge *list)
{
    list[0] = (struct ibv_sge){BASE + offset, length / 3, node->key};
    list[1] = (struct ibv_sge){BASE + offset + length / 3, length - length / 3, node->key};
}

void node_post_receive(struct node *node, uint32_t offset, uint32_t length)
{
    struct ibv_sge list[2];
    const struct ibv_recv_wr work = {.wr_id = offset, .sg_list = list, .num_sge = 2};

    split(node, offset, length, list);
    ck_assert(!receive_queue_post(node->pair.receives, &work));
}

struct send_request *node_post(struct node *node, enum ibv_wr_opcode opcode, uint32_t offset,
                               uint32_t length)
{
    struct send_request *request = send_queue_at(&node->pair.sends, node->pair.sends.tail++);

    *request = (struct send_request){
        .id = offset,
        .length = length,
        .opcode = opcode,
        .flags = IBV_SEND_SIGNALED,
        .remote = {.address = BASE + offset, .key = 0x4242},
    };
    split(node, offset, length, request->list);
    return request;
}

void node_run(struct node *node)
{
    static struct batch_of_frames batch;

    do {
        frames_reset(&batch, 100000);
        stream_output(&node->stream, &batch);
        node->output = realloc(node->output, node->output_size + batch.size + 1);
        for (const struct iovec *piece = batch.pieces; piece < batch.pieces + batch.count;
             piece++) {
            memcpy(node->output + node->output_size, piece->iov_base, piece->iov_len);
            node->output_size += piece->iov_len;
        }
        stream_written(&node->stream);
    } while (batch.size);
}

void node_take_output(struct node *node, size_t size)
{
    memmove(node->output, node->output + size, node->output_size -= size);
}

void feed_bytes(struct node *node, struct bytes bytes)
{
    ck_assert_uint_eq(stream_input(&node->stream, bytes.at, bytes.size), bytes.size);
}

void feed(struct node *node, struct bytes segment)
{
    feed_bytes(node, framed(segment));
}

void expect_bytes(struct node *node, struct bytes bytes)
{
    node_run(node);
    ck_assert_uint_ge(node->output_size, bytes.size);
    ck_assert_mem_eq(node->output, bytes.at, bytes.size);
    node_take_output(node, bytes.size);
}

void expect_segment(struct node *node, struct bytes segment)
{
    expect_bytes(node, framed(segment));
}

void expect_silence(struct node *node)
{
    node_run(node);
    ck_assert_uint_eq(node->output_size, 0);
}

struct ibv_wc expect_completion(struct completion_queue *queue, enum ibv_wc_status status)
{
    struct ibv_wc wc;

    ck_assert_uint_gt(completion_count(queue), 0);
    completion_take(queue, &wc);
    ck_assert_int_eq(wc.status, status);
    return wc;
}
