# Names one turn. Every message inside a turn carries it, and all three fields must match the open turn.

# Rises with each start of the bridge. 0 means unstamped, which is a fault inside a turn.
uint64 turn_epoch

# 0 for the first turn, then contiguous, across episodes too.
uint64 turn_id

# Simulated time when the turn opened, in nanoseconds. A reset neither rewinds nor advances it.
int64 sim_time_ns
