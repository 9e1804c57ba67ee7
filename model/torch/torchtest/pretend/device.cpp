// A pretend CUDA device for a libtorch that has none. Its tensors live in the host's memory, and
// the CPU's kernels compute them. It counts their bytes, and refuses operations that mix devices.
// It knows nothing of CUDA's context, of fragmentation or of speed.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/_scaled_dot_product_flash_attention_for_cpu.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <sys/mman.h>
#include <torch/library.h>

#include <map>
#include <utility>

namespace {

using at::Tensor;
using c10::IValue;
using torch::jit::Stack;

const c10::Device card(c10::kCUDA, 0);
const c10::DispatchKeySet card_keys(c10::DispatchKey::CUDA);

// With shapes_only nothing is computed and no page is touched, so a model of any size fits the host.
bool shapes_only = false;
int64_t limit = INT64_MAX, in_use = 0, peak = 0;

struct CountingAllocator : c10::Allocator {
  struct Mapping {
    void* start;
    size_t bytes;
  };

  static void release(void* context) {
    std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(context));
    munmap(mapping->start, mapping->bytes);
    in_use -= mapping->bytes;
  }

  c10::DataPtr allocate(size_t wanted) override {
    size_t bytes = std::max<size_t>(wanted, 1);
    TORCH_CHECK(int64_t(bytes) <= limit - in_use, "CUDA out of memory: ", bytes, " bytes are wanted beside ", in_use);
    void* start = mmap(nullptr, bytes, shapes_only ? PROT_NONE : PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TORCH_CHECK(start != MAP_FAILED, "the host cannot map ", bytes, " bytes");
    in_use += bytes;
    return {start, new Mapping{start, bytes}, release, card};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
} allocator;

// counted notes the peak. A block of bytes is a probe for free memory, and no part of the work.
Tensor counted(Tensor tensor) {
  if (tensor.scalar_type() != at::kByte) peak = std::max(peak, in_use);
  return tensor;
}

c10::Device worker() { return shapes_only ? c10::kMeta : c10::kCPU; }

// stand_in returns what the worker's kernel gets in place of a tensor on the card.
Tensor stand_in(const Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_cuda()) return tensor;
  auto options = tensor.options().device(worker());
  if (shapes_only) return at::empty_strided(tensor.sizes(), tensor.strides(), options);
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), options);
}

Tensor upload(const Tensor& result) {
  if (!result.defined()) return result;
  Tensor copy = at::empty_strided(result.sizes(), result.strides(), result.options().device(card));
  if (!shapes_only) stand_in(copy).copy_(result);
  return copy;
}

Tensor like(const IValue& argument) { return at::empty_like(argument.toTensor()); }

Tensor shaped(at::IntArrayRef sizes, const IValue& argument) { return at::empty(sizes, argument.toTensor().options()); }

// These operators have no kernel for shapes in C++.
const std::map<std::string, Stack (*)(const Stack&)> shape_rules = {
    {"aten::_local_scalar_dense", [](const Stack&) -> Stack { return {at::Scalar(0.0)}; }},
    {"aten::roll", [](const Stack& in) -> Stack { return {like(in[0])}; }},
    {"aten::log_sigmoid_forward", [](const Stack& in) -> Stack { return {like(in[0]), like(in[0])}; }},
    {"aten::native_dropout", [](const Stack& in) -> Stack { return {like(in[0]), at::empty_like(in[0].toTensor(), at::kBool)}; }},
    {"aten::native_dropout_backward", [](const Stack& in) -> Stack { return {like(in[0])}; }},
    {"aten::index_select",
     [](const Stack& in) -> Stack {
       auto sizes = in[0].toTensor().sizes().vec();
       sizes[in[1].toInt()] = in[2].toTensor().numel();
       return {shaped(sizes, in[0])};
     }},
    {"aten::_scaled_dot_product_flash_attention_for_cpu",
     [](const Stack& in) -> Stack { return {like(in[0]), shaped(in[0].toTensor().sizes().slice(0, 3), in[0])}; }},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward",
     [](const Stack& in) -> Stack { return {like(in[1]), like(in[2]), like(in[3])}; }},
};

IValue for_worker(const IValue& argument, const std::string& operation) {
  auto checked = [&](const Tensor& tensor) {
    TORCH_CHECK(!tensor.defined() || tensor.is_cuda() || tensor.dim() == 0, operation, " mixes the CPU with the card");
    return stand_in(tensor);
  };
  if (argument.isTensor()) return checked(argument.toTensor());
  if (argument.isDevice()) return worker();
  if (!argument.isTensorList()) return argument;
  std::vector<Tensor> tensors;
  for (const Tensor& tensor : argument.toTensorVector()) tensors.push_back(checked(tensor));
  return tensors;
}

// written returns the argument that a result is another name for, or None.
IValue written(const c10::FunctionSchema& schema, const c10::Argument& result, const Stack& arguments) {
  for (size_t i = 0; result.alias_info() && i < arguments.size(); i++) {
    auto* alias = schema.arguments()[i].alias_info();
    if (alias && *alias == *result.alias_info()) return arguments[i];
  }
  return {};
}

void run_on_worker(const c10::OperatorHandle& operation, Stack* stack) {
  const auto& schema = operation.schema();
  Stack arguments = torch::jit::pop(*stack, schema.arguments().size()), work;
  c10::impl::ExcludeDispatchKeyGuard no_gradients(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  for (const IValue& argument : arguments) work.push_back(for_worker(argument, schema.name()));
  if (shapes_only && shape_rules.contains(schema.name())) {
    work = shape_rules.at(schema.name())(work);
  } else if (!shapes_only || !schema.is_mutable()) {
    operation.callBoxed(work);
  }
  for (size_t i = 0; i < schema.returns().size(); i++) {
    IValue result = written(schema, schema.returns()[i], arguments);
    if (result.isNone()) result = work[i].isTensor() ? upload(work[i].toTensor()) : work[i];
    stack->push_back(result);
  }
}

// attend refuses what CUDA would do with a copy of the mask, or without a fused kernel.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, const std::optional<Tensor>& mask, double dropout, bool causal,
              std::optional<double> scale, bool) {
  bool masked = mask && mask->defined();
  TORCH_CHECK(query.size(1) == key.size(1) || (!masked && query.scalar_type() != at::kFloat), "no fused kernel takes these grouped heads");
  for (int dimension = 0; masked && dimension < mask->dim() - 1; dimension++) {
    TORCH_CHECK(mask->stride(dimension) % 8 == 0, "the mask's rows are not aligned");
  }
  return std::get<0>(at::_scaled_dot_product_flash_attention_for_cpu(query, key, value, dropout, causal, mask, scale));
}

Tensor& copy(Tensor& to, const Tensor& from, bool) {
  c10::impl::ExcludeDispatchKeyGuard no_gradients(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  if (!shapes_only) {
    stand_in(to).copy_(stand_in(from));
  } else if (to.is_cpu()) {
    to.zero_();
  }
  return to;
}

const Tensor& resize(const Tensor& tensor, at::IntArrayRef sizes, std::optional<at::MemoryFormat>) {
  if (tensor.sizes() != sizes) {
    auto* body = tensor.unsafeGetTensorImpl();
    body->set_storage_keep_dtype(at::empty(sizes, tensor.options()).storage());
    body->set_sizes_contiguous(sizes);
  }
  return tensor;
}

struct OneCard : c10::impl::NoOpDeviceGuardImpl<c10::kCUDA> {
  c10::Device getDevice() const override { return card; }
  c10::Device exchangeDevice(c10::Device) const override { return card; }
  c10::Stream getDefaultStream(c10::Device) const override { return c10::Stream(c10::Stream::DEFAULT, card); }
  c10::Stream getStream(c10::Device device) const noexcept override { return getDefaultStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
};

}  // namespace

C10_REGISTER_GUARD_IMPL(CUDA, OneCard);

namespace at {
// Libtorch looks the hooks up by this name.
struct CUDAHooks : CUDAHooksInterface {
  explicit CUDAHooks(CUDAHooksArgs) {}
  void init() const override {}
  bool hasCUDA() const override { return true; }
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
  int getNumGPUs() const override { return 1; }
  DeviceIndex deviceCount() const override { return 1; }
  const Generator& getDefaultGenerator(DeviceIndex) const override { return detail::getDefaultCPUGenerator(); }
};
REGISTER_CUDA_HOOKS(CUDAHooks);
}  // namespace at

TORCH_LIBRARY(pretend, library) {
  library.def("skip_values", [] { shapes_only = true; });
  library.def("set_limit", [](int64_t bytes) { limit = bytes; });
  library.def("take_peak", []() -> int64_t { return std::exchange(peak, 0); });
}

TORCH_LIBRARY_IMPL(_, CUDA, library) { library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_worker>()); }

TORCH_LIBRARY_IMPL(aten, AutogradCUDA, library) { library.impl("scaled_dot_product_attention", attend); }

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  using Type = std::optional<at::ScalarType>;
  using Layout = std::optional<at::Layout>;
  using Device = std::optional<at::Device>;
  c10::SetAllocator(c10::kCUDA, &allocator);
  library.impl("empty.memory_format", [](at::IntArrayRef sizes, Type type, Layout, Device, std::optional<bool>, std::optional<at::MemoryFormat> format) {
    return counted(at::detail::empty_generic(sizes, &allocator, card_keys, type.value_or(at::kFloat), format));
  });
  library.impl("empty_strided", [](at::IntArrayRef sizes, at::IntArrayRef strides, Type type, Layout, Device, std::optional<bool>) {
    return counted(at::detail::empty_strided_generic(sizes, strides, &allocator, card_keys, type.value_or(at::kFloat)));
  });
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("_reshape_alias", at::native::_reshape_alias);
  library.impl("resize_", resize);
  library.impl("copy_", copy);
}
