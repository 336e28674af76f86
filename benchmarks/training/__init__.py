"""How fast the built-in models train, beside stock Keras and Ray Tune."""
