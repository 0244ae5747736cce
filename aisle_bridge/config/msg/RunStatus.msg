# Where the bridge's run stands. Latched on `status`, and published at each change of state.

uint8 IDLE=0       # Configured; no run has been started.
uint8 STARTING=1   # Waiting for the handshake (see Watermark).
uint8 RUNNING=2
uint8 PAUSED=3     # The open turn can be closed, and will not be committed.
uint8 FINISHED=4
uint8 FAILED=5

uint8 state
uint64 turn_epoch
bool attesting     # False in free-run mode, whose results count for nothing.
bool exiting       # The run is over and the bridge's process ends now; participants may end too.
uint32 seed        # Of the first episode.
uint32 episodes
string out         # The folder for the run's files on the bridge's host, or empty.
string plan        # A hash of the graph.
string info        # bridge_info, as JSON.
string shared_memory   # For this package's own participants, which can take images from there.
string pipes       # Likewise, for watermarks. Empty if any participant is `external`.
string summary     # Once FINISHED or FAILED, the object that `aisle run --json` prints. A failure's is in `error`.
