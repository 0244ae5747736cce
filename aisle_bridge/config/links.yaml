# The built-in links, written as entry points are. They are listed here since a colcon install has no pip metadata.
# A link of your own goes in your package's entry point group `aisle_bridge.links`, not in this file.
mock: aisle_bridge.intents.links.mock:MockLink
snapshot: aisle_bridge.intents.links.snapshot:SnapshotLink
ros2: aisle_bridge.ros.intents.cmd_vel_link:CmdVelLink
dds: aisle_bridge.e1.links.link:DdsLink
sdk: aisle_bridge.e1.links.link:SdkLink
sim: aisle_bridge.e1.links.link:SimLink
