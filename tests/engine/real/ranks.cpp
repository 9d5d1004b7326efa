// MPI ranks share an integral, and add their parts up after each stretch.
#include <cstdio>
#include <mpi.h>

__attribute__((noipa)) static double integrate(long first, long end, int stride, double step)
{
    double sum = 0;
    for (long i = first; i < end; i += stride)
        sum += 4 * step / (1 + (i + 0.5) * step * (i + 0.5) * step);
    return sum;
}

int main(int argc, char **argv)
{
    const long stretch = 2000000, stretches = 100;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double pi = 0;
    for (long at = 0; at < stretch * stretches; at += stretch) {
        double part = integrate(at + rank, at + stretch, size, 1.0 / (stretch * stretches));
        MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        pi += part;
    }
    if (rank == 0)
        std::printf("%.9f\n", pi);
    MPI_Finalize();
}
