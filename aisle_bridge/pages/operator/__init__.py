"""The page on which a person watches the robot, approves or refuses intents, and stops it."""
