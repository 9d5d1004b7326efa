// Leaves a few frames by an exception, through a destructor, and then by longjmp.
// build: g++ -O2 -g {src} -o {out}
#include <csetjmp>

static volatile int sink;
static std::jmp_buf escape;

struct Guard {
    __attribute__((noipa)) ~Guard()
    {
        sink = sink + 1;
    }
};

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noipa)) static void descend(int depth, bool throws)
{
    if (depth == 0 && !throws)
        std::longjmp(escape, 1);
    if (depth > 0)
        descend(depth - 1, throws);
    sink = sink + 1;
    const Guard guard;
    if (throws)
        throw depth;
}

int main()
{
    for (int i = 0; i < 4; i++) {
        try {
            descend(i, true);
        } catch (int depth) {
            sink = depth;
        }
        if (!setjmp(escape))
            descend(i, false);
    }
}
