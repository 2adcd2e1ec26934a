"""The bottom layer: facts. Nothing here calls the network or names a service."""
