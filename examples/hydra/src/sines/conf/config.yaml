defaults:
  - optimizer: sgd
  - _self_

title: untitled
seed: 0
epochs: 27
data:
  points: 500
  noise: 0.1
model:
  frequencies: [1, 2]
