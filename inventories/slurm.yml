# A Slurm cluster: `rayrig sweep grid.xlsx -i slurm.yml`. Every setting is optional.
slurm:
  # Leave out `login` on the login node itself. A whole ssh command will do too, as for a jump host.
  login: alice@login.hpc.example.org
  # key: ~/.ssh/id_ed25519

  # What each job asks for. cpus, gpus and memory are those of one node.
  partition: batch
  # account: mobility
  # qos: normal
  nodes: 2
  cpus: 16
  # gpus: a100:2
  memory: 64G
  time: 4h  # If the sweep needs longer, it saves and goes on in the next job.
  # options: [--constraint=skylake, --mail-type=END]  # Any other options of sbatch.
  # setup: [module load cuda]                         # Lines of shell that each job starts with.

  # folder: /scratch/alice/rayrig  # On a disk that all nodes see. Default: ~/.rayrig/slurm
  # pip_packages: [scikit-learn]   # With `login`: more packages for your own trainer.
  # atop: false                    # Where the site forbids it. Traces then come from Ray.
