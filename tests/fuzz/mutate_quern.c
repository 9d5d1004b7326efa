/* mutate_quern.c - changes a native profile inside its compression. Its checksum would otherwise
 * stop nearly every mutation before the tables are read. */
#include <zstd.h>

#include "formats/native/layout.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static uint8_t plain[4096];
    if (size <= NATIVE_HEADER_SIZE || seed % 8 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    uint8_t *frame = data + NATIVE_HEADER_SIZE;
    size_t length = ZSTD_decompress(plain, sizeof plain, frame, size - NATIVE_HEADER_SIZE);
    if (ZSTD_isError(length))
        return LLVMFuzzerMutate(data, size, max_size);
    length = LLVMFuzzerMutate(plain, length, sizeof plain);
    length = ZSTD_compress(frame, max_size - NATIVE_HEADER_SIZE, plain, length, 1);
    return ZSTD_isError(length) ? size : NATIVE_HEADER_SIZE + length;
}
