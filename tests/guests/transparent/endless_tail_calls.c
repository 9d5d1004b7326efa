// An interpreter whose handlers jump to each other, 30 million times, without ever returning.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls add 10000000
// expect: calls shift 10000000
// expect: calls repeat 10000000
#include <stdio.h>

struct op {
    unsigned long (*run)(const struct op *op, unsigned long value, long left);
};

__attribute__((noipa)) static unsigned long add(const struct op *op, unsigned long value, long left)
{
    return op[1].run(op + 1, value + left, left);
}

__attribute__((noipa)) static unsigned long shift(const struct op *op, unsigned long value,
                                                  long left)
{
    return op[1].run(op + 1, value ^ value >> 3, left);
}

__attribute__((noipa)) static unsigned long repeat(const struct op *op, unsigned long value,
                                                   long left)
{
    return left > 1 ? op[-2].run(op - 2, value, left - 1) : value;
}

int main(void)
{
    static const struct op program[] = {{add}, {shift}, {repeat}};
    printf("%lu\n", add(program, 1, 10000000));
    return 0;
}
