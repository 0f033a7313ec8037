/* An aggregate of one share, on its way from a worker into that of the whole result. */
#include "cli/analysis/aggregate_inside.h"
#include "common/memory.h"

/* An item is a shape, the drawn part of the last shape, or values of the last of either: its times, or from
 * ITEM_COUNTERS on those of a counter. */
enum { ITEM_SHAPE, ITEM_DRAWN, ITEM_TIMES, ITEM_COUNTERS };

struct item_sender {
    struct reply *reply;
    uint64_t tag, item;
};

static struct wire *begin_item(const struct item_sender *sender)
{
    reply_may_end_piece(sender->reply);
    wire_number(&sender->reply->wire, sender->tag);
    wire_number(&sender->reply->wire, sender->item);
    return &sender->reply->wire;
}

static void send_values(void *sender, const struct values_part *part)
{
    distribution_send_part(part, begin_item(sender));
}

/* The receiver frees the arrays. */
static void wire_sums(const struct aggregate *aggregate, struct wire *wire, struct shape *shape)
{
    size_t count = aggregate->counter_count;
    WIRE(wire, *shape);
    if (!wire->out) {
        shape->counters = allocate(count, sizeof *shape->counters);
        shape->channel_sums = allocate(aggregate->channel_sum_count, sizeof *shape->channel_sums);
        shape->squared_deviations = shape->squared_deviations ? allocate(count, sizeof(double)) : NULL;
    }
    wire_bytes(wire, shape->counters, count * sizeof *shape->counters);
    wire_bytes(wire, shape->channel_sums, aggregate->channel_sum_count * sizeof *shape->channel_sums);
    if (shape->squared_deviations)
        wire_bytes(wire, shape->squared_deviations, count * sizeof(double));
}

/* What it takes to make up a dispatch of the same group and shape, and the sums. */
static void wire_shape(const struct aggregate *aggregate, struct wire *wire, struct group *group, struct shape *shape)
{
    const struct device *devices = aggregate->description->devices;
    size_t device = wire_number(wire, shape->device ? shape->device - devices + 1 : 0);
    wire_sums(aggregate, wire, shape);
    shape->device = device > 0 ? &devices[device - 1] : NULL;
    WIRE(wire, group->rank);
    WIRE(wire, group->where.gpu);
    WIRE(wire, group->where.pid);
    group->where.host = wire_text(wire, group->where.host);
    group->where.run = wire_text(wire, group->where.run);
    group->name = (char *)wire_text(wire, group->name);
}

static bool send_distributions(const struct aggregate *aggregate, const struct shape *shape, struct item_sender sender)
{
    sender.item = ITEM_TIMES;
    bool ok = distribution_in_parts(&shape->times.distribution, send_values, &sender);
    for (size_t i = 0; shape->distributions && i < aggregate->counter_count; i++) {
        sender.item = ITEM_COUNTERS + i;
        ok &= distribution_in_parts(&shape->distributions[i], send_values, &sender);
    }
    return ok;
}

bool aggregate_send(const struct aggregate *aggregate, uint64_t tag, struct reply *reply)
{
    bool ok = true;
    for (size_t i = 0; i < aggregate->group_count; i++) {
        struct group *group = aggregate->groups[i];
        for (size_t j = 0; j < group->shape_count; j++) {
            struct shape *shape = group->shapes[j];
            struct item_sender sender = {reply, tag, ITEM_SHAPE};
            wire_shape(aggregate, begin_item(&sender), group, shape);
            ok &= send_distributions(aggregate, shape, sender);
            if (!shape->drawn)
                continue;
            sender.item = ITEM_DRAWN;
            wire_sums(aggregate, begin_item(&sender), shape->drawn);
            ok &= send_distributions(aggregate, shape->drawn, sender);
        }
    }
    return ok;
}

static struct cell cell_of(int64_t number)
{
    return number == -1 ? (struct cell){CELL_EMPTY} : count_cell(number);
}

static void take_sums(struct aggregate *aggregate, struct shape *shape, struct shape *sums)
{
    aggregate->last_taken = shape;
    shape_add_sums(aggregate, shape, sums);
    free(sums->counters);
    free(sums->channel_sums);
    free(sums->squared_deviations);
}

static void take_drawn(struct aggregate *aggregate, struct wire *wire)
{
    struct shape drawn = {0};
    wire_sums(aggregate, wire, &drawn);
    take_sums(aggregate, aggregate_find_drawn(aggregate, aggregate->last_taken), &drawn);
}

static void take_shape(struct aggregate *aggregate, struct wire *wire, const struct wired_names *names)
{
    struct group group = {0};
    struct shape shape = {0};
    wire_shape(aggregate, wire, &group, &shape);
    struct wired_name name = names->items[RECORD_KERNEL][shape.kernel_index];
    struct record dispatch = {.kernel = name.kernel,
                              .kernel_index = name.kernel_index,
                              .region = group.name,
                              .call_site = group.name,
                              .host = group.where.host,
                              .run = group.where.run,
                              .numbers = {[FIELD_RANK] = cell_of(group.rank),
                                          [FIELD_GPU_ID] = cell_of(group.where.gpu),
                                          [FIELD_PID] = cell_of(group.where.pid),
                                          [FIELD_GRID_SIZE] = count_cell(shape.grid_size),
                                          [FIELD_WORKGROUP_SIZE] = count_cell(shape.workgroup_size)},
                              .device = shape.device};
    take_sums(aggregate, aggregate_find_shape(aggregate, &dispatch, shape.mixed), &shape);
}

void aggregate_take(struct aggregate *aggregate, struct wire *wire, const struct wired_names *names)
{
    size_t item = wire_number(wire, 0);
    struct shape *shape = aggregate->last_taken;
    if (item == ITEM_SHAPE)
        take_shape(aggregate, wire, names);
    else if (item == ITEM_DRAWN)
        take_drawn(aggregate, wire);
    else
        distribution_take_part(item == ITEM_TIMES ? &shape->times.distribution
                                                  : &shape->distributions[item - ITEM_COUNTERS],
                               wire, &aggregate->values);
}

static void ask(void *aggregate, struct wire *request)
{
    WIRE(request, ((struct aggregate *)aggregate)->options);
}

static void take(void *aggregate, struct wire *wire, const struct wired_names *names)
{
    while (wire_has_more(wire)) {
        wire_number(wire, 0);
        aggregate_take(aggregate, wire, names);
    }
}

struct aggregate_share {
    struct results *results;
    struct aggregate *aggregate;
};

static void *create(struct results *results, const struct settings *settings)
{
    (void)settings;
    struct aggregate_share *share = allocate(1, sizeof *share);
    share->results = results;
    return share;
}

static void renew(void *sums, struct wire *request)
{
    struct aggregate_share *share = sums;
    struct aggregate_options options;
    WIRE(request, options);
    aggregate_destroy(share->aggregate);
    share->aggregate = aggregate_create(share->results, &options);
}

static void add(void *sums, const struct record *dispatch)
{
    aggregate_add(((struct aggregate_share *)sums)->aggregate, dispatch);
}

static bool send(void *sums, struct reply *reply)
{
    return aggregate_send(((struct aggregate_share *)sums)->aggregate, 0, reply);
}

static void destroy(void *sums)
{
    OWNED struct aggregate_share *share = sums;
    aggregate_destroy(share->aggregate);
}

static void *begin(struct wire *setup, struct problems *problems)
{
    static const struct summer summer = {create, renew, add, send, .destroy = destroy};
    return summer_begin(&summer, setup, problems);
}

const struct task aggregate_task = {"aggregate", begin, summer_work, summer_end};

enum results_status aggregate_read(struct aggregate *aggregate, struct results *results)
{
    results_sum(results, &(struct summing){&aggregate_task, aggregate, ask, take, .is_exact = true});
    const struct record *dispatch;
    enum results_status status;
    while ((status = results_next(results, &dispatch)) == RESULTS_RECORD)
        aggregate_add(aggregate, dispatch);
    return status;
}
