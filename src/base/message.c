#include "base/message.h"

#include "base/clock.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

void message_begin(text *message) {
    text_truncate(message, 0);
    message_put_u32(message, 0);
}

void message_put_u32(text *message, uint32_t value) {
    value = htole32(value);
    text_append(message, &value, sizeof value);
}

void message_put_u64(text *message, uint64_t value) {
    value = htole64(value);
    text_append(message, &value, sizeof value);
}

void message_put_bytes(text *message, slice bytes) {
    message_put_u32(message, (uint32_t)bytes.size);
    text_append(message, bytes.data, bytes.size);
    text_append(message, "", 1);
}

void message_put_string(text *message, const char *string) {
    message_put_bytes(message, slice_of(string));
}

jit_status message_finish(text *message) {
    TRY(text_status(message));
    uint32_t size = htole32((uint32_t)(message->size - MESSAGE_HEADER_SIZE));
    memcpy(message->data, &size, sizeof size);
    return JIT_OK;
}

static const char *take(message_reader *reader, size_t size) {
    reader->failed |= size > reader->rest.size;
    if (reader->failed)
        return NULL;
    reader->rest = (slice){reader->rest.data + size, reader->rest.size - size};
    return reader->rest.data - size;
}

uint32_t message_get_u32(message_reader *reader) {
    uint32_t value = 0;
    const char *field = take(reader, sizeof value);
    if (field)
        memcpy(&value, field, sizeof value);
    return le32toh(value);
}

uint64_t message_get_u64(message_reader *reader) {
    uint64_t low = message_get_u32(reader);
    return low | (uint64_t)message_get_u32(reader) << 32;
}

slice message_get_bytes(message_reader *reader) {
    size_t size = message_get_u32(reader);
    const char *field = take(reader, size + 1);
    reader->failed |= field && field[size] != '\0';
    return reader->failed ? slice_of("") : (slice){field, size};
}

const char *message_get_string(message_reader *reader) {
    slice bytes = message_get_bytes(reader);
    reader->failed |= strlen(bytes.data) != bytes.size;
    return reader->failed ? "" : bytes.data;
}

static bool wait_for(int socket, short event, double deadline) {
    double left = deadline - clock_now();
    if (left <= 0) {
        errno = ETIMEDOUT;
        return false;
    }
    struct pollfd watch = {.fd = socket, .events = event};
    return poll(&watch, 1, (int)(MIN(left, 3600) * 1000) + 1) >= 0 || errno == EINTR;
}

static bool transfer(int socket, short direction, char *data, size_t size, double deadline) {
    while (size) {
        ssize_t moved = direction == POLLOUT ? send(socket, data, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                             : recv(socket, data, size, MSG_DONTWAIT);
        if (moved > 0) {
            data += moved;
            size -= (size_t)moved;
        } else if (moved == 0 || errno == ECONNRESET) {
            errno = EPIPE;
            return false;
        } else if ((errno != EAGAIN && errno != EINTR) || !wait_for(socket, direction, deadline)) {
            return false;
        }
    }
    return true;
}

bool message_send(int socket, text *message, double deadline) {
    return message_finish(message) == JIT_OK &&
           transfer(socket, POLLOUT, message->data, message->size, deadline);
}

bool message_receive(int socket, text *body, size_t limit, double deadline) {
    uint32_t size = 0;
    if (!transfer(socket, POLLIN, (char *)&size, sizeof size, deadline))
        return false;
    size = le32toh(size);
    if (size > limit) {
        errno = EMSGSIZE;
        return false;
    }
    text_truncate(body, 0);
    char *room = text_extend(body, size);
    return room && transfer(socket, POLLIN, room, size, deadline);
}
