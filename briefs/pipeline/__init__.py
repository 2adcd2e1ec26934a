"""From a brief's slot to its edition. `running` tells a run in order, and the other modules are its steps."""
