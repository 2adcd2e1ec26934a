"""Running unattended: tasks, health, alerts, metrics, backups and erasing."""
