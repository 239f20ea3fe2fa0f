// Preloaded into a daemon, it prints the inode of each file that ROMIO would stripe on Lustre. That is a file
// which MPI_File_open itself creates, with the hint.
#include <mpi.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

int MPI_File_open(MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh) {
  struct stat file{};
  const bool is_new = stat(filename, &file) != 0;
  std::array<char, 16> factor{};
  int has_hint = 0;
  if (info != MPI_INFO_NULL)
    MPI_Info_get(info, "striping_factor", factor.size() - 1, factor.data(), &has_hint);
  const int status = PMPI_File_open(comm, filename, amode, info, fh);
  if (is_new && has_hint != 0 && stat(filename, &file) == 0)
    std::fprintf(stderr, "inode %lu has %s stripes\n", file.st_ino, factor.data());
  return status;
}
