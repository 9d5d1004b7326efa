// stock.cpp - a small program with regressions that macros switch on.
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#ifndef TABLE
#define TABLE unordered_map
#endif
#ifndef PASSING
#define PASSING &
#endif
#ifndef INLINING
#define INLINING always_inline
#endif

namespace shop
{

static inline __attribute__((INLINING)) long taxed(long price)
{
    const long tax = price * 19 / 100;
    return price + tax + (tax & 1);
}

__attribute__((noinline)) long count_items(const std::vector<std::string> &names)
{
    std::TABLE<std::string, long> counts;
    for (const std::string &name : names)
        counts[name]++;
    return static_cast<long>(counts.size());
}

__attribute__((noinline)) long price_of(const std::string PASSING name)
{
    return static_cast<long>(name.size()) * name.back();
}

__attribute__((noinline)) long bill(const std::vector<std::string> &names)
{
    long sum = 0;
    for (const std::string &name : names)
        sum += taxed(price_of(name));
    return sum;
}

} // namespace shop

int main()
{
    std::vector<std::string> names;
    for (int i = 0; i < 3000; i++)
        names.push_back("an article with a long name " + std::to_string(i * 7 % 500));
    return shop::count_items(names) + shop::bill(names) == 0;
}
