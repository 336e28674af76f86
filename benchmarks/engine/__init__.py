"""The scheduler beside Ray Tune and a bare `ray.wait` loop."""
