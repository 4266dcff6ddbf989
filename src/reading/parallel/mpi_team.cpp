#include "reading/parallel/mpi_team.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <future>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace strait::parallel {
namespace {

constexpr std::chrono::seconds kTimeToJoin{30};
constexpr std::chrono::milliseconds kTimeToJoinPerRank{100};

// An int in MPICH and a pointer in Open MPI. Either is passed as one word.
using Handle = uintptr_t;
constexpr Handle kMpichWorld = 0x4400'0000;
constexpr Handle kMpichByte = 0x4c00'010d;

class Mpi {
 public:
  explicit Mpi(void* library)
      : library_(library),
        world_(reinterpret_cast<Handle>(dlsym(library, "ompi_mpi_comm_world"))),
        byte_(reinterpret_cast<Handle>(dlsym(library, "ompi_mpi_byte"))) {
    if (world_ != 0) return;
    if (dlsym(library, "MPIR_Dup_fn") == nullptr) {
      throw Error("the MPI library has neither Open MPI's ABI nor MPICH's.");
    }
    world_ = kMpichWorld;
    byte_ = kMpichByte;
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    if (function == nullptr || function(arguments...) != 0) throw Error(std::string(name) + " failed.");
  }

  [[nodiscard]] size_t ask(const char* name) const {
    int answer = 0;
    call(name, world_, &answer);
    return static_cast<size_t>(answer);
  }

  [[nodiscard]] std::vector<std::string> exchange(std::vector<std::string> parcels) const {
    std::vector<int> sent;
    std::string out;
    for (std::string& parcel : parcels) {
      sent.push_back(checked(parcel.size()));
      out += std::exchange(parcel, {});
    }
    std::vector<int> received(parcels.size());
    call("MPI_Alltoall", sent.data(), int{sizeof(int)}, byte_, received.data(), int{sizeof(int)}, byte_,
         world_);
    const std::vector<int> from = starts_of(sent);
    const std::vector<int> to = starts_of(received);
    std::string in(to.back(), '\0');
    call("MPI_Alltoallv", out.data(), sent.data(), from.data(), byte_, in.data(), received.data(), to.data(),
         byte_, world_);
    for (size_t i = 0; i < parcels.size(); ++i) parcels[i] = in.substr(to[i], received[i]);
    return parcels;
  }

 private:
  static int checked(size_t bytes) {
    if (bytes > INT_MAX) {
      throw Error("the workers have more than 2 GiB to exchange at once. Run it without mpirun.");
    }
    return static_cast<int>(bytes);
  }

  // With the end of the last.
  static std::vector<int> starts_of(const std::vector<int>& sizes) {
    std::vector<int> starts{0};
    for (const int size : sizes) starts.push_back(checked(static_cast<size_t>(starts.back()) + size));
    return starts;
  }

  void* library_;
  Handle world_;
  Handle byte_;
};

int64_t number(const char* variable) { return parse_integer(environment(variable)).value_or(0); }

}  // namespace

std::optional<MpiLaunch> find_mpi_launch() {
  const fs::path parent = "/proc/" + std::to_string(getppid());
  std::error_code ignored;
  const fs::path launcher = fs::read_symlink(parent / "exe", ignored);
  MpiLaunch launch;
  std::vector<std::string> names;
  if (launcher.filename().string().starts_with("hydra_pmi_proxy")) {
    launch = {.rank = number("PMI_RANK"), .size = number("PMI_SIZE")};
    names = {"libmpich.so.12", "libmpi.so.12"};
  } else if (fs::path(environment("OMPI_COMMAND")).filename() == program_invocation_short_name &&
             number("OMPI_NUM_APP_CTX") == 1 &&
             read_file(parent / "environ").value_or("").find("OMPI_COMM_WORLD_RANK=") == std::string::npos) {
    launch = {.rank = number("OMPI_COMM_WORLD_RANK"), .size = number("OMPI_COMM_WORLD_SIZE")};
    names = {"libmpi.so.40"};
  }
  if (launch.size < 2) return {};
  // The launcher's own installation comes before whatever the loader would find.
  for (const std::string& name : names) launch.libraries.push_back(launcher.parent_path() / "../lib" / name);
  launch.libraries.insert(launch.libraries.end(), names.begin(), names.end());
  return launch;
}

bool work_over_mpi(const MpiLaunch& launch, const std::function<void(const Team&)>& work,
                   const std::function<void()>& give_up) {
  void* library = nullptr;
  // Global, because the library's own plug-ins look for its symbols.
  for (const std::string& name : launch.libraries) {
    if (library == nullptr) library = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL);
  }
  if (library == nullptr) return false;
  const Mpi mpi(library);
  {
    std::future<void> watchdog;
    std::promise<void> joined;
    if (launch.size != 0) {
      watchdog = std::async(std::launch::async, [&, done = joined.get_future()] {
        if (done.wait_for(kTimeToJoin + kTimeToJoinPerRank * launch.size) == std::future_status::timeout) {
          give_up();
        }
      });
    }
    constexpr int kFunneled = 1;
    int provided = 0;
    mpi.call("MPI_Init_thread", nullptr, nullptr, kFunneled, &provided);
  }
  // A worker that throws leaves without MPI_Finalize, and so the launcher ends the others.
  work({mpi.ask("MPI_Comm_rank"), mpi.ask("MPI_Comm_size"),
        [&](std::vector<std::string> parcels) { return mpi.exchange(std::move(parcels)); }});
  mpi.call("MPI_Finalize");
  return true;
}

}  // namespace strait::parallel
