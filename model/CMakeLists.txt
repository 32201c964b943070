find_package(fmt REQUIRED)
find_package(FastFloat REQUIRED)
dimmer_room(model fmt::fmt FastFloat::fast_float)
