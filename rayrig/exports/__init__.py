"""Export a sweep's finished trials to TensorBoard, or to MLflow with the `export` extra."""
