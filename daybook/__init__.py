"""The doors: the commands, the site, the workers, monitoring and the demo."""
