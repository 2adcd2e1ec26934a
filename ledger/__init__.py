"""The ground floor: facts. Nothing here calls the network or names a service."""
