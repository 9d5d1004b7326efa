/* mapping.c - turns run-time addresses into link addresses. */
#include "formats/pprof/mapping.h"

/* Where linkers put a program that is not position-independent. */
static bool is_fixed_base(uint64_t base)
{
    return base == 0x400000 || base == 0x8048000;
}

struct pprof_place pprof_place(struct images *images, const struct pprof_mapping *mapping,
                               uint64_t address)
{
    const struct image image = images_get(images, mapping->name);
    uint64_t bias = mapping->start - mapping->offset;
    if (image.binary ? !binary_layout(image.binary)->position_independent : is_fixed_base(bias))
        bias = 0;
    else if (image.binary && mapping->start != 0)
        binary_bias(image.binary, mapping->start, mapping->offset, &bias);
    return (struct pprof_place){image, address - bias};
}

uint32_t pprof_locate(struct images *images, const struct pprof_mapping *mapping, uint64_t address)
{
    const struct pprof_place place = pprof_place(images, mapping, address);
    return profile_location(images->profile,
                            resolver_locate(place.image.resolver, place.address, 0));
}
