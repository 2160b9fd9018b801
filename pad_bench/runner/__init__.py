"""Plans jobs, and runs each in a worker process."""
