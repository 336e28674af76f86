program: train.py
method: random
run_cap: 6
metric:
  name: valid_loss
  goal: minimize
parameters:
  lr:
    distribution: log_uniform_values
    min: 1e-4
    max: 1e-1
  width:
    values: [16, 64]
  batch-norm:
    values: [true, false]
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - ${args_no_boolean_flags}
