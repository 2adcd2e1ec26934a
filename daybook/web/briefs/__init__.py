"""A brief's page, its form, its preview, and the way to the first one."""
