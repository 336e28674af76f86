---
# Whether the head runs JupyterLab. It listens on loopback, and asks for the cluster's token.
rayrig_jupyter: true
rayrig_jupyter_port: 8888
