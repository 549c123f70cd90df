#include "server/rpc/plain_credentials.hpp"

#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>

#if __has_include(<grpc/credentials.h>)  // Newer versions of gRPC, such as conda-forge's.

#include <grpc/credentials.h>
#include <grpcpp/support/slice.h>

#include <span>

namespace pointserve::server {
namespace {

using Processor = std::shared_ptr<grpc::AuthMetadataProcessor>;

void process(void* processor, grpc_auth_context* /*connection*/, const grpc_metadata* entries,
             size_t count, grpc_process_auth_metadata_done_cb done, void* call) {
  grpc::AuthMetadataProcessor::InputMetadata headers;
  for (const grpc_metadata& entry : std::span(entries, count)) {
    headers.emplace(grpc::StringRefFromSlice(&entry.key), grpc::StringRefFromSlice(&entry.value));
  }
  grpc::AuthMetadataProcessor::OutputMetadata unused;
  const grpc::Status status =
      (*static_cast<Processor*>(processor))->Process(headers, nullptr, &unused, &unused);
  done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(status.error_code()),
       status.error_message().c_str());
}

class PlainCredentials final : public grpc::ServerCredentials {
 public:
  PlainCredentials() : ServerCredentials(grpc_insecure_server_credentials_create()) {}

  void SetAuthMetadataProcessor(const Processor& processor) override {
    const auto destroy = [](void* own) { delete static_cast<Processor*>(own); };
    grpc_server_credentials_set_auth_metadata_processor(
        c_creds(), {process, destroy, new Processor(processor)});
  }
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> plain_credentials() {
  return std::make_shared<PlainCredentials>();
}

}  // namespace pointserve::server

#else

// In older ones the credentials of xDS take a processor, and without xDS are their fallback.
std::shared_ptr<grpc::ServerCredentials> pointserve::server::plain_credentials() {
  return grpc::XdsServerCredentials(grpc::InsecureServerCredentials());
}

#endif
