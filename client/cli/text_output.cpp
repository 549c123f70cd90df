#include "client/cli/text_output.hpp"

#include <algorithm>
#include <array>

#include "common/io/error.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {

void require_text_name(const std::filesystem::path& output) {
  constexpr std::array<std::string_view, 9> kNotText{".bin", ".jpeg", ".jpg", ".las", ".npy",
                                                     ".pcd", ".pgm",  ".ply", ".png"};
  if (std::ranges::count(kNotText, io::lower_case(output.extension().string())) > 0) {
    io::fail("cannot write {}: this command's output is text, so name a .csv or .txt file after -o",
             output.string());
  }
}

}  // namespace pointserve::cli
