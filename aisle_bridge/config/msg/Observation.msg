# What an open turn brings to the caller: the ports that are due in it.

Stamp stamp          # Pass it to the turn service to close this turn. Epoch 0 means that no turn awaits the caller.
Reading[] readings
Payload[] payloads   # Images, and whatever else is not float32, such as reset_done.
