// A SQLite database for each pass, as rocprofv3 writes it.
#include "kernels/read/rocpd.h"

#include <sqlite3.h>

#include "base/error.h"
#include "kernels/read/passes.h"

namespace strait::counters {
namespace {

// From kFirstLaunchColumn on, in the order of kLaunchColumns.
constexpr const char* kQuery =
    "SELECT dispatch_id, pid, agent_id, kernel_name, \"end\" - start, counter_name, value, grid_size, "
    "workgroup_size, lds_block_size, scratch_size, vgpr_count, accum_vgpr_count, sgpr_count "
    "FROM counters_collection";
enum Column : uint8_t { kId, kProcess, kAgent, kKernel, kDurationNs, kName, kValue, kFirstLaunchColumn };

std::string_view text(sqlite3_stmt* row, int column) {
  const unsigned char* characters = sqlite3_column_text(row, column);
  return characters != nullptr ? reinterpret_cast<const char*>(characters) : "";
}

double number(sqlite3_stmt* row, int column) {
  const int type = sqlite3_column_type(row, column);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? sqlite3_column_double(row, column) : kUnknown;
}

void read_database(const fs::path& path, Passes& passes) {
  sqlite3* opened = nullptr;
  int status = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, sqlite3_close);
  sqlite3_stmt* row = nullptr;
  if (status == SQLITE_OK) status = sqlite3_prepare_v2(opened, kQuery, -1, &row, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(row, sqlite3_finalize);

  std::optional<std::pair<int64_t, int64_t>> last;
  size_t dispatch = 0;
  while (row != nullptr && (status = sqlite3_step(row)) == SQLITE_ROW) {
    const std::pair<int64_t, int64_t> current(sqlite3_column_int64(row, kId),
                                              sqlite3_column_int64(row, kProcess));
    if (last && last->second != current.second) fail_for_several_processes(path);
    if (std::exchange(last, current) != current) {
      dispatch =
          passes.dispatch({current.first, sqlite3_column_int64(row, kAgent), std::string(text(row, kKernel)),
                           number(row, kFirstLaunchColumn), number(row, kFirstLaunchColumn + 1)});
      int column = kFirstLaunchColumn;
      for (const std::string_view launch : kLaunchColumns) {
        passes.set(dispatch, launch, number(row, column++));
      }
    }
    passes.add_duration(dispatch, number(row, kDurationNs), 1);
    if (const auto match = passes.find(text(row, kName))) {
      passes.add_counter(dispatch, *match, number(row, kValue));
    }
  }
  if (status != SQLITE_DONE) {
    throw Error("cannot read the counters in " + display_path(path) + ": " + sqlite3_errmsg(opened));
  }
}

}  // namespace

bool has_counter_rows(const fs::path& path) {
  sqlite3* opened = nullptr;
  sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, sqlite3_close);
  const auto stop = [](void* /*data*/, int /*count*/, char** /*values*/, char** /*names*/) { return 1; };
  return sqlite3_exec(opened, "SELECT 1 FROM counters_collection", stop, nullptr, nullptr) == SQLITE_ABORT;
}

void read_rocpd(const Source& source, const Reading& reading) {
  Passes passes(reading, Passes::Rows::kInstances);
  for (const fs::path& path : source.files) {
    passes.begin_pass();
    read_database(path, passes);
  }
  passes.finish();
}

}  // namespace strait::counters
