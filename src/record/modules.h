/* modules.h - tells the engine where the functions of newly mapped code begin. */
#pragma once

#include "record/recorder.h"
#include "record/socket.h"

/* Answers MESSAGE_MODULE, and takes over its descriptor. */
void modules_answer(struct recorder *recorder, struct image *image, struct received *received);
