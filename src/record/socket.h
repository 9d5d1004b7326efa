/* socket.h - messages and descriptors over an image's socket. */
#pragma once

#include "wire/message.h"

struct received {
    struct message message;
    char *text; /* With a NUL after it. The caller frees it. */
    int file;   /* Or -1. */
};

/* Returns false if the engine has gone. */
bool socket_receive(int socket, struct received *received);
void socket_answer(int socket, const void *answer, size_t size, const int *files,
                   size_t file_count);
