#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pointserve::io {

std::string read_file(const std::filesystem::path& path);

// Replaces the file whole or, on any failure, leaves it as it was.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Throws what write_file() would, so that a long run need not fail at its end.
void require_writable(const std::filesystem::path& path);

// With its parents. False if it was there.
bool make_folder(const std::filesystem::path& path);

// A file or folder that is built under a hidden name beside its destination, and takes that name
// in one step. Unless committed, it is removed.
class Staged {
 public:
  explicit Staged(const std::filesystem::path& destination);
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;
  ~Staged();

  // Makes it a file, which may replace a file.
  void write(std::string_view bytes) const;
  // Makes it a folder, which may replace only an empty one, and adds a file. Parents are made.
  void add(std::string_view name, std::string_view bytes) const;
  void commit() const;

 private:
  void create(const std::filesystem::path& path, std::string_view bytes) const;
  void check(bool succeeded) const;

  std::filesystem::path name_;  // as the user gave it
  std::filesystem::path destination_;
  std::filesystem::path hidden_;
};

}  // namespace pointserve::io
