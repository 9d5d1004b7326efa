// The first call to a library function goes through the lazy resolver, with every argument
// register live. It is still one call.
// build: gcc -O2 -shared -fPIC -DLIBRARY {src} -o lib{out}.so
// build: gcc -O2 {src} -o {out} -L. -l{out} -Wl,-z,lazy,-rpath,$ORIGIN
// exit: 0
// expect: calls mix 1000
#define _GNU_SOURCE
#include <stdio.h>

double mix(int a, int b, int c, int d, int e, int f, double x, double y);

#ifdef LIBRARY
double mix(int a, int b, int c, int d, int e, int f, double x, double y)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + x * y;
}
#else
int main(void)
{
    double sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += mix(i, 1, 2, 3, 4, 5, 0.5, 8);
    printf("sum %.1f\n", sum);
    return sum != 573500;
}
#endif
