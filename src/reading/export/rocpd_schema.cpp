#include "reading/export/rocpd_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "reading/export/sqlite_pages.h"

namespace strait::exports {
namespace {

struct Table {
  std::string_view name;
  // After id and guid. A column is an integer unless marked: t text, j JSON, r real; ! not null, u unique.
  std::string_view columns;
};

// Optiq fails on a database that lacks any of these, used or not.
constexpr std::array<Table, 20> kTables{{
    {"metadata", "tag:t! value:t!"},
    {"string", "string:t!u"},
    {"info_node",
     "hash:!u machine_id:t!u system_name:t hostname:t release:t version:t hardware_name:t domain_name:t"},
    {"info_process", "nid:! ppid pid:! init fini start end command:t environment:j extdata:j"},
    {"info_thread", "nid:! ppid pid:! tid:! name:t start end extdata:j"},
    {"info_agent",
     "nid:! pid:! type:t absolute_index logical_index type_index uuid name:t model_name:t vendor_name:t "
     "product_name:t user_name:t extdata:j"},
    {"info_queue", "nid:! pid:! name:t extdata:j"},
    {"info_stream", "nid:! pid:! name:t extdata:j"},
    {"info_pmc",
     "nid:! pid:! agent_id target_arch:t event_code instance_id name:t! symbol:t! description:t "
     "long_description:t "
     "component:t units:t value_type:t block:t expression:t is_constant is_derived extdata:j"},
    {"info_code_object",
     "nid:! pid:! agent_id uri:t load_base load_size load_delta storage_type:t extdata:j"},
    {"info_kernel_symbol",
     "nid:! pid:! code_object_id:! kernel_name:t display_name:t kernel_object kernarg_segment_size "
     "kernarg_segment_alignment group_segment_size private_segment_size sgpr_count arch_vgpr_count "
     "accum_vgpr_count "
     "extdata:j"},
    {"track", "nid:! pid tid name_id extdata:j"},
    {"event", "category_id stack_id parent_stack_id correlation_id call_stack:j line_info:j extdata:j"},
    {"arg", "event_id:! position:! type:t! name:t! value:t extdata:j"},
    {"pmc_event", "event_id pmc_id:! value:r extdata:j"},
    {"region", "nid:! pid:! tid:! start:! end:! name_id:! event_id extdata:j"},
    {"sample", "track_id:! timestamp:! event_id extdata:j"},
    {"kernel_dispatch",
     "nid:! pid:! tid agent_id:! kernel_id:! dispatch_id:! queue_id:! stream_id:! start:! end:! "
     "private_segment_size "
     "group_segment_size workgroup_size_x:! workgroup_size_y:! workgroup_size_z:! grid_size_x:! "
     "grid_size_y:! "
     "grid_size_z:! region_name_id event_id extdata:j"},
    // names: format
    {"memory_copy",
     "nid:! pid:! tid start:! end:! name_id:! dst_agent_id dst_address src_agent_id src_address size:! "
     "queue_id "
     "stream_id region_name_id event_id extdata:j"},
    {"memory_allocate",
     "nid:! pid:! tid agent_id type:t level:t start:! end:! address size:! queue_id stream_id event_id "
     "extdata:j"},
}};

constexpr std::array kViews{
    "CREATE VIEW regions AS SELECT r.id, r.guid, c.string AS category, n.string AS name, r.nid, p.pid, "
    "t.tid, r.start, "
    "r.\"end\", r.\"end\" - r.start AS duration, r.event_id, e.stack_id FROM rocpd_region r "
    "JOIN rocpd_event e ON e.id = r.event_id JOIN rocpd_string n ON n.id = r.name_id "
    "JOIN rocpd_string c ON c.id = e.category_id JOIN rocpd_info_process p ON p.id = r.pid "
    "JOIN rocpd_info_thread t ON t.id = r.tid",
    "CREATE VIEW region_args AS SELECT r.id, r.guid, r.nid, r.pid, a.type, a.name, a.value FROM rocpd_region "
    "r "
    "JOIN rocpd_arg a ON a.event_id = r.event_id",
    "CREATE VIEW kernels AS SELECT k.id, k.guid, s.display_name AS name, k.nid, p.pid, "
    "a.type_index AS agent_type_index, q.name AS stream, k.start, k.\"end\", k.\"end\" - k.start AS "
    "duration, "
    "k.grid_size_x AS grid_x, k.grid_size_y AS grid_y, k.grid_size_z AS grid_z, "
    "k.workgroup_size_x AS workgroup_x, k.workgroup_size_y AS workgroup_y, "
    "k.workgroup_size_z AS workgroup_z, k.group_segment_size AS lds_size, k.event_id, e.stack_id "
    "FROM rocpd_kernel_dispatch k JOIN rocpd_info_kernel_symbol s ON s.id = k.kernel_id "
    "JOIN rocpd_info_process p ON p.id = k.pid JOIN rocpd_info_agent a ON a.id = k.agent_id "
    "JOIN rocpd_info_stream q ON q.id = k.stream_id JOIN rocpd_event e ON e.id = k.event_id",
    "CREATE VIEW memory_copies AS SELECT m.id, m.guid, n.string AS name, m.nid, p.pid, q.name AS stream, "
    "m.start, m.\"end\", m.\"end\" - m.start AS duration, m.size, m.event_id, e.stack_id "
    "FROM rocpd_memory_copy m JOIN rocpd_string n ON n.id = m.name_id "
    "JOIN rocpd_info_process p ON p.id = m.pid JOIN rocpd_info_stream q ON q.id = m.stream_id "
    "JOIN rocpd_event e ON e.id = m.event_id"};

std::string column_definition(const std::string& column) {
  const size_t colon = std::min(column.find(':'), column.size());
  const auto marked = [&](char mark) { return column.find(mark, colon) != std::string::npos; };
  const char* type = marked('t')   ? "TEXT"
                     : marked('j') ? "JSONB DEFAULT '{}'"
                     : marked('r') ? "REAL"
                                   : "INTEGER";
  return fmt::format("\"{}\" {}{}{}", column.substr(0, colon), type, marked('!') ? " NOT NULL" : "",
                     marked('u') ? " UNIQUE" : "");
}

}  // namespace

RocpdDatabase::RocpdDatabase(const File& file, fs::path shown_as, std::string guid)
    : file_(file),
      handle_(nullptr, sqlite3_close),
      last_statement_(nullptr, sqlite3_finalize),
      shown_as_(std::move(shown_as)),
      guid_(std::move(guid)),
      suffix_("_" + guid_) {
  std::replace(suffix_.begin(), suffix_.end(), '-', '_');
  reopen();
  for (const Table& table : kTables) {
    std::vector<std::string> columns{"\"id\" INTEGER PRIMARY KEY"};
    if (table.name != "metadata") {
      columns.push_back(fmt::format("\"guid\" TEXT DEFAULT '{}' NOT NULL", guid_));
    }
    for (const std::string& column : split(table.columns, " ")) columns.push_back(column_definition(column));
    run(fmt::format("CREATE TABLE {} ({})", full_name(table.name), join(columns, ", ")));
    run(fmt::format("CREATE VIEW rocpd_{} AS SELECT * FROM {}", table.name, full_name(table.name)));
    root_pages_[table.name] = static_cast<uint32_t>(
        run("SELECT rootpage FROM sqlite_master WHERE name = ?", {full_name(table.name)}));
  }
  for (const char* view : kViews) run(view);
  insert("metadata", "tag, value", {"schema_version", "3"});
  insert("metadata", "tag, value", {"uuid", suffix_});
  insert("metadata", "tag, value", {"guid", guid_});
}

void RocpdDatabase::reopen() {
  sqlite3* opened = nullptr;
  const int status = file_.open(&opened);
  handle_.reset(opened);
  if (status != SQLITE_OK) fail();
  run(fmt::format("PRAGMA page_size = {}", kSqlitePageBytes));
  for (const char* sql :
       {"PRAGMA auto_vacuum = NONE", "PRAGMA journal_mode = OFF", "PRAGMA synchronous = OFF", "BEGIN"}) {
    run(sql);
  }
}

std::string RocpdDatabase::full_name(std::string_view table) const {
  return fmt::format("rocpd_{}{}", table, suffix_);
}

void RocpdDatabase::fail() const {
  file_.rethrow_failure();
  throw Error(fmt::format("cannot write {}: {}", shown_as_.string(), sqlite3_errmsg(handle_.get())));
}

int64_t RocpdDatabase::run(const std::string& sql, const std::vector<Value>& values) {
  sqlite3_stmt* prepared = last_statement_.get();
  // Preparing costs more than inserting, and there is a row for each name.
  if (prepared == nullptr || sql != sqlite3_sql(prepared)) {
    if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
    last_statement_.reset(prepared);
  }
  int position = 0;
  for (const Value& value : values) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      sqlite3_bind_text(prepared, ++position, text->data(), static_cast<int>(text->size()), nullptr);
    } else {
      sqlite3_bind_int64(prepared, ++position, std::get<int64_t>(value));
    }
  }
  const int status = sqlite3_step(prepared);
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
  const int64_t result = status == SQLITE_ROW ? sqlite3_column_int64(prepared, 0) : 0;
  sqlite3_reset(prepared);
  return result;
}

void RocpdDatabase::insert(std::string_view table, std::string_view columns,
                           const std::vector<Value>& values) {
  const std::vector<std::string> marks(values.size(), "?");
  run(fmt::format("INSERT INTO {} ({}) VALUES ({})", full_name(table), columns, join(marks, ", ")), values);
}

void RocpdDatabase::close() {
  run("COMMIT");
  last_statement_.reset();
  handle_.reset();
}

}  // namespace strait::exports
