#include "wire/modbus/low_descriptor.hpp"

#include <vector>

#include <fcntl.h>
#include <sys/select.h>
#include <unistd.h>

#include "wire/driver/latest.hpp"
#include "wire/driver/task.hpp"

namespace dimmer::wire::modbus {
namespace {

struct Reserve {
  int placeholder = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  int wanted = 0;
  int held = 0;
  std::vector<int> free;
};

Latest<Reserve>& reserve() {
  static Latest<Reserve> instance;
  return instance;
}

}  // namespace

void expect_low_descriptors(int more) {
  reserve().update([more](Reserve& pool) {
    for (pool.wanted += more; pool.held < pool.wanted; ++pool.held) {
      const int descriptor = ::fcntl(pool.placeholder, F_DUPFD_CLOEXEC, 0);
      if (descriptor >= FD_SETSIZE) ::close(descriptor);
      if (descriptor < 0 || descriptor >= FD_SETSIZE) return;
      pool.free.push_back(descriptor);
    }
  });
}

LowDescriptor::LowDescriptor(int descriptor) : descriptor_(descriptor) {
  if (descriptor < FD_SETSIZE) return;
  reserve().update([&](Reserve& pool) {
    if (pool.free.empty()) return;
    descriptor_ = pool.free.back();
    pool.free.pop_back();
    ::dup3(descriptor, descriptor_, O_CLOEXEC);
    borrowed_ = true;
  });
  ::close(descriptor);
  if (!borrowed_) throw DeviceFault{"no file descriptor under 1024 is free, as libmodbus needs; restart"};
}

LowDescriptor::~LowDescriptor() {
  if (!borrowed_) {
    ::close(descriptor_);
    return;
  }
  reserve().update([this](Reserve& pool) {
    ::dup3(pool.placeholder, descriptor_, O_CLOEXEC);
    pool.free.push_back(descriptor_);
  });
}

}  // namespace dimmer::wire::modbus
