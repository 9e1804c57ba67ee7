// The bridge between Go and libtorch. `textsql setup` compiles it against the
// user's libtorch. It calls any operator of the dispatcher by name, and
// registers the few services that are not operators as operators of its own.

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/AutogradState.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/api/include/torch/version.h>
#include <torch/library.h>
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
#include <c10/core/CachingDeviceAllocator.h>
#define HAS_MEMORY_INFO
#endif

#include <bit>
#include <cstring>
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace {

using at::Tensor;
using c10::IValue;
using torch::autograd::variable_list;

// Values cross as 64-bit words: a tag, then its payload. call.go has the same list.
enum Tag : int64_t { None, OneTensor, Int, Float, Bool, String, Ints, Tensors, Device };

thread_local bool is_compute_thread = false;
std::string last_error;
std::vector<int64_t> results;

// Go's side of a custom gradient: see Custom in autograd.go.
int64_t (*go_backward)(int64_t id, int64_t given_count, Tensor** given, int64_t input_count, Tensor** gradients);
void (*go_release)(int64_t id);

Tensor* to_handle(Tensor tensor) { return tensor.defined() ? new Tensor(std::move(tensor)) : nullptr; }

struct Reader {
  const int64_t *next, *end;

  int64_t word() { return *next++; }

  std::string text() {
    std::string value(word(), 0);
    for (char& letter : value) letter = word();
    return value;
  }

  template <class Element>
  IValue tensors() {
    c10::List<Element> list;
    for (int64_t count = word(); count > 0; count--) {
      auto* tensor = reinterpret_cast<Tensor*>(word());
      list.push_back(tensor ? Element(*tensor) : Element());
    }
    return list;
  }

  // Converts as Python's binding does: a number may stand for a tensor, and an integer for a float or a list.
  IValue value(c10::TypePtr type) {
    if (auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
    auto kind = type->kind();
    switch (word()) {
      case OneTensor:
        return *reinterpret_cast<Tensor*>(word());
      case Int: {
        int64_t number = word();
        if (kind == c10::TypeKind::TensorType) return at::native::wrapped_scalar_tensor(number);
        if (kind == c10::TypeKind::FloatType) return double(number);
        if (kind == c10::TypeKind::ListType) return std::vector<int64_t>{number};
        return number;
      }
      case Float: {
        double number = std::bit_cast<double>(word());
        if (kind == c10::TypeKind::TensorType) return at::native::wrapped_scalar_tensor(number);
        return number;
      }
      case Bool:
        return word() != 0;
      case String:
        return text();
      case Device:
        return c10::Device(text());
      case Ints: {
        std::vector<int64_t> numbers(word());
        for (auto& number : numbers) number = word();
        if (*type == *c10::ListType::ofNumbers()) return std::vector<at::Scalar>(numbers.begin(), numbers.end());
        if (*type == *c10::ListType::ofBools()) return std::vector<bool>(numbers.begin(), numbers.end());
        return numbers;
      }
      case Tensors:
        return *type == *c10::ListType::ofOptionalTensors() ? tensors<std::optional<Tensor>>() : tensors<Tensor>();
      default:
        return {};
    }
  }
};

torch::jit::Stack read_arguments(const c10::FunctionSchema& schema, Reader reader) {
  const auto& parameters = schema.arguments();
  torch::jit::Stack stack;
  stack.reserve(parameters.size());
  for (const auto& parameter : parameters) {
    bool given = reader.next < reader.end;
    TORCH_CHECK(given || parameter.default_value(), "the argument ", parameter.name(), " is missing from ", schema);
    stack.push_back(given ? reader.value(parameter.type()) : *parameter.default_value());
  }
  TORCH_CHECK(reader.next == reader.end, "too many arguments for ", schema);
  return stack;
}

void write_result(const IValue& value) {
  auto write = [](Tag tag, int64_t payload) { results.insert(results.end(), {tag, payload}); };
  if (value.isList()) {
    for (const IValue& element : value.toListRef()) write_result(element);
  } else if (value.isTensor()) {
    write(OneTensor, reinterpret_cast<int64_t>(to_handle(value.toTensor())));
  } else if (value.isInt()) {
    write(Int, value.toInt());
  } else if (value.isBool()) {
    write(Int, value.toBool());
  } else {
    TORCH_CHECK(value.isNone(), "a result of type ", value.tagKind(), " is not supported");
    write(OneTensor, 0);
  }
}

template <class Work>
int64_t catching(Work work) {
  try {
    work();
    return 0;
  } catch (const c10::Error& error) {
    last_error = error.what_without_backtrace();
  } catch (const std::exception& error) {
    last_error = error.what();
  }
  return last_error.size() + 1;
}

// A Closure names a Go function, which lives as long as the graph that may call it.
struct Closure : torch::CustomClassHolder {
  int64_t id, input_count;
  Closure(int64_t id, int64_t input_count) : id(id), input_count(input_count) {}
  ~Closure() override { go_release(id); }
};

struct Computed {
  c10::intrusive_ptr<Closure> closure;
  variable_list outputs, saved;
};

// GoFunction puts outputs that Go has already computed into the autograd graph.
struct GoFunction : torch::autograd::Function<GoFunction> {
  static variable_list forward(torch::autograd::AutogradContext* context, at::TensorList, const Computed& computed) {
    context->saved_data["closure"] = IValue::make_capsule(computed.closure);
    context->save_for_backward(computed.saved);
    context->set_materialize_grads(false);
    return computed.outputs;
  }

  static variable_list backward(torch::autograd::AutogradContext* context, variable_list output_gradients) {
    auto closure = c10::static_intrusive_pointer_cast<Closure>(context->saved_data["closure"].toCapsule());
    std::vector<Tensor*> given, handles(closure->input_count);
    for (auto& tensor : output_gradients) given.push_back(to_handle(std::move(tensor)));
    for (auto& tensor : context->get_saved_variables()) given.push_back(to_handle(std::move(tensor)));
    TORCH_CHECK(go_backward(closure->id, given.size(), given.data(), handles.size(), handles.data()) == 0, "a gradient function failed");
    variable_list gradients;
    for (Tensor* handle : handles) {
      gradients.push_back(handle ? std::move(*handle) : Tensor());
      delete handle;
    }
    gradients.emplace_back();  // For the argument `computed`.
    return gradients;
  }
};

at::Generator generator(c10::Device device) { return at::globalContext().defaultGenerator(device); }

// free_memory gives the allocator's spare blocks back, and asks the driver. It returns -1 where it cannot.
int64_t free_memory(c10::Device device) {
#ifdef HAS_MEMORY_INFO
  if (auto* allocator = dynamic_cast<c10::DeviceAllocator*>(c10::GetAllocator(device.type()))) {
    at::globalContext().lazyInitDevice(device.type());
    allocator->emptyCache();
    return allocator->getMemoryInfo(device.index()).first;
  }
#endif
  return -1;
}

}  // namespace

TORCH_LIBRARY(textsql, library) {
  library.def("backward", [](at::TensorList outputs, at::TensorList gradients) { torch::autograd::backward(outputs.vec(), gradients.vec()); });
  library.def("custom", [](int64_t id, at::TensorList inputs, at::TensorList outputs, at::TensorList saved) {
    return GoFunction::apply(inputs, Computed{c10::make_intrusive<Closure>(id, inputs.size()), outputs.vec(), saved.vec()});
  });
  library.def("require_grad", [](const Tensor& tensor) { tensor.set_requires_grad(true); });
  library.def("grad", [](const Tensor& tensor) -> Tensor { return tensor.grad(); });
  library.def("set_grad", [](const Tensor& tensor, const std::optional<Tensor>& gradient) { tensor.mutable_grad() = gradient.value_or(Tensor()); });
  library.def("set_grad_mode", [](bool enabled) { c10::GradMode::set_enabled(enabled); });
  library.def("seed", [](int64_t seed) { at::manual_seed(seed); });
  library.def("random_state", [](c10::Device device) { return generator(device).get_state(); });
  library.def("set_random_state", [](c10::Device device, const Tensor& state) { generator(device).set_state(state); });
  library.def("threads", []() -> int64_t { return at::get_num_threads(); });
  library.def("set_threads", [](int64_t count) { at::set_num_threads(count); });
  library.def("set_device", [](c10::Device device) { c10::impl::VirtualGuardImpl(device.type()).setDevice(device); });
  library.def("free_memory", &free_memory);
  library.def("has_onednn", [] { return at::hasMKLDNN(); });
  library.def("gpu_count", []() -> int64_t { return at::hasCUDA() ? at::getNumGPUs() : 0; });
}

extern "C" {

// Makes the calling thread the one that computes.
void textsql_start(decltype(go_backward) backward, decltype(go_release) release) {
  is_compute_thread = true;
  go_backward = backward;
  go_release = release;
  // Gradient functions in Go must run on this thread, on a GPU too.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  // cuDNN's attention, the default on newer GPUs, builds a plan for each new length, and here nearly every length is new.
  at::globalContext().setSDPUseCuDNN(false);
#ifdef __GLIBC__
  // Keep freed tensors' pages: by default each large tensor is mapped, faulted in and unmapped again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
}

int64_t textsql_is_compute_thread() { return is_compute_thread; }

// The functions that can fail return 0, or one more than the length of the message.
void textsql_error(char* message) { std::memcpy(message, last_error.data(), last_error.size()); }

int64_t textsql_find(const char* name, const char* overload, c10::OperatorHandle** found) {
  return catching([&] { *found = new c10::OperatorHandle(c10::Dispatcher::singleton().findSchemaOrThrow(name, overload)); });
}

struct Words {
  const int64_t* first;
  int64_t count;
};

// Replaces the arguments in words with the results, which last until the next call.
int64_t textsql_call(const c10::OperatorHandle* op, Words* words) {
  return catching([&] {
    auto stack = read_arguments(op->schema(), {words->first, words->first + words->count});
    op->callBoxed(stack);
    results.clear();
    for (const IValue& value : stack) write_result(value);
    *words = {results.data(), int64_t(results.size())};
  });
}

struct Description {
  const int64_t* shape;
  int64_t rank, dtype, gpu, requires_grad;
  void* data;
};

void textsql_describe(const Tensor* tensor, Description* description) {
  bool readable = tensor->is_cpu() && tensor->has_storage() && tensor->is_contiguous();
  *description = {tensor->sizes().data(), tensor->dim(), int64_t(tensor->scalar_type()), tensor->get_device(),
                  tensor->requires_grad(), readable ? tensor->data_ptr() : nullptr};
}

Tensor* textsql_share(const Tensor* tensor) { return new Tensor(*tensor); }

void textsql_free(Tensor* tensor) { delete tensor; }
}
