"""The safety gate, its evidence and the bridge service. Nothing here knows a transport."""
