# Names one turn. All three fields must equal the open turn's, so copy a stamp whole.

uint64 turn_epoch   # Rises with each start of a run. 0 means unstamped.
uint64 turn_id      # From 0, without gaps, across episodes.
int64 sim_time_ns   # From 0. A step advances it; a reset neither advances nor rewinds it.
