// AVX2, FMA and BMI2 instructions, with rip-relative operands and 256-bit values passed across
// calls.
// build: gcc -O2 {src} -o {out}
// exit: 0
// expect: calls work 10000
#define _GNU_SOURCE
#include <immintrin.h>
#include <stdio.h>

static const int table[8] = {3, 1, 4, 1, 5, 9, 2, 6};

__attribute__((noipa, target("avx2,fma"))) __m256i work(__m256i state)
{
    __m256i picked =
        _mm256_i32gather_epi32(table, _mm256_and_si256(state, _mm256_set1_epi32(7)), 4);
    __m256 scaled =
        _mm256_fmadd_ps(_mm256_cvtepi32_ps(picked), _mm256_set1_ps(3), _mm256_set1_ps(1));
    state = _mm256_mullo_epi32(_mm256_permute4x64_epi64(state, 0x39), _mm256_set1_epi32(33));
    return _mm256_add_epi32(state, _mm256_cvtps_epi32(scaled));
}

__attribute__((target("avx2,fma,bmi2"))) static void run(void)
{
    __m256i state = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (int i = 0; i < 10000; i++)
        state = work(state);
    for (int i = 0; i < 4; i++)
        printf("%016llx %llx\n", state[i], _pext_u64(state[i], 0x0ff00ff00ff00ff0));
}

int main(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2")) {
        puts("needs AVX2, FMA and BMI2");
        return 77;
    }
    run();
    return 0;
}
