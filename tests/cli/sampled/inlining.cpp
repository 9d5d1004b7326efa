// inlining.cpp - templates, a lambda and deep inlining, after a long function that nothing calls.
#include <algorithm>
#include <vector>

volatile int sink;

#define TIMES_8(code) code code code code code code code code

void unused()
{
    TIMES_8(TIMES_8(TIMES_8(sink += 3; sink ^= 5; sink *= 7;)))
}

namespace shapes
{
template <typename Number> __attribute__((noinline)) Number median(std::vector<Number> &values)
{
    std::sort(values.begin(), values.end(), [](Number a, Number b) { return a % 7 < b % 7; });
    return values[values.size() / 2];
}
} // namespace shapes

int main(int argc, char **)
{
    std::vector<long> values(argc, sink);
    return shapes::median(values);
}
