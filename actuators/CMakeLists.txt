dimmer_room(actuators dimmer_wire)
