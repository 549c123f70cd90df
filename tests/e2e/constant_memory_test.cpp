#include <elf.h>
#include <gmock/gmock.h>

#include <map>

#include "common/io/file.hpp"

namespace pointserve {
namespace {

template <class T>
T read_at(std::string_view bytes, size_t offset) {
  T value{};
  bytes.substr(offset).copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

// The __constant__ bytes of a program's kernels, for each architecture. Each source file's kernels
// are an ELF file within the program's own. Bank 3 is the user's; the others are the compiler's.
std::map<uint32_t, uint64_t> constant_bytes(const char* program) {
  const std::string file =
      io::read_file(std::filesystem::canonical("/proc/self/exe").replace_filename(program));
  std::map<uint32_t, uint64_t> totals;
  for (size_t at = 0; (at = file.find(ELFMAG, at + 1)) != std::string::npos;) {
    const std::string_view code = std::string_view(file).substr(at);
    const auto header = read_at<Elf64_Ehdr>(code, 0);
    if (header.e_machine != EM_CUDA) continue;
    const auto section = [&](size_t index) {
      return read_at<Elf64_Shdr>(code, header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    const std::string_view names = code.substr(section(header.e_shstrndx).sh_offset);
    uint64_t& total = totals[header.e_flags];
    for (size_t i = 0; i < header.e_shnum; ++i) {
      if (names.substr(section(i).sh_name).starts_with(".nv.constant3"))
        total += section(i).sh_size;
    }
  }
  return totals;
}

TEST(ConstantMemory, TheServersKernelsTakeUnder1KiB) {
#ifndef POINTSERVE_HAS_CUDA
  GTEST_SKIP() << "skipped: built without CUDA";
#endif
  using namespace testing;
  // The benchmark has tables of 8 and 1 KiB there, which shows that this would see one.
  ASSERT_THAT(constant_bytes("table-reads"), Contains(Pair(_, Ge(9 << 10))));
  EXPECT_THAT(constant_bytes("pointserve-server"), AllOf(Not(IsEmpty()), Each(Pair(_, Lt(1024)))));
}

}  // namespace
}  // namespace pointserve
