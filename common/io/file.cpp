#include "common/io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>

#include "common/file_descriptor.hpp"
#include "common/io/bulk.hpp"
#include "common/io/error.hpp"

namespace pointserve::io {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

// Follows links, so that writing through one keeps it, and drops a trailing slash.
fs::path resolve(const fs::path& path) {
  std::error_code error;
  if (fs::is_other(path, error)) fail("cannot write {}: not a regular file", path.string());
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  if (error) fail("cannot write {}: {}", path.string(), error.message());
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

}  // namespace

// Not mapped: a file that another program shortens meanwhile must not kill a server.
std::string read_file(const fs::path& path) {
  const auto check = [&](auto result) {
    if (result < 0) fail("cannot read {}: {}", path.string(), std::strerror(errno));
    return result;
  };
  const FileDescriptor file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  struct stat status{};
  check(fstat(file.get(), &status));

  // A piece at a time, so that the zeros of resize() are overwritten while still in the cache.
  constexpr size_t kPieceBytes = size_t{128} << 10;
  std::string bytes = reserve(status.st_size + 1);  // a pipe has no size, and makes it grow
  for (ssize_t got = -1; got != 0;) {
    const size_t size = bytes.size();
    bytes.resize(size + std::clamp<size_t>(bytes.capacity() - size, 1, kPieceBytes));
    got = check(TEMP_FAILURE_RETRY(read(file.get(), &bytes[size], bytes.size() - size)));
    bytes.resize(size + got);
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  const Staged file(path);
  file.write(bytes);
  file.commit();
}

void require_writable(const fs::path& path) {
  Staged(path).write("");
}

bool make_folder(const fs::path& path) {
  std::error_code error;
  const bool is_new = fs::create_directories(path, error);
  if (error) fail("cannot make the folder {}: {}", path.string(), error.message());
  return is_new;
}

Staged::Staged(const fs::path& destination)
    : name_(destination),
      destination_(resolve(destination)),
      hidden_(destination_.parent_path() /
              fmt::format(".pointserve-{:08x}.partial", std::random_device{}())) {}

Staged::~Staged() {
  std::error_code ignored;
  fs::remove_all(hidden_, ignored);
}

void Staged::write(std::string_view bytes) const {
  if (!name_.has_filename() || fs::is_directory(destination_)) {
    fail("cannot write {}: that is a folder; name a file", name_.string());
  }
  create(hidden_, bytes);
}

void Staged::add(std::string_view name, std::string_view bytes) const {
  if (fs::exists(destination_) && !(fs::is_directory(destination_) && fs::is_empty(destination_))) {
    fail("{} already exists; remove it or name another folder", name_.string());
  }
  make_folder(destination_.parent_path());
  check(mkdir(hidden_.c_str(), 0777) == 0 || errno == EEXIST);
  create(hidden_ / name, bytes);
}

void Staged::commit() const {
  if (fs::exists(destination_)) fs::permissions(hidden_, fs::status(destination_).permissions());
  check(std::rename(hidden_.c_str(), destination_.c_str()) == 0);
}

void Staged::create(const fs::path& path, std::string_view bytes) const {
  File file(std::fopen(path.c_str(), "wbxe"));
  check(file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
        std::fclose(file.release()) == 0);
}

void Staged::check(bool succeeded) const {
  if (!succeeded) fail("cannot write {}: {}", name_.string(), std::strerror(errno));
}

}  // namespace pointserve::io
