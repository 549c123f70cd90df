#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

// The safetensors format: a JSON table of tensors, then their bytes. Errors are std::runtime_error
// and name the file and the tensor.
namespace pointserve::safetensors {

using Shape = std::vector<uint64_t>;

struct Tensor {
  Shape shape;
  std::vector<float> values;  // row-major
};

// A tensor as the file's table describes it.
struct Entry {
  std::string dtype;
  Shape shape;
  uint64_t offset = 0;  // from the start of the file
  uint64_t bytes = 0;
};

// Reads the table at once and each tensor on demand, so unused tensors cost nothing.
class Reader {
 public:
  explicit Reader(std::filesystem::path path);

  const std::map<std::string, Entry>& entries() const { return entries_; }

  // Throws if there is no such tensor, or if it is not F16, BF16, F32 or F64.
  Tensor read(const std::string& name);

 private:
  void read_table();
  std::string read_bytes(uint64_t offset, uint64_t bytes);
  [[noreturn]] void fail(const std::string& cause) const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::map<std::string, Entry> entries_;
};

// The bytes of a file that holds these tensors as F32.
std::string serialize(const std::map<std::string, Tensor>& tensors);

}  // namespace pointserve::safetensors
