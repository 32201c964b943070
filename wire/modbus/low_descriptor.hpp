// libmodbus waits with select(), which overruns its set for a descriptor of 1024 or more, and a process that
// polls a thousand BMCs has no lower ones left. So some are set aside early, and lent out.
#pragma once

namespace dimmer::wire::modbus {

/// Says that one more low descriptor will be wanted, or one fewer.
void expect_low_descriptors(int more);

class LowDescriptor {
 public:
  /// Takes over `descriptor`. Throws DeviceFault if it is high and none is left to move it to.
  explicit LowDescriptor(int descriptor);
  LowDescriptor(const LowDescriptor&) = delete;
  LowDescriptor& operator=(const LowDescriptor&) = delete;
  ~LowDescriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
  bool borrowed_ = false;
};

}  // namespace dimmer::wire::modbus
