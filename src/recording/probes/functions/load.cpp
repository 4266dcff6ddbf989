// Finds the plan for this process and applies it, before any code of the program has run.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "recording/interpose/libraries.h"
#include "recording/interpose/real_symbol.h"
#include "recording/probes/functions/patch.h"
#include "recording/record/messages.h"
#include "recording/record/modules.h"
#include "recording/record/system.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_init();

namespace strait::functions {
namespace {

namespace plans = format::function_plan;

// The file stays mapped if it has a plan, whose names the log needs later.
plans::Plan read_plan(const char* path) {
  const int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return {};
  struct stat status {};
  const size_t bytes = fstat(fd, &status) == 0 ? static_cast<size_t>(status.st_size) : 0;
  void* file = bytes != 0 ? mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
  close(fd);
  if (file == MAP_FAILED) return {};
  const plans::Plan plan = plans::find_plan({static_cast<const char*>(file), bytes});
  if (plan.status != plans::Status::kGood) munmap(file, bytes);
  return plan;
}

bool is_same_build(const plans::Plan& plan, const plans::Module& module, const interpose::Library& loaded) {
  const auto code = std::find_if(loaded.segments.begin(), loaded.segments.end(), is_code);
  if (code == loaded.segments.end()) return false;
  const std::string_view build_id = record::find_module(loaded.base + code->p_vaddr).build_id;
  if (module.build_id.bytes != 0 || !build_id.empty()) return build_id == plan.text(module.build_id);
  uint64_t checksum = 0;
  for (const auto& segment : loaded.segments) {
    if (!is_code(segment)) continue;
    checksum = format::hash_bytes(reinterpret_cast<const void*>(loaded.base + segment.p_vaddr),
                                  segment.p_filesz, checksum);
  }
  return checksum == module.code_checksum;
}

// The program itself for an empty name. The result has no segments if there is no such library.
interpose::Library find_loaded(std::string_view name) {
  return interpose::find_library([&](const interpose::Library& library) {
    return name.empty() || name == interpose::file_name_of(library.path);
  });
}

// A plan for this run is not for the other programs that it starts, and it beats one that the program
// carries.
plans::Plan choose_plan(const interpose::Library& program) {
  const char* path = std::getenv(plans::kPathVariable);
  if (path == nullptr) return {};
  const plans::Plan given = read_plan(path);
  if (given.status == plans::Status::kGood && is_same_build(given, given.modules[0], program)) return given;
  return read_plan("/proc/self/exe");
}

// The instruction does nothing without one.
bool has_shadow_stack() {
  uint64_t pointer = 0;
  asm volatile("rdsspq %0" : "+r"(pointer));
  return pointer != 0;
}

// The libunwind of nongnu.org writes a handler's address to where a return address is saved, which for a
// detour is the table that all calls share. It throws in a program that links it ahead of libgcc.
bool libunwind_throws() {
  constexpr std::string_view kLibunwind = "libunwind.so.8";
  const auto is_loaded = [](std::string_view name) { return !find_loaded(name).segments.empty(); };
  return is_loaded(kLibunwind) && (is_loaded("libstdc++.so.6") || is_loaded("libc++abi.so.1")) &&
         interpose::library_name_at(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException")) == kLibunwind;
}

// Null when there is none.
const char* obstacle_to(const plans::Plan& plan) {
  if (plan.status == plans::Status::kDamaged) return "the instrumented program is damaged";
  if (plan.status == plans::Status::kNewer) return "a newer Strait instrumented the program";
  if (has_shadow_stack()) return "the program runs with a shadow stack";
  if (!libunwind_throws()) return nullptr;
  return "libunwind.so.8 could not throw exceptions through them. Set LD_PRELOAD=libgcc_s.so.1 to have them";
}

void apply(const plans::Plan& plan, const interpose::Library& program) {
  auto* table = static_cast<Patched*>(record::allocate_pages(plan.functions.size() * sizeof(Patched)));
  if (table == nullptr) return;
  const std::span patched(table, plan.functions.size());
  if (!prepare_calls(patched)) return;
  for (const plans::Module& module : plan.modules) {
    if (module.function_count == 0) continue;
    const std::string_view name = plan.text(module.name);
    const interpose::Library loaded = &module == plan.modules.data() ? program : find_loaded(name);
    if (is_same_build(plan, module, loaded)) {
      patch_module(plan, module, loaded, patched);
      continue;
    }
    record::give_notice("other-build",
                        "the functions of %.*s are not recorded, because it is not the build that was "
                        "instrumented. Instrument the program again.",
                        static_cast<int>(name.size()), name.data());
  }
}

[[gnu::constructor]] void patch_program(int /*argc*/, char** /*argv*/, char** variables) {
  // libc's own constructor, which comes later, does the same.
  if (environ == nullptr) environ = variables;
  // ThreadSanitizer would start later too, and some of its replacements for libc's functions crash until
  // then.
  if (__tsan_init != nullptr) __tsan_init();
  const record::Undisturbed undisturbed;
  const interpose::Library program = find_loaded("");
  const plans::Plan plan = choose_plan(program);
  if (plan.status == plans::Status::kAbsent) return;
  if (const char* obstacle = obstacle_to(plan)) {
    record::give_notice("plan", "functions are not recorded, because %s", obstacle);
  } else {
    apply(plan, program);
  }
}

}  // namespace
}  // namespace strait::functions
