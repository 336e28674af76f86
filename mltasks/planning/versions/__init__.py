"""Which files a result depends on, and whether it still holds after they have changed."""
