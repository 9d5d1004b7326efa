/* Prints all that a program can learn about its CPU: each CPUID answer that is not zero, XCR0, the
 * auxiliary vector, and how much XSAVE writes when it is asked for everything. */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

enum { LEAVES = 0x40, SUBLEAVES = 64 };

static void print_leaves(uint32_t first)
{
    for (uint32_t leaf = first; leaf < first + LEAVES; leaf++) {
        uint32_t last[4] = {0}, now[4];
        for (uint32_t subleaf = 0; subleaf < SUBLEAVES; subleaf++) {
            __cpuid_count(leaf, subleaf, now[0], now[1], now[2], now[3]);
            if (memcmp(now, last, sizeof now) != 0)
                printf("%x.%u %x %x %x %x\n", leaf, subleaf, now[0], now[1], now[2], now[3]);
            memcpy(last, now, sizeof now);
        }
    }
}

static void print_state(void)
{
    static _Alignas(64) uint8_t area[16384];
    uint32_t low, high, size, unused;
    __cpuid_count(0xd, 0, unused, size, unused, unused);
    __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    memset(area, 0xaa, sizeof area);
    __asm__ volatile("xsave %0" : "+m"(area) : "a"(UINT32_MAX), "d"(0));
    size_t written = sizeof area;
    while (area[written - 1] == 0xaa)
        written--;
    printf("xcr0 %x %x, fits %d\n", high, low, written <= size);
}

int main(void)
{
    for (uint64_t first = 0; first <= UINT32_MAX; first += 0x20000000)
        print_leaves(first);
    uint32_t features, unused;
    __cpuid(1, unused, unused, features, unused);
    if (features & bit_OSXSAVE)
        print_state();
    printf("hwcap2 %lx\n", getauxval(AT_HWCAP2));
    return 0;
}
