// objects.cpp - virtual calls, destructors that share a name, templates and exceptions.
#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#define APART __attribute__((noinline))

static volatile unsigned sink;

struct Shape {
    APART virtual ~Shape()
    {
        sink = sink + 1;
    }
    virtual unsigned area() const = 0;
};

template <unsigned Sides> struct Polygon : Shape {
    APART ~Polygon() override
    {
        sink = sink + Sides;
    }
    APART unsigned area() const override
    {
        return Sides * sink;
    }
};

APART unsigned leaf(unsigned value)
{
    return sink = value * 2654435761u;
}

APART unsigned descend(unsigned depth)
{
    const Polygon<5> guard;
    if (depth == 0)
        throw depth;
    return descend(depth - 1) + leaf(depth);
}

APART unsigned forward(unsigned value)
{
    return leaf(value + 1);
}

APART void work(unsigned rounds)
{
    std::vector<std::unique_ptr<Shape>> shapes;
    std::map<unsigned, unsigned> counts;
    std::vector<unsigned> numbers;
    for (unsigned i = 0; i < rounds; i++) {
        if (i % 3)
            shapes.push_back(std::make_unique<Polygon<3>>());
        else
            shapes.push_back(std::make_unique<Polygon<4>>());
        counts[forward(i) % 16] += shapes.back()->area();
        numbers.push_back(leaf(i));
    }
    std::sort(numbers.begin(), numbers.end());
    sink = numbers[0] + counts.size();
}

int main()
{
    work(60);
    for (unsigned depth = 0; depth < 3; depth++) {
        try {
            descend(depth);
        } catch (unsigned) {
            sink = sink + 1;
        }
    }
    work(5);
}
