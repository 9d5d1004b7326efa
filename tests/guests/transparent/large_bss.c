// A program at a fixed address whose data covers all of the low 2 GB and more.
// build: gcc -O2 -no-pie -fno-pie -mcmodel=medium {src} -o {out}
// exit: 0
// expect: calls pick 1000
#include <stdio.h>

static volatile char data[3ul << 30];

static int first(void)
{
    return 1;
}
static int second(void)
{
    return 2;
}
static int third(void)
{
    return 3;
}
static int fourth(void)
{
    return 4;
}

__attribute__((noipa)) int pick(int which)
{
    static int (*volatile const choices[])(void) = {first, second, third, fourth};
    return choices[which % 4]() + 1;
}

int main(void)
{
    int sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += data[(unsigned long)i * (3 << 20)] = (char)pick(i);
    printf("%d\n", sum);
    return 0;
}
