"""The top layer: the job, the services, the site and the commands."""
