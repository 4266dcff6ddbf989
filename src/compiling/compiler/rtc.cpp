#include "compiling/compiler/rtc.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include "recording/interpose/build_id.h"
#include "recording/interpose/real_symbol.h"

namespace strait::compiler {
namespace {

constexpr std::array kNvidiaKinds{kLogKind, "PTX", "CUBIN", "LTOIR", "NVVM", "OptiXIR"};
constexpr std::array kAmdKinds{kLogKind, "Code", "Bitcode"};

// A library's first segment starts with its headers.
std::span<const ElfW(Phdr)> segments_of(const char* base) {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(base);
  if (header->e_type != ET_DYN) return {};
  return {reinterpret_cast<const ElfW(Phdr)*>(base + header->e_phoff), header->e_phnum};
}

// Reading a compiler to hash it would cost more than a compile.
void add_file_at(const void* address, Hasher& hasher) {
  Dl_info info;
  if (address == nullptr || dladdr(address, &info) == 0) return;
  const auto* base = static_cast<const char*>(info.dli_fbase);
  const std::string_view build_id =
      interpose::build_id_of(reinterpret_cast<uintptr_t>(base), segments_of(base));
  hasher.add(build_id);
  // The file may have been replaced since it was loaded, or be named from another working folder.
  for (const auto& segment : segments_of(base)) hasher.add(segment.p_memsz);
  struct stat status {};
  if (build_id.empty() && stat(info.dli_fname, &status) == 0) hasher.add(status.st_size).add(status.st_mtime);
}

}  // namespace

std::span<const char* const> output_kinds(Vendor vendor) {
  if (vendor == Vendor::kNvidia) return kNvidiaKinds;
  return kAmdKinds;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

std::optional<Library> Library::open(Vendor vendor, const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // No preloaded library replaces this function.
  const void* address =
      handle != nullptr ? dlsym(handle, (std::string(prefix_of(vendor)) + "Version").c_str()) : nullptr;
  if (address == nullptr) return {};
  return Library(vendor, address);
}

std::string Library::path() const {
  Dl_info info;
  return dladdr(address_, &info) != 0 ? info.dli_fname : "";
}

void* Library::find(const std::string& name) const {
  return interpose::find_beside(address_, (prefix_of(vendor_) + name).c_str());
}

template <class Function, class... Arguments>
int Library::call(const std::string& name, Arguments... arguments) const {
  auto* function = reinterpret_cast<Function*>(find(name));
  return function != nullptr ? function(arguments...) : kInternalError;
}

void Library::add_identity(Hasher& hasher) const {
  int major = 0;
  int minor = 0;
  call<int(int*, int*)>("Version", &major, &minor);
  hasher.add(prefix_of(vendor_)).add(major).add(minor);
  add_file_at(address_, hasher);
  if (vendor_ != Vendor::kAmd) return;
  // The compiler proper is comgr, and the LLVM that it may link.
  const void* comgr = interpose::find_in_loaded("libamd_comgr", "amd_comgr_get_version");
  add_file_at(comgr, hasher);
  if (comgr != nullptr) add_file_at(interpose::find_beside(comgr, "LLVMContextCreate"), hasher);
}

Program Library::create(const Request& request) const {
  Program program = nullptr;
  const int status = call<CreateFunction>(
      "CreateProgram", &program, request.source.c_str(),
      request.name.empty() ? nullptr : request.name.c_str(), static_cast<int>(request.headers.size()),
      pointers_to(request.headers).data(), pointers_to(request.header_names).data());
  if (status != 0) return nullptr;
  for (const std::string& expression : request.expressions) {
    call<int(Program, const char*)>("AddNameExpression", program, expression.c_str());
  }
  return program;
}

int Library::compile(Program program, const Request& request) const {
  return call<CompileFunction>("CompileProgram", program, static_cast<int>(request.options.size()),
                               pointers_to(request.options).data());
}

Outputs Library::collect(Program program, const Request& request) const {
  Outputs outputs;
  for (const char* kind : output_kinds(vendor_)) {
    const std::string getter = std::string("Get") + kind;
    if (find(getter) == nullptr) continue;
    Output& output = outputs.by_kind[kind];
    size_t size = 0;
    output.size_status = call<int(Program, size_t*)>(getter + "Size", program, &size);
    output.bytes.resize(output.size_status == 0 ? size : 0);
    output.status = output.size_status == 0 ? call<int(Program, char*)>(getter, program, output.bytes.data())
                                            : output.size_status;
  }
  for (const std::string& expression : request.expressions) {
    const char* lowered = nullptr;
    const int status = call<int(Program, const char*, const char**)>("GetLoweredName", program,
                                                                     expression.c_str(), &lowered);
    if (status == 0 && lowered != nullptr) outputs.lowered_names[expression] = lowered;
  }
  return outputs;
}

void Library::destroy(Program program) const { call<int(Program*)>("DestroyProgram", &program); }

}  // namespace strait::compiler
