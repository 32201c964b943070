find_package(ZLIB REQUIRED)
find_package(date REQUIRED)
dimmer_room(sensors dimmer_wire ZLIB::ZLIB date::date date::date-tz)
