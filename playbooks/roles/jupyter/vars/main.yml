---
jupyter_service:
  command:
    - "{{ rayrig_node.prefix }}/bin/in-env"
    - jupyter-lab
    - --no-browser
    - --ip=127.0.0.1
    - --port={{ rayrig_jupyter_port }}
    - --ServerApp.port_retries=0
    - --ServerApp.root_dir={{ rayrig_node.home }}
    - --ServerApp.allow_root=True
    - --log-level=WARN
    # The three that would call home.
    - --LabApp.news_url=None
    - --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate
    - --LabApp.extension_manager=readonly
  environment:
    JUPYTER_TOKEN_FILE: "{{ rayrig_node.prefix }}/etc/token"
    JUPYTER_CONFIG_DIR: "{{ rayrig_node.prefix }}/jupyter/config"
    JUPYTER_DATA_DIR: "{{ rayrig_node.prefix }}/jupyter/data"
    IPYTHONDIR: "{{ rayrig_node.prefix }}/jupyter/ipython"
  port: "{{ rayrig_jupyter_port }}"
  reads: [env, bin/in-env, etc/ray.env, etc/token]
