/* program.c - the binary that fuzzed profiles are resolved against. It is never run. */
static volatile int sink;

static inline __attribute__((always_inline)) void inner(int value)
{
    sink += value;
}

static __attribute__((noinline)) void outer(int value)
{
    inner(value);
}

int main(int argc, char **argv)
{
    outer(argc + (argv != 0));
    return 0;
}
