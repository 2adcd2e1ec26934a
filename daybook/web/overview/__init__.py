"""The first page: schedule, coverage and delivery for each brief."""
