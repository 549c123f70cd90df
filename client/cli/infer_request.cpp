#include <google/protobuf/util/time_util.h>

#include <list>
#include <nlohmann/json.hpp>

#include "client/cli/request_parts.hpp"
#include "client/cli/requests.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/matrix.hpp"
#include "common/io/npy.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

v1::Operation& add_filter(v1::Frame& frame, const GlobalOptions& options, const fs::path& file,
                          const v1::FilterRequest& steps) {
  v1::Operation& operation = *frame.add_operations();
  v1::FilterRequest& filter = *operation.mutable_filter() = steps;
  add_input(frame, options, "cloud", file, *filter.add_inputs()->mutable_cloud());
  return operation;
}

// Where a private server finds the model: `model` is a name in --models, or else a path.
fs::path find_model(const std::string& model, const GlobalOptions& options) {
  for (const fs::path& folder : {fs::path(options.models) / model, fs::path(model)}) {
    if (fs::exists(folder / "model.txtpb")) return fs::canonical(folder);
  }
  io::fail("no model folder '{}'; give its path or --models DIR, or make one with `model new`",
           model);
}

// PyTorch and NumPy default to 64 bits, and the API takes 32.
v1::Tensor read_tensor(const fs::path& file) {
  v1::Tensor tensor = io::read_npy(file);
  return io::naming(file, [&] { return io::narrow_to_32_bits(std::move(tensor)); });
}

// Files have no stamps, so each is given one that makes its age its time lag.
void add_sweep(v1::Frame& frame, const GlobalOptions& options,
               const std::vector<std::string>& words, v1::Sweeps& sweeps) {
  constexpr double kOldest = 1e6;
  const double age = words.size() > 1 ? io::parse_double(words[1]).value_or(-1) : 0;
  if (words.empty() || words.size() > 3 || (words.size() == 1 && sweeps.sweeps_size() > 0) ||
      !(age >= 0 && age <= kOldest)) {
    io::fail("--sweep takes FILE [AGE [POSE]]; every sweep but the first needs an AGE in seconds");
  }
  const std::string name = "sweep " + std::to_string(sweeps.sweeps_size());
  v1::Sweep& sweep = *sweeps.add_sweeps();
  add_input(frame, options, name.c_str(), words[0], *sweep.mutable_cloud());
  *frame.mutable_inputs()->rbegin()->mutable_cloud()->mutable_stamp() =
      google::protobuf::util::TimeUtil::NanosecondsToTimestamp(std::llround((kOldest - age) * 1e9));
  if (words.size() == 3) *sweep.mutable_pose() = io::read_matrix(words[2]);
}

// No file takes its name until all are written.
void write_tensors(const fs::path& folder, const v1::InferResponse& response) {
  io::make_folder(folder);
  std::list<io::Staged> files;
  for (const v1::NamedTensor& output : response.outputs()) {
    const std::string& name = output.name();
    if (name.find('/') != std::string::npos) io::fail("output '{}' cannot name a file", name);
    const auto write = [&](const char* suffix, const v1::Tensor& tensor) {
      files.emplace_back(folder / (name + suffix)).write(io::serialize_npy(tensor));
    };
    if (output.has_dense()) {
      write(".npy", output.dense());
    } else {
      write(".coords.npy", output.tensor().coords());
      write(".features.npy", output.tensor().features());
    }
  }
  for (const io::Staged& file : files) file.commit();
}

Report report_inference(const v1::InferResponse& response) {
  Report report = to_report(response);
  for (Report& output : report["outputs"]) {
    if (output.contains("dense")) {
      output = {{"name", output["name"]}, {"shape", output["dense"]["shape"]}};
      continue;
    }
    const Report shape = output["tensor"]["features"]["shape"];
    output = {{"name", output["name"]}, {"sites", shape.at(0)}, {"channels", shape.at(1)}};
  }
  return report;
}

}  // namespace

Request build_request(const InferArguments& arguments, const GlobalOptions& options) {
  if (arguments.model.empty()) io::fail("infer needs a MODEL");
  Request request;
  v1::InferRequest infer = arguments.infer;
  if (options.local) request.model_folder = find_model(arguments.model, options);
  infer.set_model(options.local ? request.model_folder.filename().string() : arguments.model);
  infer.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);

  const bool has_steps = !arguments.filter.steps().empty();
  if (has_steps && arguments.cloud.empty()) {
    io::fail("steps apply to a CLOUD, not to --sweep or to --coords and --features");
  }
  if (!arguments.sweeps.empty()) {
    for (const auto& words : arguments.sweeps)
      add_sweep(request.frame, options, words, *infer.mutable_sweeps());
  } else if (arguments.cloud.empty()) {
    if (arguments.coords.empty()) io::fail("infer needs a CLOUD, or --coords and --features");
    *infer.mutable_voxels()->mutable_coords() = read_tensor(arguments.coords);
    *infer.mutable_voxels()->mutable_features() = read_tensor(arguments.features);
  } else if (has_steps) {
    add_filter(request.frame, options, arguments.cloud, arguments.filter).set_name("filtered");
    infer.mutable_cloud()->set_name("filtered");
  } else {
    add_input(request.frame, options, "cloud", arguments.cloud, *infer.mutable_cloud());
  }
  *request.frame.add_operations()->mutable_infer() = std::move(infer);

  request.finish = [has_steps, folder = arguments.output](const v1::FrameResult& result) {
    const v1::InferResponse& response = result.results(has_steps ? 1 : 0).infer();
    if (!folder.empty()) write_tensors(folder, response);
    Report report = Report::object();
    if (has_steps) report["steps"] = report_steps(result.results(0).filter());
    report.update(report_inference(response));
    return report;
  };
  return request;
}

}  // namespace pointserve::cli
