// Collective operations over c10d, compiled the first time that a job has
// several processes. Loading the library registers its operators.

#define USE_DISTRIBUTED
#define USE_C10D_GLOO

#include <chrono>
#include <string>
#include <vector>

// PyTorch's packages lack Gloo's headers, so the build finds empty files in their place.
// ProcessGroupGloo holds Gloo's objects by pointer only, and these declarations are all that its header needs.
namespace gloo {
struct Context {
  void setTimeout(std::chrono::milliseconds);
};
namespace transport {
class Device;
class UnboundBuffer {};
}  // namespace transport
namespace rendezvous {
struct Store {
  virtual ~Store();
  virtual void set(const std::string&, const std::vector<char>&) = 0;
  virtual std::vector<char> get(const std::string&) = 0;
  virtual void wait(const std::vector<std::string>&) = 0;
  virtual void wait(const std::vector<std::string>&, const std::chrono::milliseconds&) = 0;
};
}  // namespace rendezvous
}  // namespace gloo

#include <torch/library.h>

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#ifdef USE_C10D_NCCL
// CUDA's wheels lack <nv/target> too. It serves only arithmetic on half floats, of which there is none here.
#define NV_IF_TARGET(...) __builtin_trap();
#define NV_IF_ELSE_TARGET(...) __builtin_trap();
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using NCCL = c10d::ProcessGroupNCCL;
#else  // Later versions of PyTorch have moved it.
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using NCCL = c10d::nccl2::ProcessGroupNCCL;
#endif
#endif

namespace {

// The CPU's backend also serves GPUs where there is no NCCL. Neither is destroyed at exit, which could wait for a dead peer.
auto& cpu_backend = *new c10::intrusive_ptr<c10d::Backend>;
auto& gpu_backend = *new c10::intrusive_ptr<c10d::Backend>;

c10d::Backend& backend_for(const at::Tensor& tensor) { return tensor.is_cuda() && gpu_backend ? *gpu_backend : *cpu_backend; }

void join(std::string host, int64_t port, bool serve, std::string prefix, int64_t rank, int64_t size, std::string interface, int64_t seconds) {
  std::chrono::milliseconds timeout = std::chrono::seconds(seconds);
  auto server = c10::make_intrusive<c10d::TCPStore>(
      host, c10d::TCPStoreOptions{.port = uint16_t(port), .isServer = serve, .waitWorkers = false, .timeout = timeout});
  auto store = [&](const char* use) { return c10::make_intrusive<c10d::PrefixStore>(prefix + use, server); };

  using Gloo = c10d::ProcessGroupGloo;
  auto options = Gloo::Options::create(timeout);
  options->devices.push_back(interface.empty() ? Gloo::createDefaultDevice() : Gloo::createDeviceForInterface(interface));
  cpu_backend = c10::make_intrusive<Gloo>(store("/gloo"), rank, size, options);
#ifdef USE_C10D_NCCL
  auto nccl_options = NCCL::Options::create();
  nccl_options->timeout = timeout;
  gpu_backend = c10::make_intrusive<NCCL>(store("/nccl"), rank, size, nccl_options);
#endif
}

}  // namespace

TORCH_LIBRARY(textsql_group, library) {
  library.def("join", &join);
  library.def("leave", [] {
    gpu_backend.reset();
    cpu_backend.reset();
  });
  library.def("sum", [](const at::Tensor& tensor) {
    std::vector<at::Tensor> tensors{tensor};
    backend_for(tensor).allreduce(tensors)->wait();
  });
  library.def("broadcast", [](const at::Tensor& tensor) {
    std::vector<at::Tensor> tensors{tensor};
    backend_for(tensor).broadcast(tensors)->wait();
  });
}
