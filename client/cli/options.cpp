#include "client/cli/options.hpp"

#include <array>
#include <cmath>
#include <filesystem>

#include "client/cli/frame_order.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/message_options.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/file.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

std::string names_a_file(const std::string& given) {
  if (given == "-") return "standard output takes only the report; name a file";
  return given.empty() ? "the name is empty" : "";
}

void require_ending(const std::string& file, Content content) {
  // As when `-o scans/*.pcd` takes the first scan for the output.
  constexpr std::array kNotForText{".asc", ".bin",  ".cdr", ".jpeg", ".jpg",   ".las",
                                   ".laz", ".npy",  ".pcd", ".pgm",  ".ply",   ".png",
                                   ".pts", ".ros1", ".xyz", ".xyzn", ".xyzrgb"};
  const std::string ending = io::lower_case(fs::path(file).extension().string());
  const auto require = [&](bool suits, const char* rule) {
    if (!suits) io::fail("cannot write {}: {}", file, rule);
  };
  switch (content) {
    case Content::kText:
      return require(std::ranges::count(kNotForText, ending) == 0,
                     "this command's output is text, so name a .csv or .txt file after -o");
    case Content::kArray:
      return require(ending == ".npy", "an array's name must end in .npy");
    case Content::kPicture:
      return require(ending == ".png", "a picture's name must end in .png");
    case Content::kCloud:
      return io::require_writable_format(file);
  }
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  if (fs::equivalent(a, b, missing)) return true;
  const fs::path place = fs::weakly_canonical(fs::absolute(a, missing), missing);
  return !missing && place == fs::weakly_canonical(fs::absolute(b, missing), missing);
}

// `input` may be a folder of frames.
bool is_read_as(const std::string& input, const std::string& file) {
  const auto is_it = [&](const std::string& other) { return is_same_file(other, file); };
  return is_it(input) || (is_same_file(input, fs::absolute(file).parent_path()) &&
                          std::ranges::any_of(with_folders_opened({input}), is_it));
}

// From every file that the command's other options name.
void require_apart(const CLI::Option& own, const CLI::App& command, const std::string& file) {
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& other : option->results()) {
      if (option->get_positional()) {
        if (!is_read_as(other, file)) continue;
        io::fail("{} would replace the input {}; give it another name", file, other);
      }
      if (option != &own && is_same_file(other, file)) {
        io::fail("{} is also the file of {}; give it another name", file, option->get_name());
      }
    }
  }
}

// `-o scans/*.pcd` takes the first scan for the output, and the others for the inputs.
void require_no_first_scan(const CLI::Option& own, const CLI::App& command,
                           const std::string& file) {
  const std::vector<CLI::Option*>& given = command.parse_order();
  const auto first_input = std::ranges::find_if(given, &CLI::Option::get_positional);
  if (first_input == given.begin() || first_input == given.end() || first_input[-1] != &own) return;
  const std::string& input = (*first_input)->results().front();
  if (input != file && are_of_one_sequence(input, file) && fs::is_regular_file(file)) {
    io::fail("{} looks like one of the inputs; name the output, or put -o last to replace it",
             file);
  }
}

}  // namespace

CLI::Option* add_output_option(CLI::App& command, std::string& output, const std::string& help) {
  CLI::Option* option = command.add_option("-o,--output", output, help)->check(names_a_file);
  return option->each([option, &command](const std::string& given) {
    require_no_first_scan(*option, command, given);
  });
}

void add_writing_options(CLI::App& command, io::WriteOptions& writing) {
  using enum io::Encoding;
  add_choice(command, "--encoding", writing.encoding,
             {{"binary", kBinary}, {"ascii", kAscii}, {"compressed", kCompressed}},
             "Of a .pcd or .ply output; binary by default");
  command.add_option("--fields", writing.fields, "The fields to keep; all by default")
      ->type_name("x,y,z,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--float32", writing.float32,
                   "Round x, y, z and normals to float32, as PCL has them");
}

void add_format_option(CLI::App& command, std::string& format) {
  command.add_option("--format", format, "Of the files in an output folder; pcd by default")
      ->type_name("ENDING");
}

void add_time_options(CLI::App& command, v1::PointTime& time) {
  add_message_options(command, time, {"offset", "deskewed"}, "time-");
}

CLI::Option* add_result_option(CLI::App& command, const char* name, std::string& file,
                               Content content, const std::string& help) {
  CLI::Option* option = command.add_option(name, file, help)->check(names_a_file);
  return option->each([option, &command, content](const std::string& given) {
    require_ending(given, content);
    require_apart(*option, command, given);
    io::require_writable(given);
  });
}

void add_plot_option(CLI::App& command, std::string& file, const std::string& what) {
  add_result_option(command, "--plot", file, Content::kPicture, "A picture of " + what)
      ->type_name("FILE.png");
}

std::string finite_number(const std::string& text) {
  const bool finite = std::isfinite(io::parse_double(text).value_or(NAN));
  return finite ? "" : io::quote(text) + " is not a finite number";
}

v1::Vector3 parse_vector(const std::string& option, const std::string& text) {
  std::vector<double> values;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    values.push_back(io::parse_double(part).value_or(NAN));
  }
  if (values.size() != 3 || std::ranges::any_of(values, [](double v) { return std::isnan(v); })) {
    throw CLI::ValidationError(option, io::quote(text) + " is not three numbers, as in 1,-2,0.5");
  }
  v1::Vector3 vector;
  vector.set_x(values[0]);
  vector.set_y(values[1]);
  vector.set_z(values[2]);
  return vector;
}

}  // namespace pointserve::cli
