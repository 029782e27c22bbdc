// Sums a megabyte of numbers over all ranks, and checks the result on each.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  constexpr int kCount = 1 << 18;
  std::vector<int> numbers(kCount, rank + 1);
  MPI_Allreduce(MPI_IN_PLACE, numbers.data(), kCount, MPI_INT, MPI_SUM,
                MPI_COMM_WORLD);
  const bool is_right = std::count(numbers.begin(), numbers.end(),
                                   ranks * (ranks + 1) / 2) == kCount;
  // NOLINTNEXTLINE(modernize-use-std-print): that needs C++23.
  std::printf("rank %d of %d: the sum is %d, %s\n", rank, ranks, numbers[0],
              is_right ? "as it should be" : "which is wrong");
  MPI_Finalize();
  return is_right ? 0 : 1;
}
