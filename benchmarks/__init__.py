"""rayrig beside its peers. Each module here with a `main` is one benchmark."""
