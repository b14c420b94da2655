#include "base/message.h"

#include "base/wait.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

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

void message_files_close(message_files *files) {
    while (files->count)
        close(files->files[--files->count]);
}

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof((message_files){0}.files))];
} control_data;

static ssize_t write_some(int socket, slice bytes, const message_files *files) {
    control_data control = {0};
    struct msghdr packet = {.msg_iov = &(struct iovec){(char *)bytes.data, bytes.size},
                            .msg_iovlen = 1};
    if (files && files->count) {
        size_t size = files->count * sizeof(int);
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), files->files, size);
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t message_read_some(int socket, char *data, size_t size, message_files *files) {
    if (!files)
        return recv(socket, data, size, MSG_DONTWAIT);
    control_data control;
    // The kernel closes the files that do not fit in this length.
    struct msghdr packet = {.msg_iov = &(struct iovec){data, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen =
                                CMSG_LEN((COUNT_OF(files->files) - files->count) * sizeof(int))};
    ssize_t got = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got >= 0 && CMSG_FIRSTHDR(&packet) && control.header.cmsg_type == SCM_RIGHTS) {
        size_t bytes = control.header.cmsg_len - CMSG_LEN(0);
        memcpy(files->files + files->count, control.bytes + CMSG_LEN(0), bytes);
        files->count += bytes / sizeof(int);
    }
    return got;
}

// Whether to try again after a call that moved nothing.
static bool can_retry(int socket, short event, ssize_t result, double deadline) {
    if (result == 0 || errno == ECONNRESET)
        errno = EPIPE;
    return (errno == EAGAIN || errno == EINTR) && wait_for_descriptor(socket, event, deadline);
}

bool message_send_with(int socket, slice whole, const message_files *files, double deadline) {
    for (slice rest = whole; rest.size;) {
        ssize_t sent = write_some(socket, rest, rest.size == whole.size ? files : NULL);
        if (sent > 0)
            rest = (slice){rest.data + sent, rest.size - (size_t)sent};
        else if (!can_retry(socket, POLLOUT, sent, deadline))
            return false;
    }
    return true;
}

bool message_send(int socket, text *message, double deadline) {
    return message_finish(message) == JIT_OK &&
           message_send_with(socket, text_slice(message), NULL, deadline);
}

static bool read_all(int socket, char *data, size_t size, message_files *files, double deadline) {
    for (size_t done = 0; done < size;) {
        ssize_t got = message_read_some(socket, data + done, size - done, files);
        if (got > 0)
            done += (size_t)got;
        else if (!can_retry(socket, POLLIN, got, deadline))
            return false;
    }
    return true;
}

bool message_receive_with(int socket, text *body, message_files *files, size_t limit,
                          double deadline) {
    uint32_t size = 0;
    if (!read_all(socket, (char *)&size, sizeof size, files, deadline))
        return false;
    size = le32toh(size);
    if (size > limit) {
        errno = EMSGSIZE;
        return false;
    }
    text_truncate(body, 0);
    char *room = text_extend(body, size);
    return room && read_all(socket, room, size, NULL, deadline);
}

bool message_receive(int socket, text *body, size_t limit, double deadline) {
    return message_receive_with(socket, body, NULL, limit, deadline);
}
