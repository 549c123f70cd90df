#include "client/cli/file_commands.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "client/cli/batch.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/output_file.hpp"
#include "client/cli/read_ahead.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/error.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

size_t convert_file(const fs::path& input, const fs::path& output, io::WriteOptions writing,
                    const GlobalOptions& options) {
  io::require_writable_format(output, writing);
  io::CloudFile file = read_input_file(input, options);
  if (file.cloud.has_depth()) {
    io::fail("{} is a depth image, which `filter` makes a cloud of", input.string());
  }
  if (file.cloud.has_stamp()) file.left_out.emplace_back("the frame's name and the stamp");
  require_nothing_lost(input, output, file.left_out);
  writing.viewpoint = file.viewpoint;
  write_output(output, file.cloud, writing);
  warn_left_out(input, file.left_out);
  return io::point_count(file.cloud);
}

}  // namespace

Report convert(ConvertArguments arguments, const GlobalOptions& options) {
  std::vector<std::string>& inputs = arguments.files;
  if (arguments.output.empty()) {
    if (inputs.size() < 2) io::fail("convert needs IN and OUT");
    arguments.output = inputs.back();
    inputs.pop_back();
  }
  if (names_folder(arguments.output)) {
    const Batch batch(inputs, arguments.output, arguments.format, arguments.writing);
    return batch.run([&](size_t i) {
      return convert_file(inputs[i], batch.output(i), arguments.writing, options);
    });
  }
  if (inputs.size() > 1 || !arguments.format.empty()) {
    io::fail(
        "with several inputs or --format, the output is a folder, as in out/; `filter` merges "
        "clouds into one file");
  }
  return {{"points", convert_file(inputs[0], arguments.output, arguments.writing, options)}};
}

void filter_each(const FilterArguments& arguments, const GlobalOptions& options) {
  check_inputs(arguments);
  if (!arguments.indices.empty()) io::fail("--indices needs one output file, not a folder");
  const Batch batch(arguments.inputs, arguments.output, arguments.format, arguments.writing);
  const Session session(options);
  const std::string device = session.client().status().device();

  FilterArguments common = arguments;
  common.inputs.clear();
  common.poses.clear();
  common.format.clear();
  ReadAhead<Request> requests(arguments.inputs.size(), [&](size_t i) {
    FilterArguments one = common;
    one.inputs = {arguments.inputs[i]};
    if (!arguments.poses.empty()) one.poses = {arguments.poses[i]};
    one.output = batch.output(i);
    return build_request(one, options);
  });
  std::map<std::string, double> timing;  // the means
  Report report = batch.run([&](size_t /*index*/) {
    const Report one = send(requests.next(), session.client());
    for (const auto& [clock, milliseconds] : one["timing"].items()) {
      timing[clock] += milliseconds.get<double>() / static_cast<double>(arguments.inputs.size());
    }
    return one["points"].get<size_t>();
  });
  report["device"] = device;
  report["timing"] = timing;
  print(report, options.json);
}

}  // namespace pointserve::cli
