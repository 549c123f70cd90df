#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pointserve::io {

std::string read_file(const std::filesystem::path& path);

// Replaces the file whole or, on any failure, leaves it as it was.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// A file or folder that is built under a hidden name beside its destination, and takes that name
// in one step. Unless committed, it is removed.
class Staged {
 public:
  explicit Staged(const std::filesystem::path& destination);
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged();

  const std::filesystem::path& destination() const { return destination_; }

  // Makes it a file.
  void write(std::string_view bytes) const;
  // Makes it a folder, and adds a file.
  void add(std::string_view name, std::string_view bytes) const;
  // A file replaces a file; a folder replaces only an empty folder.
  void commit() const;

 private:
  void create(const std::filesystem::path& path, std::string_view bytes) const;
  void check(bool succeeded) const;

  std::filesystem::path destination_;
  std::filesystem::path hidden_;
};

}  // namespace pointserve::io
