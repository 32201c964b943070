find_package(kissfft REQUIRED COMPONENTS SHARED float)
dimmer_room(sim dimmer_wire kissfft::kissfft)
