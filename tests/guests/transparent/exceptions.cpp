// C++ exceptions unwind 100 frames with destructors, and are rethrown at the top.
// build: g++ -O2 {src} -o {out}
// exit: 0
// expect: calls descend 20000
// expect: calls cleanup 20000
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stdexcept>

static int cleaned;

extern "C" __attribute__((noipa)) void cleanup()
{
    cleaned++;
}

struct Guard {
    ~Guard()
    {
        cleanup();
    }
};

extern "C" __attribute__((noipa)) void descend(int depth)
{
    Guard guard;
    if (depth == 1)
        throw std::runtime_error("bottom");
    try {
        descend(depth - 1);
    } catch (const std::logic_error &) {
        abort();
    }
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 200; i++) {
        try {
            try {
                descend(100);
            } catch (...) {
                throw;
            }
        } catch (const std::exception &error) {
            caught += strcmp(error.what(), "bottom") == 0;
        }
    }
    printf("caught %d, cleaned %d\n", caught, cleaned);
    return caught != 200 || cleaned != 20000;
}
