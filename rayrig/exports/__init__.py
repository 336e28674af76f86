"""Export a sweep: tables and figures for a paper, and its trials to TensorBoard or MLflow."""
