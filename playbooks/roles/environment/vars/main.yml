---
# Ray needs the same Python on all nodes, to the patch. PySocks lets requests use the proxy of `exec`.
environment_conda: "{{ ['python==3.11.17', 'pip', 'pysocks', 'uv', 'zstd'] + rayrig_conda_packages }}"
environment_cuda: "{{ rayrig_node.has_gpu if rayrig_cuda == 'auto' else rayrig_cuda | bool }}"
environment_extras: >-
  {{ (rayrig_pip_packages
      + ([lookup('ansible.builtin.file', [inventory_dir, rayrig_requirements | expanduser] | path_join)]
         if rayrig_requirements else []))
     | join(environment_line_break) }}
environment_hash: >-
  {{ [['base.lock', 'base.sh', 'wheels.sh'] | digest_of_files(environment_files),
      environment_conda, rayrig_node.machine]
     | to_json | hash('sha256') }}
environment_libraries_hash: >-
  {{ [['base.lock', 'requirements.lock', 'cuda.lock', 'libraries.sh', 'wheels.sh'] | digest_of_files(environment_files),
      environment_cuda, environment_conda[0], rayrig_node.machine]
     | to_json | hash('sha256') }}
# A user's package may be compiled, or need a recent C library, so each system builds its own.
environment_extras_hash: >-
  {{ [['packages.sh'] | digest_of_files(environment_files),
      environment_hash, environment_libraries_hash, environment_extras, rayrig_node.system]
     | to_json | hash('sha256') }}
environment_files: "{{ playbook_dir }}/roles/environment/files"
environment_line_break: "\n"
