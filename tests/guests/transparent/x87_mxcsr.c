// Rounding modes, sticky exception flags and 80-bit precision hold across calls and signals.
// build: gcc -O2 -frounding-math {src} -o {out} -lm
// exit: 0
// expect: calls divide 4
// expect: calls divide_long 4
#define _GNU_SOURCE
#include <err.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>

#define CHECK(ok) ((ok) ? (void)0 : errx(1, "line %d: %s", __LINE__, #ok))

__attribute__((noipa)) double divide(double a, double b)
{
    return a / b;
}

__attribute__((noipa)) long double divide_long(long double a, long double b)
{
    return a / b;
}

static void handler(int number)
{
    (void)number;
    // NOLINTBEGIN(bugprone-signal-handler): these change only registers, which is the point.
    fesetround(FE_TOWARDZERO);
    feclearexcept(FE_ALL_EXCEPT);
    // NOLINTEND(bugprone-signal-handler)
}

int main(void)
{
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    signal(SIGUSR1, handler);
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        feclearexcept(FE_ALL_EXCEPT);
        double narrow = divide(1, 10);
        raise(SIGUSR1);
        CHECK(fegetround() == modes[i] && fetestexcept(FE_ALL_EXCEPT) == FE_INEXACT);
        printf("%a %La\n", narrow, divide_long(-1, 10));
    }
    return 0;
}
