// Virtual calls with several targets per site, small allocations, and exceptions.
#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>

struct Node {
    virtual ~Node() = default;
    virtual unsigned value(unsigned x) const = 0;
};

struct Variable : Node {
    unsigned value(unsigned x) const override
    {
        return x;
    }
};

template <char Operator> struct Operation : Node {
    std::unique_ptr<Node> left, right;
    Operation(std::unique_ptr<Node> a, std::unique_ptr<Node> b)
        : left(std::move(a)), right(std::move(b))
    {
    }
    unsigned value(unsigned x) const override
    {
        const unsigned a = left->value(x + 1), b = right->value(x * 3);
        if (Operator == '/' && b % 509 == 0)
            throw std::domain_error("division by zero");
        return Operator == '+' ? a + b : Operator == '*' ? a * b + 1 : a / (b % 509);
    }
};

static std::unique_ptr<Node> grow(std::minstd_rand &random, int depth)
{
    if (depth == 0 || random() % 8 == 0)
        return std::make_unique<Variable>();
    auto left = grow(random, depth - 1), right = grow(random, depth - 1);
    switch (random() % 3) {
    case 0:
        return std::make_unique<Operation<'+'>>(std::move(left), std::move(right));
    case 1:
        return std::make_unique<Operation<'*'>>(std::move(left), std::move(right));
    default:
        return std::make_unique<Operation<'/'>>(std::move(left), std::move(right));
    }
}

int main()
{
    std::minstd_rand random;
    unsigned sum = 0, thrown = 0;
    for (int tree = 0; tree < 10000; tree++) {
        const auto root = grow(random, 6);
        for (unsigned x = 0; x < 100; x++) {
            try {
                sum += root->value(x);
            } catch (const std::domain_error &) {
                thrown++;
            }
        }
    }
    std::printf("%u %u\n", sum, thrown);
}
