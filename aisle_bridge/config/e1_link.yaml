# What the dds and sdk links assume of a Noetix E1. None of it has been confirmed on a robot: most comes from sibling
# models. `aisle e1 check` compares it with yours. A file passed as --link-config needs only the keys that it changes.
domain: 0
status_topic: Robot_Status_Topic
mode_topic: Control_Mode_Topic
command_topic: null  # null finds it in discovery, by its type

# A best-effort reader matches any writer, and can never hold the robot's up.
status_reliable: false
# What the command writer offers. It sets no lifespan, so that a skewed clock cannot make a zero expire.
command_deadline_ms: 2
command_liveliness_ms: 500
period_ms: 2
handshake_pause_ms: 1000

# The work mode that each gait needs. The link never changes the mode.
walk_mode: 2
run_mode: 3
