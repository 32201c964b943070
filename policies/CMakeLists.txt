dimmer_room(policies dimmer_model)
