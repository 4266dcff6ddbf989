// Records a Script, then dies inside two calls. usage: record_script SEED CALLS
#include <csignal>
#include <cstdlib>

#include "recording/record/definitions.h"
#include "recording/record/thread_log.h"
#include "script.h"

namespace strait::script {
namespace {

struct Recorder {
  record::ThreadLog& log = *record::ThreadLog::current();
  uint64_t origin_ticks = record::now_ticks();

  void enter(const format::EventType& event_type, uintptr_t site, const Values& values) {
    if (event_type.id == kPoll.id) {
      log.enter_poll(event_type, site, values.data());
    } else {
      log.enter(event_type, site, values.data());
    }
  }
  void note(uintptr_t site, const Values& values) { log.note(kNote, site, values.data()); }
  void span(const std::string& name, const Values& values) {
    const uint64_t start_ticks = origin_ticks + values[1];
    log.span(kSpan, record::name_site(kSpan, name), start_ticks, start_ticks + values[2], values.data());
  }
  void leave(int error) {
    error == 0 ? log.leave(record::now_ticks()) : log.leave_failed(record::now_ticks(), error);
  }
  void leave_empty() { log.leave_empty_poll(record::now_ticks()); }
};

}  // namespace
}  // namespace strait::script

int main(int /*argc*/, char** argv) {
  using namespace strait::script;
  Recorder recorder;
  Script(std::strtoull(argv[1], nullptr, 10), recorder).play(std::atoi(argv[2]));
  recorder.enter(kSend, 0x1000, {42, 3, 1});
  recorder.enter(kPoll, 0x1001, {});
  return std::raise(SIGKILL);
}
