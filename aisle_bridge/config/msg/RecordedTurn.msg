# One turn of a run, as its recording holds it on /aisle/turns (docs/reference/recordings.md). No node publishes this.

uint8[32] chain          # SHA-256 of the chain before it, this turn's /joint_states message and all bytes that follow.
Stamp stamp
uint32 n_envs
float64[] state          # Every coordinate of the scene as the turn opened, env after env. Empty in turn 0.
uint32[] offsets         # Where each watermark begins, in bytes from the start of the serialised message.
Watermark[] watermarks   # The bridge's, then the participants' in the order of the graph's flow, with all payloads.
