#include "counters/metrics/counter_name.h"

#include "common/ascii.h"
#include "common/text.h"

static bool read_channel(const char **at, struct counter_name *name)
{
    uint64_t channel = 0;
    name->channels = **at == '*' ? CHANNELS_EACH : CHANNEL_ONE;
    if (name->channels == CHANNELS_EACH)
        ++*at;
    else if (!ascii_read_number(at, UINT32_MAX, &channel))
        return false;
    name->channel = (uint32_t)channel;
    return *(*at)++ == ']';
}

bool counter_name_parse(const char *text, struct counter_name *name)
{
    *name = (struct counter_name){0};
    size_t length = ascii_name_length(text);
    if (length == 0 || length > NAME_LENGTH_LIMIT)
        return false;
    memcpy(name->base, text, length);

    const char *at = text + length;
    if (*at == '[') {
        at++;
        if (!read_channel(&at, name))
            return false;
    }
    if (*at == ':') {
        uint64_t event = 0;
        at++;
        if (!ascii_read_number(&at, UINT32_MAX, &event))
            return false;
        name->is_raw = true;
        name->event = (uint32_t)event;
        ascii_make_upper(name->base);
    }
    return *at == '\0';
}

char *counter_name_format(const struct counter_name *name)
{
    struct text text = {0};
    text_append(&text, name->base);
    if (name->channels == CHANNEL_ONE)
        text_format(&text, "[%u]", name->channel);
    if (name->channels == CHANNELS_EACH)
        text_append(&text, "[*]");
    if (name->is_raw)
        text_format(&text, ":%u", name->event);
    return text_release(&text);
}
