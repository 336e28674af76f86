# A running Ray. The address alone needs no file: `rayrig sweep grid.xlsx -i http://127.0.0.1:8265`.
ray:
  address: https://ray.example.org  # Its dashboard, which takes the jobs.
  # token_file: ray.token           # Default: RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH, ~/.ray/auth_token
  # pip_packages: [scikit-learn]    # Ray installs these on each node, for this sweep.
  # folder: /scratch                # For working files, on every node. Default: /tmp
