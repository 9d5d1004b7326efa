// AVX-512 with masks, broadcasts and rip-relative operands. The CPU must report the same
// features as it does natively.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls work 10000
#define _GNU_SOURCE
#include <immintrin.h>
#include <stdio.h>

__attribute__((noipa, target("avx512f"))) __m512i work(__m512i state)
{
    __mmask16 odd = _mm512_test_epi32_mask(state, _mm512_set1_epi32(1));
    state = _mm512_mask_mullo_epi32(state, odd, state, _mm512_set1_epi32(77));
    return _mm512_ternarylogic_epi32(_mm512_rol_epi32(state, 5),
                                     _mm512_alignr_epi32(state, state, 3),
                                     _mm512_set1_epi32(0x1234567), 0x96);
}

__attribute__((target("avx512f"))) static void run(void)
{
    __m512i state = _mm512_setr_epi64(1, 2, 3, 4, 5, 6, 7, 8);
    for (int i = 0; i < 10000; i++)
        state = work(state);
    for (int i = 0; i < 8; i++)
        printf("%016llx\n", state[i]);
}

int main(void)
{
    if (!__builtin_cpu_supports("avx512f")) {
        puts("needs AVX-512");
        return 77;
    }
    run();
    return 0;
}
