"""Files in S3 buckets, on any endpoint."""
